"""matrixsink's headers, times, ids, labels, JSON lines and messages."""

import csv
import functools
import gzip
import json
import shlex
import subprocess

import numpy as np
import pytest

from rawsource import source

BLOCK = np.arange(6, dtype="float32").reshape(2, 3)
AWKWARD = ['say "hi"', "a,b", "tab\there", "back\\slash", "#1", "007", "größe ✓", "a\u2028b"]
FORMULAS = ["=1+1", "+SUM(A1)", "-2+3", "@cmd", '=HYPERLINK("x")', "-1 A1", " =1"]


@functools.cache
def unescapes_twice():
    """Whether GStreamer does that to the strings in an array, as 1.28 does and 1.22 does not."""
    line = ["fakesrc", "num-buffers=0", "!", r'a/b,c=(string)<"\042">', "!", "fakesink"]
    return subprocess.run(["gst-launch-1.0", *line], capture_output=True).returncode != 0


def names(axis, texts):
    """A field of caps, to follow those of source()."""
    if unescapes_twice():
        texts = [text.replace("\\", "\\\\").replace('"', '\\"') for text in texts]
    escaped = ("".join(f"\\{byte:03o}" for byte in text.encode()) for text in texts)
    return shlex.quote(f",names-{axis}=(string)<" + ",".join(f'"{e}"' for e in escaped) + ">")


def cells(path, **options):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file, **options))


def objects(path):
    def refuse(word):
        pytest.fail(f"{word} is not JSON")

    lines = path.read_text(encoding="utf-8").splitlines()
    return [json.loads(line, parse_constant=refuse) for line in lines]


def written(launch, stream, settings):
    return launch(f"-q {stream} ! matrixsink {settings}").stdout.splitlines()


def test_names_and_times_are_written_only_on_request(launch_host, tmp_path):
    stream = source(tmp_path, BLOCK) + names(1, "xyz")
    assert written(launch_host, stream, "location=-") == ["0,1,2", "3,4,5"]
    assert written(launch_host, stream, "header=true") == ["x,y,z", "0,1,2", "3,4,5"]
    assert written(launch_host, stream, "header=true format=tsv")[0] == "x\ty\tz"


def test_regular_times(launch_host):
    stream = "matrixtestsrc values=[[1,2],[3,4]] rate=40 num-buffers=2"
    assert written(launch_host, stream, "header=true time=true") == [
        "time,column0,column1",
        "0,1,2",
        "0.025,3,4",
        "0.05,1,2",
        "0.075,3,4",
    ]
    assert written(launch_host, stream, "time=true join=frames")[1:3] == ["0,3,4", "0.05,1,2"]
    assert written(launch_host, stream, "location=-")[0] == "1,2"


@pytest.mark.parametrize(
    ("shape", "axes", "join", "header"),
    [
        ((3, 2, 2), {1: ["Fp1", "O2"], 2: "ab"}, "rows", "Fp1.a,Fp1.b,O2.a,O2.b"),
        ((3, 2, 2), {1: ["Fp1", "O2"]}, "rows", "Fp1.0,Fp1.1,O2.0,O2.1"),
        ((3, 2, 2), {2: "ab"}, "rows", "a,b"),
        ((3, 2, 2), {}, "rows", "column0,column1"),
        ((3, 2), {1: "ab"}, "frames", "a,b"),
        ((2,), {}, "rows", "column0"),
        ((2,), {}, "frames", "column0,column1"),
        ((), {}, "rows", "column0"),
        ((1, 4), {1: ["", "x", "x.1", "x"]}, "rows", "column0,x,x.1,x.2"),
    ],
)
def test_a_header_fits_the_lines(launch_host, tmp_path, shape, axes, join, header):
    array = np.arange(np.prod(shape), dtype="int32").reshape(shape)
    stream = source(tmp_path, array) + "".join(names(*axis) for axis in axes.items())
    first, *lines = written(launch_host, stream, f"header=true join={join}")
    assert first == header
    assert lines == [",".join(map(str, row)) for row in array.reshape(-1, header.count(",") + 1)]


@pytest.mark.parametrize(("end", "delimiter"), [("csv", ","), ("tsv", "\t")])
def test_names_stay_text(launch_host, tmp_path, end, delimiter):
    harmless = [*AWKWARD, "two\nlines", "-3", "-12.5 Hz"]
    texts = harmless + FORMULAS
    stream = source(tmp_path, np.zeros((1, len(texts)))) + names(1, texts)
    launch_host(
        f"{stream} ! tee name=t ! matrixsink location=out.{end} header=true"
        " t. ! matrixsink location=out.jsonl"
    )
    header, _ = cells(tmp_path / f"out.{end}", delimiter=delimiter)
    assert header == harmless + [f"'{text}" for text in FORMULAS]
    assert objects(tmp_path / "out.jsonl") == [dict.fromkeys(texts, 0)]


@pytest.mark.parametrize("texts", [None, ["Accel X"], ["0 Hz", "12.5 Hz", "-12.5 Hz"], AWKWARD[:5]])
@pytest.mark.parametrize("end", ["csv", "tsv"])
def test_a_header_is_not_read_back_as_a_row(launch_host, tmp_path, texts, end):
    array = np.arange(12.0 * len(texts or "ab")).reshape(12, -1)
    stream = source(tmp_path, array) + (names(1, texts) if texts else "")
    launch_host(f"{stream} ! matrixsink location=a.{end} header=true")
    result = launch_host(f"filesrc location=a.{end} ! matrixparse ! matrixsink location=a.npy")
    assert np.array_equal(np.load(tmp_path / "a.npy"), array) and not result.warnings


@pytest.mark.parametrize("end", ["csv", "tsv"])
def test_records_read_back_as_they_were(launch_host, tmp_path, end):
    ids = [*AWKWARD, "NA", "1e5", "x:1", "% c"]
    rows = [
        [f"1700000000.{i:03}456789", text, f"{i}.5", "nan" if i == 3 else "-2"]
        for i, text in enumerate(ids)
    ]
    table = [["time", "id", "Accel X (g)", "12.5 Hz"], *rows]
    with (tmp_path / "in.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows(table)

    for origin, target in ("in.csv", f"once.{end}"), (f"once.{end}", "twice%d.csv max-rows=7"):
        assert not launch_host(
            f"filesrc location={origin} ! matrixparse time-column=time id-column=id rows=5"
            f" ! matrixsink location={target} header=true time=true"
        ).warnings
    assert cells(tmp_path / "twice0.csv") == table[:8]
    assert cells(tmp_path / "twice1.csv") == table[:1] + table[8:]


def test_ids_without_times(launch_host, tmp_path):
    (tmp_path / "in.csv").write_text("who,id\nann,1\nbob,2\n")
    stream = "filesrc location=in.csv ! matrixparse id-column=who"
    assert written(launch_host, stream, "header=true time=true") == ["id,id.1", "ann,1", "bob,2"]
    assert written(launch_host, stream, "format=jsonl")[0] == '{"id": "ann", "id.1": 1}'


def test_an_empty_table_has_its_header(launch_host, tmp_path):
    stream = f"{source(tmp_path, BLOCK)}{names(1, 'xyz')} ! identity drop-probability=1"
    assert written(launch_host, stream, "header=true time=true") == ["time,x,y,z"]


@pytest.mark.parametrize("rate", ["2e-10", "1e-300"])
@pytest.mark.parametrize(
    "stage",
    ["identity", "matrixconvert slice=2:", "matrixconvert slice=::2", "cudamatfilter mean=2"],
)
def test_a_rate_cannot_put_a_row_beyond_292_years(launch_host, tmp_path, rate, stage):
    (tmp_path / "in.csv").write_text("1\n2\n3\n")
    line = f"filesrc location=in.csv ! matrixparse rate={rate} ! {stage} ! matrixsink time=true"
    launch_host.fails(line, "292 years", "rate")


def test_a_rate_can_put_a_row_at_253_years(launch_host, tmp_path):
    (tmp_path / "in.csv").write_text("1\n2\n3\n")
    stream = "filesrc location=in.csv ! matrixparse rate=2.5e-10 ! matrixconvert window=1"
    times = [float(line.split(",")[0]) for line in written(launch_host, stream, "time=true")]
    assert times == pytest.approx([0, 4e9, 8e9], rel=1e-15)


def test_a_rate_given_later_has_the_same_range(launch_host, tmp_path):
    (tmp_path / "in.csv").write_text("1\n2\n3\n")
    rows = "filesrc location=in.csv ! matrixparse rows=1 ! matrixconvert"
    lines = written(launch_host, f"{rows} rate=2.5e-10", "time=true")
    assert [float(line.split(",")[0]) for line in lines] == pytest.approx([0, 4e9, 8e9], rel=1e-15)
    launch_host.fails(f"{rows} rate=2e-10 ! matrixsink time=true", "292 years", "rate")


def test_a_header_must_fit_in_memory(launch_host, tmp_path):
    np.save(tmp_path / "wide.npy", np.zeros((0, 10**15), "uint8"))
    line = "filesrc location=wide.npy ! matrixparse ! matrixsink location=out.csv header=true"
    launch_host.fails(line, "no memory", "1000000000000000 columns")


def test_a_header_cannot_change(launch_host, tmp_path):
    streams = (
        f"{source(tmp_path, BLOCK)}{names(1, 'xyz')} ! c."
        f" {source(tmp_path, BLOCK)}{names(1, 'zyx')} ! c. concat name=c"
    )
    launch_host.fails(f"{streams} ! matrixsink header=true", "buffer 2", "names", "jsonl")
    assert len(written(launch_host, streams, "location=-")) == 4
    assert written(launch_host, streams, "format=jsonl")[2] == '{"z": 0, "y": 1, "x": 2}'


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("location=out.csv time=true", ["no times", "time-column", "rate"]),
        ("location=out.jsonl time=true", ["no times"]),
        ("location=out.npy time=true", ["time=true", ".csv"]),
        ("location=out.mtx header=true", ["header=true", ".csv"]),
        ("location=out.raw labels=x", ["labels", ".jsonl"]),
    ],
)
def test_what_cannot_be_written(launch_host, tmp_path, settings, words):
    launch_host.fails(f"matrixtestsrc num-buffers=1 ! matrixsink {settings}", *words)
    assert not list(tmp_path.iterdir())


# JSON lines


@pytest.mark.parametrize("shape", [(), (4,), (4, 3), (2, 3, 1, 2)])
@pytest.mark.parametrize("join", ["rows", "frames"])
def test_json_has_an_object_for_each_entry(launch_host, tmp_path, shape, join):
    blocks = np.random.default_rng(0).normal(size=(2, *shape))
    launch_host(f"{source(tmp_path, *blocks)} ! matrixsink location=out.jsonl join={join}")
    entries = blocks if join == "frames" else blocks.reshape(-1, *shape[1:])
    assert objects(tmp_path / "out.jsonl") == [{"values": entry.tolist()} for entry in entries]


def test_named_axes_are_keys_and_the_others_arrays(launch_host, tmp_path):
    x = np.arange(24).reshape(1, 2, 3, 4)
    for axes, expected in [
        (names(3, "abcd"), {key: x[0, :, :, i] for i, key in enumerate("abcd")}),
        (names(1, "pq"), {"p": x[0, 0], "q": x[0, 1]}),
        (
            names(1, "pq") + names(3, "abcd"),
            {f"{'pq'[i]}.{'abcd'[j]}": x[0, i, :, j] for i, j in np.ndindex(2, 4)},
        ),
    ]:
        launch_host(f"{source(tmp_path, x)}{axes} ! matrixsink location=out.jsonl")
        assert objects(tmp_path / "out.jsonl") == [{k: v.tolist() for k, v in expected.items()}]


@pytest.mark.parametrize(
    ("values", "dtype", "expected"),
    [
        ([np.nan, np.inf, -np.inf, -0.0, 1e-5, 1e16], "float32", [None] * 3 + [0, 1e-5, 1e16]),
        ([1 - 2j, complex(np.nan, 0.5)], "complex64", [[1, -2], [None, 0.5]]),
        ([2**64 - 1, 0], "uint64", [2**64 - 1, 0]),
    ],
)
def test_json_is_valid_for_every_value(launch_host, tmp_path, values, dtype, expected):
    launch_host(f"{source(tmp_path, np.array([values], dtype))} ! matrixsink location=out.jsonl")
    assert objects(tmp_path / "out.jsonl") == [{"values": expected}]


def test_json_has_the_times_that_there_are(launch_host):
    stream = "matrixtestsrc values=[7,8] rate=4 num-buffers=1"
    assert written(launch_host, stream, "format=jsonl") == [
        '{"time": 0, "values": 7}',
        '{"time": 0.25, "values": 8}',
    ]


# Labels

LABELS = ["cat", "", "crème, brûlée", "=dog"]
TEXT = "\n".join(LABELS) + "\n"


@pytest.mark.parametrize(
    "saved",
    [
        TEXT.encode(),
        TEXT.rstrip().encode(),
        (TEXT + "\n\n").replace("\n", " \r\n").encode("utf-8-sig"),
        TEXT.replace("\n", "\r").encode("latin-1"),
        TEXT.replace("\n", "\r\n").encode("utf-16"),
        TEXT.encode("utf-16-be"),
        gzip.compress(TEXT.encode("utf-16"), mtime=0),
    ],
    ids=["plain", "no-end", "bom-crlf", "latin-1", "utf-16", "utf-16-be", "gzip"],
)
def test_labels_as_people_save_them(launch_host, tmp_path, saved):
    (tmp_path / "labels").write_bytes(saved)
    launch_host(
        f"{source(tmp_path, np.array([[3, 0], [1, 2]], 'uint8'))} ! tee name=t"
        " ! matrixsink location=out.csv labels=labels"
        " t. ! matrixsink location=out.jsonl labels=labels"
    )
    assert cells(tmp_path / "out.csv") == [["'=dog", "cat"], LABELS[1:3]]
    assert objects(tmp_path / "out.jsonl") == [{"values": ["=dog", "cat"]}, {"values": LABELS[1:3]}]


def test_only_the_column_named_index_is_labelled(launch_host, tmp_path):
    (tmp_path / "labels").write_text("a\nb\nc\n")
    top = np.array([[[2, 1], [0, 0.5], [np.nan, 9]]])
    stream = source(tmp_path, top) + names(2, ["index", "value"])
    lines = written(launch_host, stream, "labels=labels header=true")
    assert lines == ["index,value", "c,1", "a,0.5", "nan,9"]
    assert written(launch_host, stream, "labels=labels format=jsonl") == [
        '{"index": ["c", "a", null], "value": [1, 0.5, 9]}'
    ]


@pytest.mark.parametrize("bad", [2, -1, 0.5, np.inf])
def test_a_number_without_a_label(launch_host, tmp_path, bad):
    (tmp_path / "l.txt").write_text("a\nb\n\n")
    blocks = np.array([[[1, 0]], [[5, bad]]], float)
    stream = source(tmp_path, *blocks) + names(1, ["x", "index"])
    line = f"{stream} ! matrixsink labels=l.txt location=out.csv"
    launch_host.fails(line, f"{bad} has no label", "l.txt", "0 to 1")
    assert (tmp_path / "out.csv.part").read_text() == "1,a\n"


@pytest.mark.parametrize(
    ("saved", "words"),
    [
        (None, ["l.txt", "No such file"]),
        (b"\n \n", ["l.txt", "empty"]),
        (b"\x93NUMPY\x01\x00v\x00{", ["l.txt", "line 1 is not text"]),
        (b"a\n", ['"index"', "float32", "argmax"]),
    ],
)
def test_bad_labels(launch_host, tmp_path, saved, words):
    if saved:
        (tmp_path / "l.txt").write_bytes(saved)
    launch_host.fails(f"{source(tmp_path, BLOCK)} ! matrixsink labels=l.txt", *words)


# Messages


def results(launch, line):
    lines = launch(f"-m {line} post-messages=true").stdout.splitlines()
    assert not any(line.startswith("2x") for line in lines)
    return [line for line in lines if "cudamatrix-result" in line]


def test_each_buffer_is_posted(launch):
    _, second = results(
        launch,
        "matrixtestsrc values=[[1],[2]] rate=2 num-buffers=2 ! cudamatadd b=0.5 ! matrixsink",
    )
    for field in [
        "timestamp=(guint64)1000000000",
        "dtype=(string)float32",
        "shape=(gint64)< 2, 1 >",
        "times=(gint64)< 1000000000, 1500000000 >",
        "values=(double)< 1.5, 2.5 >",
    ]:
        assert field in second


def test_a_message_has_names_and_labels_beside_a_file(launch_host, tmp_path):
    (tmp_path / "labels").write_text("a\nb\n")
    stream = source(tmp_path, np.array([[1, 7], [0, 8]])) + names(1, ["index", "count"])
    (message,) = results(launch_host, f"{stream} ! matrixsink labels=labels location=out.csv")
    assert "names-1=(string)< index, count >" in message
    assert "values=(gint64)< 1, 7, 0, 8 >" in message and "labels=(string)< b, a >" in message
    assert (tmp_path / "out.csv").read_text() == "b,7\na,8\n"
