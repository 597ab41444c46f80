#!/usr/bin/python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""Sends NumPy arrays through a layer, by way of GObject introspection.

./dev env pipelines/embed/arrays.py
"""

import gi
import numpy as np

gi.require_versions({"Gst": "1.0", "GstCudamat": "1.0"})
from gi.repository import Gst, GstCudamat  # noqa: E402


def to_sample(array: np.ndarray) -> Gst.Sample:
    caps = GstCudamat.caps_new(str(array.dtype), array.shape)
    return Gst.Sample.new(Gst.Buffer.new_wrapped(array.tobytes()), caps, None, None)


def to_array(sample: Gst.Sample) -> np.ndarray:
    _, dtype, shape = GstCudamat.caps_parse(sample.get_caps())
    buffer = sample.get_buffer()
    return np.frombuffer(buffer.extract_dup(0, buffer.get_size()), dtype).reshape(shape)


def pull(pipeline: Gst.Pipeline) -> Gst.Sample:
    """The next result. An element that fails tells the bus instead."""
    while not (sample := pipeline.get_by_name("out").emit("try-pull-sample", 50 * Gst.MSECOND)):
        if message := pipeline.get_bus().pop_filtered(Gst.MessageType.ERROR):
            raise message.parse_error().gerror
    return sample


def main() -> None:
    Gst.init([])
    pipeline = Gst.parse_launch(
        "appsrc name=in ! cudagemm name=layer activation=relu ! appsink name=out"
    )
    w = to_sample(np.array([[1, 0], [0, -1], [1, 1]], np.float32))
    GstCudamat.set_operand(pipeline.get_by_name("layer"), "b", w.get_buffer(), w.get_caps())

    pipeline.set_state(Gst.State.PLAYING)
    try:
        for x in ([[1, 2, 3]], [[4, 5, 6], [7, 9, 8]]):
            pipeline.get_by_name("in").emit("push-sample", to_sample(np.array(x, np.float32)))
            print(to_array(pull(pipeline)).tolist())
    finally:
        pipeline.set_state(Gst.State.NULL)


if __name__ == "__main__":
    main()
