"""Maps, readers and waits; run by test_python.py on each device."""

import itertools
import os
import signal
import threading
import time

import numpy as np
import pytest
from cli.dlpack_cases import numbers
from numpy.testing import assert_allclose, assert_array_equal

from cudamatrix import Error, Pipeline, PipelineWarning, Timeout, read

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(params=["", "queue !"])
def add(request):
    with Pipeline(f"{request.param} cudamatadd name=add b=[1,1]") as p:
        yield p


def frames(count):
    return [np.full((3, 2), i, "float32") for i in range(count)]


def firsts(results):
    return [int(y[0, 0]) for y in results]


def test_a_map_batches_small_frames(add):
    assert firsts(add.map(frames(1000))) == list(range(1, 1001))
    stats = add["add"].stats
    assert stats["buffers"] == 1000 and stats["launches"] < 15


def test_a_pipeline_serves_again_after_a_map(add):
    for count in [5, 0, 3]:
        assert firsts(add.map(frames(count))) == list(range(1, count + 1))
        assert add(frames(1)[0])[0, 0] == 1


@pytest.mark.parametrize("rows", [3, 300_000])
def test_an_iterator_may_fill_one_array(add, rows):
    def refill(x):
        for i in range(20):
            x[...] = i
            yield x

    assert firsts(list(add.map(refill(np.empty((rows, 2), "float32"))))) == list(range(1, 21))


def test_shapes_and_types_may_change_in_a_map(add):
    inputs = [numbers(1 + i // 3, 2, dtype=["int32", "float64"][i // 4 % 2]) for i in range(20)]
    for x, y in zip(inputs, add.map(inputs), strict=True):
        assert y.dtype == x.dtype
        assert_array_equal(y, x + 1)


@pytest.mark.parametrize(("batch", "ahead"), [(1, 0), (8, 16), (128, 256)])
def test_a_map_takes_little_ahead(add, batch, ahead):
    taken = itertools.count()
    results = add.map((np.full((1, 2), i, "float32") for i in taken), batch=batch)
    assert firsts(itertools.islice(results, 600)) == list(range(1, 601))
    assert next(taken) <= 600 + ahead


def test_operands_are_in_order_with_a_maps_inputs(add):
    def inputs():
        for i, x in enumerate(frames(100)):
            if i % 7 == 0:
                add["add"].b = [1000 * i] * 2
            yield x

    assert firsts(add.map(inputs())) == [i + 7000 * (i // 7) for i in range(100)]


@pytest.mark.parametrize("bad", [numbers(3, 5), "text", KeyError("of the iterator")])
def test_results_before_an_error_are_given(add, bad):
    def inputs():
        yield from frames(40)
        if isinstance(bad, KeyError):
            raise bad
        yield bad
        yield from frames(5)

    results = []
    with pytest.raises(KeyError if isinstance(bad, KeyError) else Error):
        for y in add.map(inputs()):
            results.append(y)
    assert firsts(results) == list(range(1, 41))
    assert firsts(add.map(frames(2))) == [1, 2]


def test_a_map_may_be_left(add):
    for _ in add.map(frames(500)):
        break
    left = add.map(frames(500))
    next(left)
    assert add(frames(8)[7])[0, 0] == 8
    with pytest.raises(Error, match="ended by another use"):
        list(left)
    assert firsts(add.map(frames(2))) == [1, 2]


def test_a_map_drains_its_stream():
    x = numbers(50, 1)
    with Pipeline("cudamatfilter taps=[1,2,3,4,5] mode=same") as p:
        for _ in range(2):
            y = np.concatenate(list(p.map(np.split(x, 10))))
            assert_allclose(y[:, 0], np.convolve(x[:, 0], [1, 2, 3, 4, 5], "same"))


@pytest.fixture
def log(tmp_path):
    rows = "".join(f"{100 + i * i / 4},é{i},{i},{-i}\n" for i in range(7))
    (tmp_path / "log.csv").write_text("t,tag,ax,ay\n" + rows, encoding="utf-8")
    return f"filesrc location={tmp_path / 'log.csv'} ! matrixparse time-column=0 id-column=1 rows=3"


def test_read_gives_values_times_names_and_ids(log):
    with read(f"{log} ! cudamatadd name=add") as reader:
        reader["add"].b = 1
        blocks = list(reader)
        assert next(reader, None) is None
    assert [len(block.values) for block in blocks] == [3, 3, 1]
    assert_array_equal(np.concatenate(blocks), [[1 + i, 1 - i] for i in range(7)])
    assert_array_equal(np.concatenate([b.times for b in blocks]), 100 + np.arange(7) ** 2 / 4)
    assert (blocks[1].names, blocks[1].ids) == (["ax", "ay"], ["é3", "é4", "é5"])


def test_blocks_go_into_a_pipeline(log):
    with Pipeline("cudamatreduce op=max") as p:
        assert np.concatenate(list(p.map(read(log)))).tolist() == list(range(7))


def test_read_of_audio_has_regular_times():
    line = "audiotestsrc num-buffers=2 samplesperbuffer=4 ! audio/x-raw,rate=8 ! matrixconvert"
    blocks = list(read(line))
    assert_array_equal(blocks[1].times, [0.5, 0.625, 0.75, 0.875])
    assert blocks[1].ids is None


def test_read_of_several_outputs():
    line = "matrixtestsrc num-buffers=200 ! tee name=t ! appsink name=a t. ! queue name=b"
    assert sorted(block.output for block in read(line)) == ["a"] * 200 + ["b"] * 200


def test_read_raises_after_the_good_blocks(tmp_path):
    (tmp_path / "cut.csv").write_text("1,2\n3,4\n5\n")
    line = f"filesrc location={tmp_path / 'cut.csv'} ! matrixparse rows=1"
    reader = read(line)
    assert [next(reader).values.tolist() for _ in range(2)] == [[[1, 2]], [[3, 4]]]
    with pytest.raises(Error, match="line 3"):
        next(reader)
    with pytest.warns(PipelineWarning, match="line 3"):
        assert len(list(read(f"{line} errors=skip"))) == 2


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("filesrc location=missing.csv ! matrixparse", "missing.csv"),
        (f"filesrc location={__file__}", "no tensor"),
        ("videotestsrc", "matrixconvert"),
        ("matrixtestsrc ! fakesink", "no output"),
    ],
)
def test_a_bad_line_to_read(line, words):
    with pytest.raises(Error, match=words):
        next(read(line))


def test_bad_data_is_named_by_a_map_and_by_a_reader():
    with Pipeline("cudamatfactor op=inverse") as p, pytest.raises(Error, match="singular"):
        list(p.map([np.eye(2), np.zeros((2, 2))] * 200))
    with pytest.raises(Error, match="singular"):
        list(read("matrixtestsrc values=[[0.,0],[0,0]] ! cudamatfactor op=inverse"))


@pytest.mark.parametrize("count", [3, 40, 300])
def test_bad_data_is_named_though_its_results_are_still_unread(count):
    def matrices():
        yield from [np.eye(2), np.zeros((2, 2))]
        for _ in range(count):
            time.sleep(0.001)
            yield np.eye(2)

    with Pipeline("cudamatfactor op=inverse") as p, pytest.raises(Error, match="singular"):
        list(p.map(matrices()))


def test_a_reader_holds_its_source_up():
    with read("matrixtestsrc ! cudamatadd name=add b=1") as reader:
        for count in range(1, 1000):
            next(reader)
            assert reader["add"].stats["buffers"] <= count + 130


@pytest.fixture
def silent():
    """A line that reads a pipe, and that pipe's other end."""
    ends = os.pipe()
    yield f"fdsrc fd={ends[0]} ! matrixparse format=table rows=1", ends[1]
    for end in ends:
        os.close(end)


def test_a_reader_goes_on_after_a_timeout(silent):
    line, pipe = silent
    with read(line, timeout=0.1) as reader:
        with pytest.raises(TimeoutError, match="0.1 s"):
            next(reader)
        reader.timeout = None
        # This thread runs only if the wait has released the GIL.
        threading.Timer(0.1, os.write, [pipe, b"1,2\n3,4\n5,6\n"]).start()
        assert next(reader).values.tolist() == [[1, 2]]


def test_ctrl_c_ends_a_wait(silent):
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with read(silent[0], timeout=None) as reader, pytest.raises(KeyboardInterrupt):
        threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
        next(reader)
    signal.signal(signal.SIGINT, previous)


def test_another_thread_may_close_a_reader(silent):
    reader = read(silent[0], timeout=None)
    threading.Timer(0.1, reader.close).start()
    assert list(reader) == []


def test_elements_that_are_stuck_hold_up_neither_a_timeout_nor_the_close(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    pipe = os.open(tmp_path / "pipe", os.O_RDWR)
    line = f"cudamatadd name=a  filesrc location={tmp_path / 'pipe'} ! matrixparse ! a.sink_b"
    with Pipeline(line, timeout=0.1) as p:
        for _ in range(2):
            with pytest.raises(Timeout):
                p([1])
    os.close(pipe)


def test_a_call_times_out_and_the_next_works():
    with Pipeline("identity name=slow sleep-time=1000000 ! cudamatadd b=1", timeout=0.05) as p:
        with pytest.raises(Timeout):
            p([1])
        p["slow"].sleep_time, p.timeout = 0, None
        assert p([2]).tolist() == [3]
