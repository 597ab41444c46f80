"""The values that matrixtestsrc makes."""

import numpy as np
import pytest

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
DTYPES = [*INTEGERS, "float16", "bfloat16", "float32", "float64", "complex64", "complex128"]


def make(launch_host, *sources):
    """Two buffers from each of the sources, stacked."""
    launch_host(
        " ".join(
            f"matrixtestsrc num-buffers=2 {source} ! matrixsink location={i}.npy join=frames"
            for i, source in enumerate(sources)
        )
    )
    return [np.load(launch_host.folder / f"{i}.npy") for i in range(len(sources))]


@pytest.mark.parametrize("dtype", DTYPES)
def test_patterns(launch_host, dtype):
    expected = {
        "zeros": 0,
        "ones": 1,
        "identity": np.eye(101, 67),
        "row-index": np.arange(1, 102)[:, None],
    }
    *arrays, random = make(
        launch_host,
        *(f"shape=3x101x67 dtype={dtype} pattern={name}" for name in [*expected, "random"]),
    )
    for array, values in zip(arrays, expected.values(), strict=True):
        assert array.dtype == ("float32" if dtype == "bfloat16" else dtype)
        assert np.array_equal(array, np.broadcast_to(values, (2, 3, 101, 67)))

    low, high = (0, np.iinfo(dtype).max + 1) if dtype in INTEGERS else (-1, 1)
    values = random.view(random.real.dtype).reshape(2, -1)
    assert low <= values.min().item() and values.max().item() < high
    values = values.astype(float)
    counts, _ = np.histogram(values, 8, (low, float(high)))
    assert np.allclose(counts, values.size / 8, rtol=0.1)
    assert abs(np.corrcoef(values)[0, 1]) < 0.05
    assert abs(np.corrcoef(values[0, 1:], values[0, :-1])[0, 1]) < 0.05


def test_the_seed_decides(launch_host):
    plain, zero, one = make(launch_host, "", "seed=0", "seed=1")
    assert plain.shape == (2, 4, 4) and plain.dtype == "float32"
    assert np.array_equal(plain, zero) and not np.isin(one, zero).any()


def test_values(launch_host):
    cases = {
        "values=[[1,2],[3,4.5]]": np.array([[1, 2], [3, 4.5]], "float32"),
        "values=7 dtype=auto": np.array(7, "int64"),
        "values=1+2j shape=2x3 dtype=complex64": np.full((2, 3), 1 + 2j, "complex64"),
        "values=[1,2,3] shape=2x3 dtype=uint8": np.array([[1, 2, 3]] * 2, "uint8"),
        "values=[[1],[2]] shape=3x2x2": np.array([[[1, 1], [2, 2]]] * 3, "float32"),
        "values=[1,2,3,4,5,6] shape=3x2": np.array([[1, 2], [3, 4], [5, 6]], "float32"),
        "shape=2x0": np.empty((2, 0), "float32"),
    }
    for array, expected in zip(make(launch_host, *cases), cases.values(), strict=True):
        assert array.dtype == expected.dtype and np.array_equal(array, [expected] * 2)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("shape=3by4", ["3by4", "16x256"]),
        ("shape=4000000000x4000000000", ["too large"]),
        ("shape=1000000000x1000000000", ["no memory", "4000000000000000000 bytes"]),
        ("values=[[1,2],[3]]", ["values"]),
        ("values=[1,2,3] shape=2x2", ["values", "shape=2x2"]),
        ("values=300 dtype=uint8", ["300", "uint8"]),
        ("! other/tensors,types=int8", ["4x4 float32", "int8"]),
    ],
)
def test_bad_settings(launch_host, line, words):
    launch_host.fails(f"matrixtestsrc num-buffers=1 {line} ! fakesink async=false", *words)
