"""The rows on the CPU back end."""

import ctypes

import numpy as np
import scipy.sparse

from . import dense, sparse
from .native import address, harness
from .peers import HostPeer

CBLAS_ROW_MAJOR, CBLAS_NO_TRANS = 101, 111


def numpy_shares_our_blas():
    theirs = ctypes.CDLL(np.linalg._umath_linalg.__file__)
    found = (
        getattr(library, "openblas_get_config", None) for library in (theirs, harness().handle)
    )
    return len({ctypes.cast(function, ctypes.c_void_p).value for function in found}) == 1


def sgemm(a, b):
    """The call that NumPy makes, in the BLAS that the elements use."""
    n, out = len(a), np.empty_like(a)
    a, b, c = (ctypes.c_void_p(address(array)) for array in (a, b, out))
    order = CBLAS_ROW_MAJOR, CBLAS_NO_TRANS, CBLAS_NO_TRANS
    one, zero = ctypes.c_float(1), ctypes.c_float(0)
    harness().handle.cblas_sgemm(*order, n, n, n, one, a, n, b, n, zero, c, n)
    return out


def cpu_gemm(bench):
    n = bench.length(1024)
    b = bench.arrays.normal(n, n)
    numpy, shared = HostPeer(lambda x: x @ b), numpy_shares_our_blas()
    if shared:
        peers = {"NumPy": numpy}
    else:
        peers = {"NumPy's call on the same BLAS": HostPeer(lambda x: sgemm(x, b))}
    inputs = bench.rotation(lambda: bench.arrays.normal(n, n))
    wide = b.astype(np.float64)
    result = bench.compare(
        "cudagemm", {"b": b}, inputs, lambda x: x @ wide, peers, dense.FLOAT32_PRODUCT
    )
    configuration = harness().handle.openblas_get_config
    configuration.restype = ctypes.c_char_p
    result.details.append(configuration().decode())
    if not shared:
        times = bench.race({"NumPy": numpy.enter(bench.arrays, inputs, None, None)})
        result.details.append(f"NumPy on a BLAS of its own {times['NumPy'] * 1e3:.2f} ms")
    return result


def cpu_spmv(bench):
    matrix = sparse.stencil(bench, 60, 3, diagonals=True)
    parts = matrix.values, matrix.columns, matrix.row_ptr.astype(np.int32)
    theirs = scipy.sparse.csr_matrix(parts, matrix.shape)
    return bench.compare(
        "cudaspmv",
        {"matrix": matrix},
        bench.rotation(lambda: bench.arrays.normal(matrix.shape[1])),
        matrix.times,
        {"SciPy": HostPeer(theirs.dot)},
        sparse.TOLERANCE,
    )
