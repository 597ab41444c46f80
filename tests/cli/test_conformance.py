"""The lines of the conformance table behind decodebin, which prerolls on a thread of its own."""

import re

import numpy as np
import pytest
from scipy.io import wavfile

import support

TABLE = (support.ROOT / "tests/check/conformance.c").read_text()
LINES = re.findall(r'\{ FEED_(AUDIO|TENSORS), [^,]+,\s+"(.*)" \}', TABLE)
assert len(LINES) == len(re.findall(r"\{ FEED_(?:AUDIO|TENSORS),", TABLE)) > 0

# The stock elements alone do hang now and then: the cause is in GstBin.
OURS = [(feed, line) for feed, line in LINES if re.search("cuda|matrix", line)]


def run_often(launch, line, runs):
    support.need_elements("decodebin")
    wavfile.write(launch.folder / "in.wav", 100, np.arange(120, dtype=np.float32))
    for _ in range(runs):
        launch(f"filesrc location=in.wav ! decodebin ! {line}", timeout=20)


@pytest.mark.parametrize(("feed", "line"), OURS)
def test_ends_with_no_sink_that_prerolls(launch_host, feed, line):
    if "matrixattach" in line:
        support.need_elements("matrixattach")
    before = "matrixconvert ! " if feed == "TENSORS" else ""
    after = "" if "matrixsink" in line else " ! fakesink async=false"
    run_often(launch_host, before + line + after, 4)


def test_a_tee_into_two_matrixsinks_needs_no_queues(launch_host):
    sinks = "matrixsink location=a.npy  t. ! matrixsink location=b.npy"
    run_often(launch_host, f"matrixconvert ! tee name=t ! {sinks}", 30)
    for name in ("a.npy", "b.npy"):
        assert np.load(launch_host.folder / name).ravel().tolist() == list(range(120))
