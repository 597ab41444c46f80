"""cudaspmv's scaling of columns."""

import numpy as np
import pytest

# The middle column sums to zero, and the last row is empty.
M = np.array([[1, 2, 0], [3, -2, 5], [0, 0, 0]])
LINE = "matrixtestsrc values=[1,10,100] num-buffers=1 dtype={} ! cudaspmv stochastic=true {}"
MATRIX = "matrix=" + str(M.tolist()).replace(" ", "")


@pytest.mark.parametrize("dtype", ["int32", "float16", "float32"])
@pytest.mark.parametrize("transpose", [False, True])
def test_columns_sum_to_one(launch_host, tmp_path, dtype, transpose):
    launch_host(LINE.format(dtype, f"{MATRIX} transpose={transpose} ! matrixsink location=y.npy"))
    m = M.T if transpose else M
    sums = m.sum(axis=0)
    result = np.load(tmp_path / "y.npy")
    assert result.dtype == ("float64" if dtype == "int32" else dtype)
    expected = m / np.where(sums, sums, 1) @ [1, 10, 100]
    np.testing.assert_allclose(result, expected, rtol=4 * np.finfo(result.dtype).eps)


@pytest.mark.parametrize("dtype", ["int32", "complex64"])
def test_needs_a_real_floating_type(launch_host, dtype):
    line = LINE.format(dtype, f"{MATRIX} dtype={dtype} ! matrixsink")
    launch_host.fails(line, "stochastic=true")
