"""The row on how time and memory grow with ten times the work."""

import copy
import functools
import io
import math
import tempfile
import time
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from . import files, sparse, streams
from .measure import Comparison
from .native import Pipeline, address, harness, pointers
from .peak import Peak, stop_recycling

FACTOR = 10
MIB = 1 << 20
# Flat memory may still differ by what queues hold, and by the pieces that a driver maps.
HOST_SLACK, DEVICE_SLACK = 8 * MIB, 32 * MIB
# Memory that is in proportion may be this much more, as arrays grow in steps.
STEP = 1.5
BLOCK_ROWS = 1024
SINK_SECONDS = 3e-6


class Cost(NamedTuple):
    seconds: float
    host: int
    device: int
    note: str = ""


class Job(NamedTuple):
    """`run` does `amount` of `unit`, and returns its cost."""

    amount: float
    unit: str
    run: functools.partial


def cost_of(device, work):
    """The device's memory is what is held at the end, with what its pool has kept."""
    before = harness().device_bytes(device)
    with Peak() as peak:
        start = time.perf_counter()
        work()
        seconds = time.perf_counter() - start
    return Cost(seconds, peak.growth, max(harness().device_bytes(device) - before, 0))


def read(path, rows, buffers):
    with Pipeline(f'filesrc location="{path}" ! matrixparse rows={rows}', "cpu") as pipeline:
        return cost_of("cpu", lambda: harness().time_source(pipeline.handle, buffers, 0))


def reading(file, rows=0, length=1):
    file.flush()
    buffers = math.ceil(length / rows) if rows else 1
    return Job(file.tell() / 1e6, "MB", functools.partial(read, file.name, rows, buffers))


@contextmanager
def npy(bench, rows):
    length = bench.amount(3_125_000)
    with tempfile.NamedTemporaryFile() as file:
        np.save(file, np.ones((length, 16), np.float32))
        yield reading(file, rows, length)


@contextmanager
def table(bench, rows):
    piece, copies = io.BytesIO(), 100
    length = len(files.write_table(bench, piece, bench.amount(files.TABLE_ROWS / copies)))
    with tempfile.NamedTemporaryFile() as file:
        file.writelines([piece.getvalue()] * copies)
        yield reading(file, rows, length * copies)


@contextmanager
def matrix_market(bench):
    with tempfile.NamedTemporaryFile() as file:
        files.write_mtx(bench, file, bench.amount(500_000), bench.amount(5_000_000))
        yield reading(file)


def prepare(device, parts):
    """From setting the matrix to the first result."""
    x = np.ones(parts[0][1], np.float32)
    with Pipeline(f"cudaspmv name=op device={device}", device) as pipeline:
        matrix, tensors = pipeline.matrix(*parts), pointers([pipeline.tensor(x)])

        def work():
            pipeline.set_operand("op", "matrix", matrix)
            pipeline.start(x)
            harness().time_tensors(pipeline.handle, tensors, 1, 0, 1, False)

        return cost_of(device, work)


@contextmanager
def preparation(bench, make):
    matrix = make(bench)
    run = functools.partial(prepare, bench.device, matrix.on_host())
    yield Job(len(matrix.values) / 1e6, "M entries", run)


def flow(device, count):
    description = (
        f"matrixtestsrc shape=4x8 pattern=ones num-buffers={count} ! matrixqueue "
        f"! cudagemm name=op device={device}"
    )
    weights = np.ones((8, 8), np.float32)
    with Pipeline(description, device, read_on_host=True) as pipeline:
        pipeline.set_operand("op", "b", pipeline.tensor(weights))
        cost = cost_of(device, lambda: harness().time_source(pipeline.handle, count, SINK_SECONDS))
        if (pipeline.take(np.empty((4, 8), np.float32)) != 8).any():
            raise ValueError("the stream's last result is wrong")
        buffers, launches = (pipeline.count("op", field) for field in ("buffers", "launches"))
        return cost._replace(note=f", {buffers / launches:.0f} buffers a launch")


@contextmanager
def stream(bench):
    count = bench.amount(1_000_000)
    yield Job(count / 1e3, "k buffers", functools.partial(flow, bench.device, count))


# Each has whether its memory is to stay flat, and what makes it at a bench's scale.
CASES = {
    f"npy, rows={BLOCK_ROWS}": (True, lambda bench: npy(bench, BLOCK_ROWS)),
    f"table, rows={BLOCK_ROWS}": (True, lambda bench: table(bench, BLOCK_ROWS)),
    "npy, whole": (False, lambda bench: npy(bench, 0)),
    "table, whole": (False, lambda bench: table(bench, 0)),
    "Matrix Market to CSR": (False, matrix_market),
    "cudaspmv, stencil": (
        False,
        lambda bench: preparation(bench, lambda b: sparse.stencil(b, 1414, 2, diagonals=False)),
    ),
    "cudaspmv, power law": (False, lambda bench: preparation(shrunk(bench, 2), sparse.power_law)),
    "stream, slow sink": (True, stream),
}


def shrunk(bench, factor):
    smaller = copy.copy(bench)
    smaller.scale /= math.sqrt(factor)
    return smaller


def measure(make, bench):
    with make(bench) as job:
        return job, job.run()


def has_grown(usual, large, flat):
    factor = 1 if flat else FACTOR * STEP
    # The usual size may read as nothing, when it fits in a piece that is already mapped.
    return large.host > factor * usual.host + HOST_SLACK or large.device > factor * (
        usual.device + DEVICE_SLACK
    )


def held_by_one(bench, count):
    """What the last result of a list of frames holds on to, once it has been read on the host."""
    frame = np.ones((streams.ROWS, streams.WIDTH), np.float32)
    weights = np.ones((streams.WIDTH, streams.WIDTH), np.float32)
    description = f"cudagemm name=op device={bench.device}"
    with Pipeline(description, bench.device, read_on_host=True) as pipeline:
        pipeline.set_operand("op", "b", pipeline.tensor(weights))
        pipeline.start(frame)
        harness().push_list(pipeline.handle, address(frame), frame.nbytes, count)
        return [harness().pipeline_kept_hold(pipeline.handle, on_device) for on_device in (0, 1)]


def growth(bench):
    """The peer is the usual size's time, scaled up; the case with the lowest ratio counts."""
    results, details, extra = [], [], {"cases": {}, "held_by_one": {}}
    stop_recycling()
    for name, (flat, make) in CASES.items():
        # The first run only loads code.
        sizes = (shrunk(bench, factor) for factor in (FACTOR**2, FACTOR, 1))
        _, (small, usual), (big, large) = (measure(make, size) for size in sizes)
        scaled = usual.seconds * big.amount / small.amount
        results.append(Comparison(large.seconds, scaled, f"its usual size, scaled ({name})"))
        results[-1].missed = has_grown(usual, large, flat)
        extra["cases"][name] = {"usual": usual._asdict(), "large": large._asdict()}
        details.append(
            f"{name:21}{small.amount:6.1f} to {big.amount:6.1f} {big.unit:9}"
            f"{usual.seconds * 1e3:7.1f} to {large.seconds * 1e3:6.1f} ms, MiB on the host"
            f"{usual.host / MIB:5.1f} to {large.host / MIB:5.1f}, the device"
            f"{usual.device / MIB:5.1f} to {large.device / MIB:5.1f}{large.note}"
            + (" (too much)" if results[-1].missed else "")
        )

    for count in (1, streams.STACK, 8 * streams.STACK):
        host, device = extra["held_by_one"][count] = held_by_one(bench, count)
        details.append(
            f"one kept 16 KiB result of a list of {count} holds {host >> 10} KiB on the host "
            f"and {device >> 10} KiB on the device"
        )

    result = min(results, key=lambda result: result.ratio)
    result.missed = any(result.missed for result in results)
    result.details, result.extra = details, extra
    return result
