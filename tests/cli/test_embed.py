"""The programs in pipelines/embed, run as their users run them."""

import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse

import support

SOURCES = support.ROOT / "pipelines/embed"
BUILT = support.BUILD / "pipelines/embed"


def run(command, device, stdin=""):
    return subprocess.run(
        command,
        env=support.environment(device),
        input=stdin,
        capture_output=True,
        text=True,
        timeout=120,
    )


def built(name):
    if not (BUILT / name).exists():
        pytest.skip(f"the example {name} is not built")
    return [BUILT / name]


@pytest.fixture
def python_with_gi():
    if not (support.BUILD / "plugin/GstCudamat-1.0.typelib").exists():
        pytest.skip("built without introspection")
    probe = "import numpy, gi; gi.require_version('Gst', '1.0')"
    if run([sys.executable, "-c", probe], "cpu").returncode:
        pytest.skip("PyGObject or GStreamer's typelib is missing")
    return sys.executable


def test_c_swaps_weights(device):
    done = run(built("weights"), device)
    assert (done.returncode, done.stdout) == (0, "float32: 4 5\nfloat32: 60 0\n"), done.stderr


def test_c_reports_a_missing_device():
    done = run(built("weights"), "cuda:99")
    assert (done.returncode, done.stdout) == (1, "")
    assert "cuda:99" in done.stderr


def test_fortran_reference_job(device):
    done = run(built("fmmv"), device, (SOURCES / "small.fmmv").read_text())
    assert (done.returncode, done.stderr) == (0, "")
    assert list(map(float, done.stdout.split())) == [7, 6, 19]


def test_fortran_matches_scipy(device):
    random = np.random.default_rng(0)
    dense = random.normal(size=(900, 900)) * (random.random((900, 900)) < 0.02)
    dense[[0, 17, -1]] = 0
    m = scipy.sparse.csr_matrix(dense.astype(np.float32))
    v = random.normal(size=900).astype(np.float32)
    parts = ([900], m.indptr, m.indices + 1, m.data, v)
    done = run(built("fmmv"), device, "".join(" ".join(map(str, p)) + "\n" for p in parts))
    assert (done.returncode, done.stderr) == (0, "")
    np.testing.assert_allclose(np.array(done.stdout.split(), float), dense @ v, atol=2e-5)


@pytest.mark.parametrize(
    ("on", "text", "cause"),
    [
        ("cpu", "2\n0 1 2\n1 3\n1 1\n1 1\n", "ia(2) is 3"),
        ("cuda:99", "2\n0 1 2\n1 2\n1 1\n1 1\n", "cuda:99"),
    ],
)
def test_fortran_failure_gives_nan_and_the_cause(on, text, cause):
    done = run(built("fmmv"), on, text)
    assert (done.returncode, done.stdout.split()) == (1, ["NaN", "NaN"])
    assert cause in done.stderr and len(done.stderr.splitlines()) == 1


def test_fortran_needs_no_setting():
    done = run(built("fmmv"), "", (SOURCES / "small.fmmv").read_text())
    assert (list(map(float, done.stdout.split())), done.stderr) == ([7, 6, 19], "")


@pytest.mark.parametrize("on", ["cpu", "late"])
def test_python_arrays(python_with_gi, on):
    done = run([python_with_gi, SOURCES / "arrays.py"], on)
    assert (done.stdout, done.stderr) == ("[[4.0, 1.0]]\n[[10.0, 1.0], [15.0, 0.0]]\n", "")


BINDINGS = """
import ctypes, sys
sys.path.insert(0, sys.argv[1])
from arrays import Gst, GstCudamat, np, to_array, to_sample
from gi.repository import GLib

Gst.init([])
for shape in [(), (5,), (1, 1, 2), (2, 3, 4)]:
    x = np.arange(np.prod(shape, dtype=int), dtype="complex64").reshape(shape)
    tensor = GstCudamat.to_dlpack(to_sample(x), "cpu", None)
    y = to_array(GstCudamat.from_dlpack(tensor, None))
    assert y.dtype == x.dtype and np.array_equal(x, y)
try:
    to_sample(np.zeros(2, ">f4"))
except GLib.Error as error:
    print(error.message)
"""


def test_python_round_trips_and_raises(python_with_gi):
    done = run([python_with_gi, "-c", BINDINGS, SOURCES], "cpu")
    assert (done.returncode, done.stderr) == (0, "")
    assert 'there is no type ">f4"' in done.stdout


def test_python_zerocopy():
    done = run([sys.executable, SOURCES / "zerocopy.py"], "cpu")
    assert (done.stdout, done.stderr) == ("[[10.0, 1.0], [15.0, 0.0]]\n0 bytes up, 0 down\n", "")
