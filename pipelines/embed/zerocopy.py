#!/usr/bin/env python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""Sends PyTorch, CuPy or NumPy arrays through a pipeline by DLPack, with no copy.

It needs only ctypes, since PyGObject is rare where PyTorch is installed.

./dev env pipelines/embed/zerocopy.py [torch|cupy|numpy]
"""

import ctypes
import importlib
import re
import sys
from collections.abc import Callable
from ctypes import POINTER, byref, c_char_p, c_int, c_uint64, c_void_p, py_object
from typing import Any

GST_STATE_NULL, GST_STATE_PLAYING = 1, 4
GST_MESSAGE_ERROR = 2
POLL_NS = 50_000_000
DL_CPU, DL_CUDA = 1, 2
DL_DELETER_OFFSET = 56
CUDA_DEFAULT_STREAM = 1
# A capsule keeps the address of its name, so these must live on.
FRESH, USED = b"dltensor", b"used_dltensor"


class GError(ctypes.Structure):
    _fields_ = [("domain", ctypes.c_uint32), ("code", c_int), ("message", c_char_p)]


# A library's handle also finds the functions of those that it links to.
library = ctypes.CDLL("libgstcudamatrix-1.0.so.0")
app = ctypes.CDLL("libgstapp-1.0.so.0")
Error = POINTER(GError)


def bind(source: ctypes.CDLL, name: str, result: Any, *arguments: Any) -> Callable[..., Any]:
    function = source[name]
    function.restype, function.argtypes = result, arguments
    return function


def bind_raising(name: str, result: Any, *arguments: Any) -> Callable[..., Any]:
    """Binds a function whose last argument is a GError**, to raise that error."""
    function = bind(library, name, result, *arguments, POINTER(Error))

    def call(*values: Any) -> Any:
        error = Error()
        returned = function(*values, byref(error))
        check(error)
        return returned

    return call


def check(error: Any) -> None:
    if error:
        message = error.contents.message.decode()
        library.g_error_free(error)
        raise RuntimeError(message)


P = c_void_p
from_dlpack = bind_raising("gst_cudamat_from_dlpack", P, P, P)
to_dlpack = bind_raising("gst_cudamat_to_dlpack", P, P, c_char_p, P)
set_operand = bind_raising("gst_cudamat_set_operand", c_int, P, c_char_p, P, P)
keep_on_device = bind(library, "gst_cudamat_keep_on_device", None, P)
parse_launch = bind_raising("gst_parse_launch", P, c_char_p)
get_by_name = bind(library, "gst_bin_get_by_name", P, P, c_char_p)
get_pad = bind(library, "gst_element_get_static_pad", P, P, c_char_p)
get_bus = bind(library, "gst_element_get_bus", P, P)
set_state = bind(library, "gst_element_set_state", c_int, P, c_int)
pop_message = bind(library, "gst_bus_pop_filtered", P, P, c_int)
parse_error = bind(library, "gst_message_parse_error", None, P, POINTER(Error), P)
get_buffer = bind(library, "gst_sample_get_buffer", P, P)
get_caps = bind(library, "gst_sample_get_caps", P, P)
structure_to_string = bind(library, "gst_structure_to_string", P, P)
structure_free = bind(library, "gst_structure_free", None, P)
object_unref = bind(library, "gst_object_unref", None, P)
unref = bind(library, "gst_mini_object_unref", None, P)
free = bind(library, "g_free", None, P)
push_sample = bind(app, "gst_app_src_push_sample", c_int, P, P)
try_pull_sample = bind(app, "gst_app_sink_try_pull_sample", P, P, c_uint64)
capsule_new = bind(ctypes.pythonapi, "PyCapsule_New", py_object, P, c_char_p, P)
capsule_get = bind(ctypes.pythonapi, "PyCapsule_GetPointer", P, py_object, c_char_p)
capsule_is = bind(ctypes.pythonapi, "PyCapsule_IsValid", c_int, py_object, c_char_p)
capsule_rename = bind(ctypes.pythonapi, "PyCapsule_SetName", c_int, py_object, c_char_p)

library.gst_init(None, None)
library.gst_cudamat_register_elements(None)


def to_sample(array: Any) -> int:
    """A GstSample over the array's memory, which keeps the array alive."""
    # The array's library makes this stream wait for the work that fills the array.
    stream = CUDA_DEFAULT_STREAM if array.__dlpack_device__()[0] == DL_CUDA else None
    capsule = array.__dlpack__(stream=stream)
    sample = from_dlpack(capsule_get(capsule, FRESH), stream)
    capsule_rename(capsule, USED)
    return sample


class Offer:
    """A GstSample, as the argument of a library's from_dlpack()."""

    def __init__(self, sample: int, device: str) -> None:
        self.sample, self.device = sample, device
        self.capsules: list[Any] = []

    def __dlpack_device__(self) -> tuple[int, int]:
        kind, _, index = self.device.partition(":")
        return DL_CPU if kind == "cpu" else DL_CUDA, int(index or 0)

    def __dlpack__(self, stream: int | None = None, **_: Any) -> Any:
        """The library names the stream on which it will read."""
        tensor = to_dlpack(self.sample, self.device.encode(), None if stream == -1 else stream)
        self.capsules.append(capsule_new(tensor, FRESH, None))
        return self.capsules[-1]

    def close(self) -> None:
        """Deletes the tensors that the library did not take."""
        for capsule in self.capsules:
            if capsule_is(capsule, FRESH):
                tensor = capsule_get(capsule, FRESH)
                deleter = P.from_address(tensor + DL_DELETER_OFFSET)
                ctypes.cast(deleter, ctypes.CFUNCTYPE(None, P))(tensor)
        unref(self.sample)


class Pipeline:
    """Runs operators between an appsrc and an appsink, whose results are read on `device`."""

    def __init__(self, operators: str, device: str) -> None:
        line = f"appsrc name=in ! {operators} ! appsink name=out sync=false enable-last-sample=0"
        self.device = device
        self.pipeline = parse_launch(line.encode())
        self.bus = get_bus(self.pipeline)
        if device != "cpu":
            pad = get_pad(self.element("out"), b"sink")
            keep_on_device(pad)
            object_unref(pad)

    def __enter__(self) -> "Pipeline":
        return self

    def __exit__(self, *_: object) -> None:
        set_state(self.pipeline, GST_STATE_NULL)
        object_unref(self.bus)
        object_unref(self.pipeline)

    def element(self, name: str) -> int:
        element = get_by_name(self.pipeline, name.encode())
        if not element:
            raise KeyError(name)
        object_unref(element)  # The pipeline holds it.
        return element

    def set_operand(self, element: str, name: str, array: Any) -> None:
        sample = to_sample(array)
        try:
            set_operand(self.element(element), name.encode(), get_buffer(sample), get_caps(sample))
        finally:
            unref(sample)

    def push(self, array: Any) -> None:
        """Sends an array, which must not change until its result has been read."""
        sample = to_sample(array)
        set_state(self.pipeline, GST_STATE_PLAYING)
        push_sample(self.element("in"), sample)
        unref(sample)

    def pull(self, convert: Callable[[Offer], Any]) -> Any:
        """The next result, made by a from_dlpack() for its library's current stream."""
        while not (sample := try_pull_sample(self.element("out"), POLL_NS)):
            if message := pop_message(self.bus, GST_MESSAGE_ERROR):
                error = Error()
                parse_error(message, byref(error), None)
                unref(message)
                check(error)
        offer = Offer(sample, self.device)
        try:
            return convert(offer)
        finally:
            offer.close()

    def stats(self, element: str) -> dict[str, int]:
        structure = P()
        library.g_object_get(P(self.element(element)), b"stats", byref(structure), None)
        text = structure_to_string(structure)
        counters = re.findall(r"([\w-]+)=\(guint64\)(\d+)", ctypes.string_at(text).decode())
        free(text)
        structure_free(structure)
        return {name: int(count) for name, count in counters}


def main(name: str = "numpy") -> None:
    xp = importlib.import_module(name)
    device = "cpu" if name == "numpy" else "cuda:0"
    where = {"device": device} if name == "torch" else {}

    with Pipeline(f"cudagemm name=layer device={device} activation=relu", device) as pipeline:
        w = xp.asarray([[1, 0], [0, -1], [1, 1]], dtype=xp.float32, **where)
        pipeline.set_operand("layer", "b", w)
        pipeline.push(xp.asarray([[4, 5, 6], [7, 9, 8]], dtype=xp.float32, **where))
        print(pipeline.pull(xp.from_dlpack).tolist())
        print(
            "{bytes-uploaded} bytes up, {bytes-downloaded} down".format(**pipeline.stats("layer"))
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
