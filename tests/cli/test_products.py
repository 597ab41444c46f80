"""Products of the shapes that sensors have, alone and in chains, against NumPy.

The values are small whole numbers, so that every type has one right answer. The sizes are just
large enough for a GPU to generate a kernel.
"""

import random

import numpy as np
import pytest

import support

# The stream's type, and the type that it is multiplied in.
TYPES = [
    *((name, name) for name in ("float16", "bfloat16", "float32", "float64", "int32", "int64")),
    *((name, name) for name in ("complex64", "complex128")),
    ("int8", "int32"),
    ("uint8", "float32"),
    ("int16", "float16"),
]


class Case:
    """A stream, the elements that it goes through, and what NumPy makes of it."""

    def __init__(self, launch, family, number):
        self.launch = launch
        self.choice = random.Random(f"{family} {number}")
        self.rng = np.random.default_rng(number)
        self.stream_type, self.dtype = TYPES[number % len(TYPES)]
        self.complex = "complex" in self.dtype
        self.aligned = self.coin()
        self.elements, self.branches, self.files = [], "", 0

    def coin(self):
        return self.choice.random() < 0.5

    def side(self, low, high):
        length = round(low * (high / low) ** self.choice.random())
        return length + -length % 8 if self.aligned and length > 4 else length

    def values(self, *shape):
        draw = self.rng.integers
        return draw(-1, 2, shape) + (1j * draw(-1, 2, shape) if self.complex else 0)

    def save(self, values, dtype=None):
        self.files += 1
        dtype = dtype or ("complex64" if self.complex else "int8")
        np.save(self.launch.folder / f"{self.files}.npy", values.astype(dtype, order="C"))
        return f"{self.files}.npy"

    def rounded(self, x):
        if self.dtype == "bfloat16":
            bits = x.astype("f").view("I")
            return ((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view("f").astype(float)
        return x.astype(self.dtype).astype(x.dtype)

    def start(self, *shape, transposed=False):
        x = self.values(*shape) + 0.0
        self.x = abs(x) if self.stream_type == "uint8" else x
        stored = self.x.swapaxes(-1, -2) if transposed else self.x
        self.source = self.save(stored, self.stream_type.replace("bfloat16", "float32"))
        self.transposed = transposed

    def multiply(self, b, *settings):
        """Adds a product with some of its options. Without a b, `settings` give it."""
        words, a = [f"cudagemm dtype={self.dtype}", *settings], self.x
        if self.transposed:
            words.append("transpose-a=true")
        if not settings:
            flipped = self.coin()
            words.append(f"b={self.save(b.swapaxes(-1, -2) if flipped else b)}")
            words.append(f"transpose-b={flipped}")
        if self.complex and self.coin():
            name = self.choice.choice("ab")
            words.append(f"conjugate-{name}=true")
            a, b = (a.conj(), b) if name == "a" else (a, b.conj())
        x = a @ b
        if self.coin():
            c, bias = self.values(x.shape[-2], 1), self.values(x.shape[-1])
            words.append(f"alpha=-1 beta=2 c={self.save(c)} bias={self.save(bias)}")
            x = 2 * c + bias - x
        if not self.complex and self.coin():
            words.append("activation=relu")
            x = x.clip(min=0)
        self.elements.append(" ".join(words))
        self.x, self.transposed = self.rounded(x), False

    def maybe_map(self):
        if self.coin() and not self.transposed:
            row = self.values(self.x.shape[-1])
            self.elements.append(f"cudamatarith op=multiply dtype={self.dtype} b={self.save(row)}")
            self.x = self.x * row

    def layers(self, count, low, high):
        for _ in range(count):
            self.maybe_map()
            self.multiply(self.values(self.x.shape[-1], self.side(low, high)))
        self.maybe_map()

    def check(self):
        """Gives the number of kernels that it took."""
        cast = "! matrixconvert dtype=bfloat16 device=cpu" * (self.stream_type == "bfloat16")
        result = self.launch(
            f"-m filesrc location={self.source} ! matrixparse rows=0 {cast} "
            f"! {' ! '.join(self.elements)} ! matrixsink location=out.npy {self.branches}"
        )
        out = np.load(self.launch.folder / "out.npy")
        np.testing.assert_array_equal(out.reshape(self.x.shape), self.x, " ! ".join(self.elements))
        return sum(stats["kernels"] for name, stats in result.stats.items() if "cuda" in name)


def narrow(case):
    case.start(case.side(30000, 40000), case.side(1, 64), transposed=case.coin())
    case.layers(1, 1, 64)


def narrow_batch(case):
    k = case.side(2, 40)
    case.start(70, case.side(50, 300), k, transposed=case.coin())
    case.multiply(case.values(*[70] * case.coin(), k, case.side(1, 40)))


def narrow_layers(case):
    case.start(case.side(100, 3000), case.side(2, 40))
    case.layers(case.choice.randint(2, 3), 2, 40)


def tiny_batch(case):
    batch, k = case.side(500, 900), case.side(1, 16)
    case.start(batch, case.side(1, 16), k, transposed=case.coin())
    case.maybe_map()
    case.multiply(case.values(batch, k, case.side(1, 16)))
    case.maybe_map()


def gram(case, side=None):
    batch = [3] * case.coin()
    case.start(*batch, side or case.side(1, 64), case.side(2000, 20000), transposed=case.coin())
    case.elements.append("tee name=x")
    case.branches = "x. ! gram.sink_b"
    case.multiply(case.x.swapaxes(-1, -2), f"name=gram transpose-b={not case.transposed}")


def long_sum(case):
    case.start(case.side(1, 40), case.side(2000, 20000), transposed=case.coin())
    case.layers(1, 1, 40)


def few_rows(case):
    case.start(case.side(1, 16), case.side(1100, 2000), transposed=case.coin())
    case.multiply(case.values(case.x.shape[-1], case.side(70, 600)))
    case.maybe_map()


def few_columns(case):
    case.start(case.side(100, 600), case.side(1100, 2000), transposed=case.coin())
    case.layers(1, 1, 16)


def lone_frame(case):
    case.start(case.side(1, 16), case.side(4, 200))
    case.layers(case.choice.randint(2, 3), 4, 200)


FAMILIES = [
    *(narrow, narrow_batch, narrow_layers, tiny_batch),
    *(gram, long_sum, few_rows, few_columns, lone_frame),
]


@pytest.mark.parametrize("number", range(len(TYPES)))
@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.__name__)
@pytest.mark.parametrize("on", [name for name in support.DEVICES if name != "late"])
def test_a_product(tmp_path, on, family, number):
    support.need(on)
    case = Case(support.Launcher(tmp_path, on), family.__name__, number)
    family(case)
    case.check()


@pytest.mark.parametrize("dtype", ["float16", "float64", "complex64", "int32"])
@pytest.mark.parametrize("side", [9, 24, 61])
def test_a_gram_matrix_has_both_halves(launch, dtype, side):
    case = Case(launch, f"halves {side}", TYPES.index((dtype, dtype)))
    gram(case, side)
    case.check()


@pytest.mark.parametrize("dtype", ["bfloat16", "int32"])
def test_a_few_rows_with_more_results_than_a_gpu_has_threads(launch, dtype):
    case = Case(launch, "many results", TYPES.index((dtype, dtype)))
    case.start(15, 601)
    case.multiply(case.values(601, 9001))
    case.check()


def test_a_long_int64_sum_with_a_few_large_values(launch):
    case = Case(launch, "large values", TYPES.index(("int64", "int64")))
    a, b = (case.rng.integers(-(2**31), 2**31, shape) for shape in ((12, 9000), (9000, 20)))
    a[3, ::700], b[::900, 5], b[1, 1] = 2**31, -(2**31) - 1, 2**62
    case.source, case.x = case.save(a, "int64"), a @ b
    case.elements.append(f"cudagemm b={case.save(b, 'int64')}")
    case.check()


@pytest.mark.parametrize("rows", [16, 5000])
def test_layers_are_one_kernel_on_a_gpu(launch, rows):
    case = Case(launch, "one kernel", TYPES.index(("float32", "float32")))
    case.start(rows, 16)
    for _ in range(3):
        case.elements.append(f"cudagemm b={case.save(b := case.values(16, 16))} activation=relu")
        case.x = (case.x @ b).clip(min=0)
    assert case.check() == (1 if launch.device == "cuda" else 3)


def test_weights_on_the_device_are_cast_once(launch):
    result = launch(
        "-m matrixtestsrc values=[[1,2]] dtype=float64 num-buffers=5 "
        "! cudagemm name=g pairing=latest ! matrixsink location=out.npy "
        "matrixtestsrc values=[[1,2],[3,4]] dtype=int32 num-buffers=1 ! cudamatadd b=0 ! g.sink_b"
    )
    assert np.load(launch.folder / "out.npy").reshape(-1, 2).tolist() == [[7, 10]] * 5
    assert result.stats["g"]["kernels"] <= result.stats["g"]["launches"] + 1
