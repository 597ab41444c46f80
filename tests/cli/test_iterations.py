"""cudamatsolve's iterative methods, against SciPy."""

import inspect
import signal
import subprocess

import numpy as np
import pytest
import scipy.io
import scipy.sparse
import scipy.sparse.linalg
from systems import TYPES, Branches, adjoint, assert_near, conditioned, draw, loaded, wide

import support


@pytest.fixture
def branches(launch):
    return Branches(launch)


@pytest.fixture
def rng():
    return np.random.default_rng(15)


def scattered(rng, dtype, m, n):
    values = draw(rng, dtype, m, n) * (rng.random((m, n)) < 0.1)
    return scipy.sparse.csr_matrix(values + 3 * np.eye(m, n, dtype=dtype))


def positive(rng, dtype, n):
    half = scattered(rng, dtype, n, n).toarray() * np.geomspace(1, 5, n)
    return scipy.sparse.csr_matrix((adjoint(half) @ half + 5 * np.eye(n)).astype(dtype))


def residuals(a, x, b):
    return np.linalg.norm(wide(x) @ a.T - b, axis=-1) / np.linalg.norm(b, axis=-1)


def scipy_cg(a, b, tolerance, most=None):
    """The solution and the number of steps."""
    steps = []
    weights = scipy.sparse.diags(1 / a.diagonal())
    name = "rtol" if "rtol" in inspect.signature(scipy.sparse.linalg.cg).parameters else "tol"
    options = {name: tolerance, "atol": 0, "maxiter": most, "callback": steps.append}
    x, _ = scipy.sparse.linalg.cg(a, b, M=weights, **options)
    return x, len(steps)


@pytest.mark.parametrize("dtype", TYPES)
def test_cg_converges_for_each_vector(branches, rng, dtype):
    a, tolerance = positive(rng, dtype, 50), 100 * np.finfo(dtype).eps
    b = draw(rng, dtype, 4, 50) * np.array([[1], [1e-25], [1e25], [0]], dtype)
    element = f"cudamatsolve method=cg tolerance={tolerance}"
    sparse, dense = (branches.add(b, element, matrix=m) for m in (a, a.toarray()))
    alone = branches.add(b[0], element, matrix=a)
    ridge = branches.add(b[0], f"{element} ridge=0.3", matrix=a)
    branches.run()
    for x in (sparse(), dense()):
        assert x.dtype == dtype and not x[3].any()
        assert (residuals(a, x[:3], wide(b[:3])) < 2 * tolerance).all()
    assert_near(sparse()[0], alone(), 1000)
    assert residuals(loaded(a.toarray(), 0.3), ridge(), b[0]) < 2 * tolerance


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_lsqr_finds_least_squares(branches, rng, dtype):
    element = f"cudamatsolve tolerance={10 * np.finfo(dtype).eps}"
    cases = []
    for m, n in (60, 25), (25, 60):
        a, b = scattered(rng, dtype, m, n), draw(rng, dtype, 3, m)
        b[2] = 0
        dense = wide(a.toarray())
        least = np.linalg.lstsq(dense, b.T, None)[0].T
        damped = np.linalg.solve(loaded(adjoint(dense) @ dense, 0.2), adjoint(dense) @ b.T).T
        cases += [
            (branches.add(b, element, matrix=a), least),
            (branches.add(b, f"{element} ridge=0.2", matrix=a), damped),
            (branches.add(b, f"{element} ridge=0.2 method=lsqr", matrix=a.toarray()), damped),
        ]
    branches.run()
    for x, expected in cases:
        assert_near(x(), expected, 1000)


def test_lsqr_stops_where_scipy_does(branches, rng):
    a, b = scattered(rng, "float64", 60, 25).tolil(), draw(rng, "float64", 60)
    a[:, 3] = a[:, 4]
    x = branches.add(b, "cudamatsolve tolerance=1e-3", matrix=a.tocsr())
    branches.run()
    assert_near(x(), scipy.sparse.linalg.lsqr(a, b, atol=1e-3, btol=1e-3)[0], 1e4)


def test_no_tolerance_takes_exactly_the_steps(branches, rng):
    a, b = positive(rng, "float64", 50), draw(rng, "float64", 50)
    element = "cudamatsolve tolerance=0 method="
    # By its 11th step, LSQR would have turned one rounding of b into 100,000.
    cg, lsqr = (
        branches.add(b, f"{element}{method}", matrix=a)
        for method in ("cg iterations=11", "lsqr iterations=7")
    )
    beyond = [
        branches.add(b.astype("f"), f"{element}{method}", matrix=scipy.sparse.eye(50).tocsr())
        for method in ("cg", "lsqr")
    ]
    long = branches.add(b.astype("f"), f"{element}cg iterations=500", matrix=a)
    branches.run()
    assert_near(long(), np.linalg.solve(a.toarray(), b), 100)
    assert_near(cg(), scipy_cg(a, b, 0, 11)[0], 1e3)
    assert_near(lsqr(), scipy.sparse.linalg.lsqr(a, b, atol=0, btol=0, iter_lim=7)[0], 1e3)
    for x in beyond:
        assert_near(x(), b, 10)


def test_cg_on_a_power_network_takes_scipys_steps(branches, rng, data):
    path = data / "mtx/real/1138_bus.mtx"
    a, b = scipy.io.mmread(path).tocsr(), draw(rng, "float64", 1138)
    steps = scipy_cg(a, b, 1e-8)[1]
    element = f"cudamatsolve matrix={path} method=cg"
    x = branches.add(b, f"{element} tolerance=1e-8 iterations={steps * 103 // 100}")
    branches.add(np.ones(1138, "f"), element)
    assert "dtype=float64" in branches.run(warnings=1).warnings[0]
    assert residuals(a, x(), b) < 1.1e-8


@pytest.mark.parametrize(
    ("settings", "value", "words"),
    [
        ("method=cg iterations=2", 1, "has not converged; raise iterations"),
        ("method=lsqr iterations=2", 1, "has not converged; raise iterations"),
        ("method=cg", np.nan, "has a NaN"),
        ("method=lsqr", np.inf, "has a NaN"),
    ],
)
def test_an_error_names_the_system(branches, rng, settings, value, words):
    b = np.zeros((3, 4, 50))
    b[2, 1, 7] = value
    a, element = positive(rng, "float64", 50), f"matrixqueue ! cudamatsolve {settings}"
    branches.fails(b, element, "system at index [1] of buffer 2", words, frames=True, matrix=a)


def test_an_indefinite_matrix_fails_alone(branches, rng):
    a, b = conditioned(rng, "float64", 3, 6, hermitian=True), draw(rng, "float64", 3, 6)
    a[1] -= 0.5 * np.eye(6)
    x = branches.add(b, "cudamatsolve method=cg tolerance=1e-13 on-failure=nan", matrix=a)
    assert "[1] of buffer 0 is not positive definite" in branches.run(warnings=1).warnings[0]
    assert np.isnan(x()[1]).all()
    assert_near(x()[::2], np.linalg.solve(a[::2], b[::2, :, None])[..., 0], 1e4)


def test_an_endless_iteration_can_be_stopped(device):
    line = (
        "gst-launch-1.0 matrixtestsrc shape=1 ! cudamatsolve matrix=[[2]] "
        "method=cg tolerance=0 iterations=2000000000 ! fakesink async=false"
    )
    env = support.environment(device, GST_DEBUG="cudamatsolve:LOG")
    with subprocess.Popen(
        line.split(), env=env, stderr=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        try:
            assert any(b"recording" in text for text in process.stderr)
            assert any(b"New clock" in text for text in process.stdout)
            process.send_signal(signal.SIGINT)
            assert b"stopped after" in process.communicate(timeout=60)[1]
        finally:
            process.kill()
