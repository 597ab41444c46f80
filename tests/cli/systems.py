"""What the tests of cudamatsolve and cudamatfactor share."""

import numpy as np
import scipy.sparse

import support

TYPES = ["float32", "float64", "complex64", "complex128"]


def draw(rng, dtype, *shape):
    values = rng.standard_normal(shape)
    return (values + 1j * rng.standard_normal(shape) if "complex" in dtype else values).astype(
        dtype
    )


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


def wide(a):
    return a.astype(np.result_type(a, np.float64))


def conditioned(rng, dtype, *shape, condition=10, hermitian=False):
    """Square matrices whose singular values fall from 1 to 1 / condition."""
    kind = np.result_type(dtype, np.float64).name
    u, v = (np.linalg.qr(draw(rng, kind, *shape, shape[-1]))[0] for _ in range(2))
    a = u * np.geomspace(1, 1 / condition, shape[-1]) @ adjoint(u if hermitian else v)
    return ((a + adjoint(a)) / 2 if hermitian else a).astype(dtype)


def loaded(a, ridge):
    n = a.shape[-1]
    return wide(a) + ridge * np.trace(wide(a), 0, -2, -1)[..., None, None] / n * np.eye(n)


def assert_near(found, expected, roundings, what=""):
    """The error may be so many roundings of the largest expected value."""
    assert found.shape == expected.shape, what
    rounding = np.finfo(found.dtype).eps * np.abs(expected).max()
    error = np.abs(found - expected).max()
    assert error <= roundings * rounding, f"{what} is off by {error / rounding:.0f} roundings"


class Branches(support.Branches):
    """Each result is loaded, for the test to judge."""

    def save(self, array):
        if not scipy.sparse.issparse(array):
            return super().save(array)
        self.files += 1
        scipy.sparse.save_npz(self.launch.folder / f"in{self.files}.npz", array)
        return f"in{self.files}.npz"

    def line(self, stream, element, frames=False, **operands):
        """With `frames`, each entry of the stream's first axis is a buffer."""
        source = f"filesrc location={self.save(stream)} ! matrixparse"
        if frames:
            source += " rows=1 ! matrixconvert slice=0"
        settings = " ".join(f"{name}={self.save(value)}" for name, value in operands.items())
        sink = f"matrixsink location=out{len(self.branches)}.npy" + " join=frames" * frames
        return f"{source} ! {element} {settings} ! {sink}"

    def add(self, stream, element, **options):
        """Gives a function that loads the result, once the line has run."""
        path = self.launch.folder / f"out{len(self.branches)}.npy"
        self.branches.append(self.line(stream, element, **options))
        return lambda: np.load(path)

    def run(self, warnings=0, **env):
        result = self.launch("-m " + " ".join(self.branches), **env)
        assert len(result.warnings) == warnings, result.warnings
        return result

    def fails(self, stream, element, *words, **options):
        return self.launch.fails(self.line(stream, element, **options), *words)
