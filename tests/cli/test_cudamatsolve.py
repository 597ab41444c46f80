"""cudamatsolve's direct methods, by their residuals and against NumPy."""

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
from systems import TYPES, Branches, adjoint, assert_near, conditioned, draw, loaded, wide


@pytest.fixture
def branches(launch):
    return Branches(launch)


@pytest.fixture
def rng():
    return np.random.default_rng(15)


def assert_solves(a, x, b):
    """The residual is what rounding A would leave, however ill-conditioned that is."""
    assert x.dtype == b.dtype
    residual = np.linalg.norm(wide(a) @ wide(x) - b, axis=-2)
    size = np.linalg.norm(wide(a), axis=(-2, -1))[..., None] * np.linalg.norm(wide(x), axis=-2)
    assert (residual <= 8 * np.finfo(x.dtype).eps * size).all()


# On a GPU these take parts of warps, blocks, batched routines, and routines for one matrix.
@pytest.mark.parametrize(
    "sizes", [[(9, 1), (37, 7)], [(5, 20), (2, 70)], [(5, 250), (1, 250)]], ids=str
)
@pytest.mark.parametrize("dtype", TYPES)
def test_residuals(branches, rng, dtype, sizes):
    condition = 0.002 / np.finfo(dtype).eps
    cases = []
    for batch, n in sizes:
        for method in ("lu", "cholesky"):
            a = conditioned(rng, dtype, batch, n, condition=condition, hermitian=method != "lu")
            b, element = draw(rng, dtype, batch, n, 3), f"cudamatsolve method={method}"
            one = b[..., :1]
            cases += [(a, branches.add(a, element, b=one), one)]
            cases += [(a, branches.add(b, element, a=a), b)]
    branches.run()
    for a, x, b in cases:
        assert_solves(a, x(), b)


def solve(a, b):
    """As in NumPy 2, where b is a vector only if it has one axis."""
    return np.linalg.inv(wide(a)) @ b


SHAPES = [
    ((3, 3), (3,)),
    ((4, 3, 3), (3,)),
    ((3, 3), (5, 3, 2)),
    ((2, 1, 3, 3), (4, 3, 1)),
    ((4, 3, 3), (2, 4, 3, 70)),
    ((2, 1, 4, 3, 3), (5, 1, 3, 2)),
]


@pytest.mark.parametrize("method", ["lu", "lstsq", "cg"])
def test_shapes_are_numpys(branches, rng, method):
    cases = []
    for of_a, of_b in SHAPES:
        a = conditioned(rng, "float64", 2, *of_a[:-1], hermitian=True)
        b = draw(rng, "float64", 2, *of_b)
        element = f"matrixqueue ! cudamatsolve method={method} tolerance=1e-13"
        cases += [
            (branches.add(a, element, frames=True, b=b[0]), [solve(m, b[0]) for m in a]),
            (branches.add(b, element, frames=True, a=a[0]), [solve(a[0], m) for m in b]),
        ]
    branches.run()
    for x, expected in cases:
        assert_near(x(), np.array(expected), 1e4)


def test_matrix_solves_for_each_vector(branches, rng):
    a, x = conditioned(rng, "complex64", 5, 7), draw(rng, "complex64", 300, 5, 7)
    batch = branches.add(x, "cudamatsolve", matrix=a)
    power = branches.add(x, "cudamatsolve activation=power", matrix=a[0])
    columns = branches.add(x[..., None], "cudamatsolve", matrix=a[0])
    sparse = branches.add(x, "cudamatsolve method=lu", matrix=scipy.sparse.csr_matrix(a[0]))
    branches.run()
    assert_near(batch(), solve(a, x[..., None])[..., 0], 50)
    expected = solve(a[0], x[..., None])
    assert_near(columns(), expected, 50)
    assert_near(sparse(), expected[..., 0], 50)
    assert_near(power(), abs(expected[..., 0]) ** 2, 100)
    assert power().dtype == "float32"


def test_an_operand_may_come_down_a_pad(branches, rng):
    a, b = conditioned(rng, "float32", 4, 7), draw(rng, "float32", 4, 7)
    x = branches.add(b, "cudamatsolve name=s", frames=True)
    branches.branches.append(
        f"filesrc location={branches.save(a)} ! matrixparse rows=1 ! matrixconvert slice=0 "
        "! s.sink_matrix"
    )
    branches.run()
    assert_solves(a, x()[..., None], b[..., None])


def test_narrow_types_are_widened(branches):
    a = np.array([[3, 1], [1, 2]])
    integers = branches.add(np.array([9, 8], "int16"), "cudamatsolve", a=a)
    halves = branches.add(np.array([9, 8], "float16"), "cudamatsolve", a=a)
    branches.run()
    assert (integers().dtype, halves().dtype) == ("float32", "float16")
    assert_near(integers(), np.array([2, 3]), 2)
    assert halves().tolist() == [2, 3]


def test_scaling_and_hilbert_are_not_singular(branches, rng):
    units = np.geomspace(1e-8, 1e8, 7)
    a = (units[:, None] * conditioned(rng, "float64", 7, hermitian=True) * units).astype("f")
    b, hilbert = units.astype("f"), scipy.linalg.hilbert(10)
    found = [
        (
            branches.add(b, f"cudamatsolve method={method}", a=a),
            branches.add(np.ones((10, 1)), f"cudamatsolve method={method}", a=hilbert),
        )
        for method in ("lu", "cholesky")
    ]
    branches.run()
    for scaled, x in found:
        assert_near((scaled() * units).astype("f"), solve(a, b) * units, 1000)
        assert_solves(hilbert, x(), np.ones((10, 1)))


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_ridge(branches, rng, dtype):
    half, b = draw(rng, dtype, 3, 7, 2), draw(rng, dtype, 7, 2)
    a = half @ adjoint(half)
    found = [
        branches.add(a, f"cudamatsolve method={method} ridge=0.1", b=b)
        for method in ("lu", "cholesky")
    ]
    branches.run()
    for x in found:
        assert_near(x(), solve(loaded(a, 0.1), b), 200)


@pytest.mark.parametrize("shapes", [[(20, 5), (5, 20), (70, 5)], [(700, 60), (60, 700)]], ids=str)
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_least_squares(branches, rng, dtype, shapes):
    cases = []
    for m, n in shapes:
        a, b = draw(rng, dtype, 3, m, n), draw(rng, dtype, m, 2)
        a[1] = wide(draw(rng, dtype, m, 3)) @ draw(rng, dtype, 3, n)
        a[2] = 0
        least = np.array([np.linalg.lstsq(wide(one), wide(b), 1e-6)[0] for one in a])
        # The normal equations of a wide matrix would be less exact than what they check.
        u, s, vh = np.linalg.svd(wide(a[0]), full_matrices=False)
        damped = adjoint(vh) * (s / (s**2 + 0.5 * (s**2).sum() / n)) @ (adjoint(u) @ wide(b))
        cases += [
            (branches.add(a, "cudamatsolve", b=b), least),
            (branches.add(b, "cudamatsolve ridge=0.5", a=a[0]), damped),
        ]
    branches.run()
    for x, expected in cases:
        assert_near(x(), expected, 200)


def test_a_constant_matrix_is_factored_once(branches, rng):
    b = draw(rng, "float32", 10, 7)
    branches.add(b, "identity ! cudamatsolve name=s", frames=True, a=conditioned(rng, "f", 7))
    assert branches.run().stats["s"]["kernels"] == 1 + len(b)


def spoiled(rng, n, fault):
    """Six buffers of 2x3 matrices, of which one has the fault."""
    a = conditioned(rng, "float32", 6, 2, 3, n, hermitian=True)
    bad = a[4, 1, 2]
    if fault == "singular":
        half = draw(rng, "float64", n, n - 2)
        bad[:] = half @ half.T
    elif fault == "positive definite":
        bad *= -1
    else:
        bad[0, 1] = np.inf if fault == "infinity" else 1
    return a


FAULTS = [
    ("lu", "singular", "ridge"),
    ("lu", "infinity", "on-failure=nan"),
    ("lstsq", "infinity", "on-failure=nan"),
    ("cholesky", "positive definite", "method=lu"),
    ("cholesky", "Hermitian", "method=lu"),
]


@pytest.mark.parametrize(("method", "fault", "cure"), FAULTS)
def test_an_error_names_the_place_and_the_cure(branches, rng, method, fault, cure):
    a, element = spoiled(rng, 7, fault), f"cudamatsolve method={method} b=[1,2,3,4,5,6,7]"
    branches.fails(a, element, "index [1, 2] of buffer 4", fault, cure, frames=True)


@pytest.mark.parametrize("n", [7, 250])
def test_on_failure_nan_spoils_only_that_result(branches, rng, n):
    b = draw(rng, "float32", n, 1)
    cases = []
    for method, fault, _ in FAULTS[:: 1 if n < 100 else 3]:
        a = spoiled(rng, n, fault)[3:]
        a[2, 0, 0] = a[1, 1, 2]
        element = f"cudamatsolve method={method} on-failure=nan"
        cases.append((a, branches.add(a, element, frames=True, b=b)))
    result = branches.run(warnings=len(cases))
    assert all("index [1, 2] of buffer 1" in warning for warning in result.warnings)
    for a, x in cases:
        bad = np.isnan(x()).all((-2, -1))
        assert np.argwhere(bad).tolist() == [[1, 1, 2], [2, 0, 0]]
        assert_solves(a[~bad], x()[~bad], b)


@pytest.mark.parametrize("between", ["", "queue !", "matrixqueue ! cudamatadd b=1 !"])
def test_nothing_made_from_a_failure_reaches_the_host(branches, rng, between):
    """An index has no NaN, so only the error can keep it from being used."""
    line = branches.line(
        spoiled(rng, 7, "singular"),
        f"cudamatsolve b=[1,2,3,4,5,6,7] ! {between} cudamatreduce op=argmax",
        frames=True,
    )
    line = line[: line.index("matrixsink")] + "matrixsink format=csv"
    result = branches.launch.fails(f"-q {line}", "buffer 4")
    assert len(result.stdout.split()) <= 4 * 2, "more than four buffers of two lines"


def test_a_failure_is_found_though_nobody_reads_the_result(launch):
    launch.fails(
        'matrixtestsrc values="[1,2,3]" num-buffers=1 '
        '! cudamatsolve a="[[1,2,3],[4,5,6],[7,8,9]]" ! fakesink',
        "the matrix of operand a for buffer 0 is singular",
    )


@pytest.mark.parametrize(
    ("shape", "settings", "words"),
    [
        ("3", "", "an operand is missing"),
        ("1", "a=[[1]] b=[1]", "only one operand"),
        ("3", "a=[1,2,3]", "3 (a=[1,2,3]) is not a matrix"),
        ("3x2", "b=[1,2,3] method=lu", "3x2 (stream) is not square; use method=lstsq"),
        ("3", "matrix=[[1,0],[0,1]]", "2 equations against right-hand sides of 3"),
        ("3x2", "a=[[1,0],[0,1]]", "give A as matrix"),
        ("3x1x1", "b=[[[1]],[[2]]]", "batch axes"),
        ("1", "a=[[1]] dtype=int32", "solving gives fractions"),
    ],
)
def test_what_does_not_fit(launch_host, shape, settings, words):
    launch_host.fails(
        f"matrixtestsrc shape={shape} num-buffers=1 ! cudamatsolve {settings} ! fakesink", words
    )
