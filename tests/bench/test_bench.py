"""The benchmark itself, on problems too small to time."""

import json
import subprocess

import numpy as np
import pytest

import support

from . import dense
from .measure import Bench
from .native import NativeError
from .peers import HostPeer
from .rows import ROWS, Worker

SCALE = 1 / 32


def run(*arguments, **env):
    return subprocess.run(
        [support.ROOT / "tests/bench/run", "--scale", str(SCALE), *arguments],
        env=support.environment(OMP_NUM_THREADS="1", **env),
        capture_output=True,
        text=True,
    )


def read(path):
    return {record["name"]: record for record in map(json.loads, path.read_text().splitlines())}


def test_every_row_runs_and_is_right(tmp_path):
    folder = tmp_path / "mtx/real"
    folder.mkdir(parents=True)
    banner = "%%MatrixMarket matrix coordinate"
    (folder / "wide.mtx").write_text(f"{banner} real general\n2 3 3\n2 3 1.5\n1 2 -2\n2 1 4\n")
    (folder / "graph.mtx").write_text(f"{banner} pattern symmetric\n3 3 1\n2 1\n")
    (folder / "complex.mtx").write_text(f"{banner} complex general\n1 1 1\n1 1 1 2\n")

    done = run("--device", "late", "--json", tmp_path / "out.json", CUDAMAT_DATA=str(tmp_path))

    assert done.returncode == 0, done.stdout + done.stderr
    records = read(tmp_path / "out.json")
    assert list(records) == list(ROWS)
    assert list(records["spmv-real"]["matrices"]) == ["graph", "wide"]
    # However long a list is, a batch is at most 8 MiB.
    assert records["growth"]["held_by_one"]["2048"] == [8 << 20] * 2
    for record in records.values():
        assert record["status"] == "unjudged"
        assert record["ratio"] == pytest.approx(record["peer"] / record["ours"])
        assert record["peer_name"] and record["unit"]
    assert run("--replay", tmp_path / "out.json").stdout == done.stdout


def test_rows_that_cannot_run_are_skipped(tmp_path):
    done = run("add", "cpu-spmv", "--json", tmp_path / "out.json", CUDA_VISIBLE_DEVICES="")
    records = read(tmp_path / "out.json")
    assert done.returncode == 0 and "skipped: no GPU" in done.stdout
    assert [record["status"] for record in records.values()] == ["skipped", "unjudged"]
    assert "skipped: CUDAMAT_DATA" in run("spmv-real", "--device", "cpu", CUDAMAT_DATA="").stdout


def test_a_failed_row_does_not_stop_the_next(tmp_path):
    (tmp_path / "mtx/real").mkdir(parents=True)
    (tmp_path / "mtx/real/cut.mtx").write_text("not a matrix\n")
    arguments = "--device", "cpu", "--json", tmp_path / "out.json"
    done = run("spmv-real", "add", *arguments, CUDAMAT_DATA=str(tmp_path))
    assert done.returncode == 1
    assert [record["status"] for record in read(tmp_path / "out.json").values()] == [
        "failed",
        "unjudged",
    ]


def test_a_row_that_takes_too_long_fails_and_the_next_starts_afresh():
    worker = Worker("cpu", SCALE, timeout=0)
    assert worker.run("add")["details"] == ["no result in 0 s"]
    worker.timeout = 120
    assert worker.run("add")["status"] == "unjudged"
    worker.close()


def test_an_unknown_row_is_named():
    done = run("gemm")
    assert done.returncode == 2 and "there is no row gemm" in done.stderr


@pytest.mark.parametrize("value", [2, np.nan])
def test_a_wrong_result_is_found(value):
    bench = Bench("cpu", SCALE)
    inputs = [bench.arrays.normal(4, 4) for _ in range(2)]
    operands, peers = {"b": np.float32([value])}, {"NumPy": HostPeer(lambda x: x + 1)}
    result = bench.compare("cudamatadd", operands, inputs, lambda x: x + 1.0, peers, 1e-6)
    assert len(result.wrong) == 1 and "our result" in result.wrong[0]


def test_an_elements_error_is_reported():
    bench = Bench("cpu", SCALE)
    inputs = [bench.arrays.normal(4, 4)] * 2
    with pytest.raises(NativeError, match="cannot multiply"):
        bench.compare("cudagemm", {"b": bench.arrays.normal(5, 4)}, inputs, lambda x: x, {})


def test_the_integer_reference_wraps_as_numpy_does():
    bench = Bench("cpu", SCALE)
    a, b = (bench.arrays.integers(*dense.INT32_RANGE, 50, 50) for _ in range(2))
    assert np.array_equal(dense.wrapping_product(bench, a, b), a @ b)


def test_the_chart_shows_each_stream(tmp_path):
    names = "small-stream", "lone-frame", "large-stream"
    done = run(*names, "--device", "cpu", "--chart", tmp_path / "chart.svg")
    if "needs matplotlib" in done.stderr:
        pytest.skip("matplotlib is not installed")
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "chart.svg").read_text().count("the speed of the peer") == len(names)
