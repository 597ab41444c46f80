"""Every public data file reads as NumPy or SciPy reads it, or is refused for a reason."""

import gzip
import io
import json
import re
import shlex

import numpy as np
import pytest
import scipy.io
import scipy.sparse

REFUSED = {
    "west0067_noheader.mtx": "banner is missing",
    "matrix_fp32.mtx": 'line 7: "-inf" stands where the banner promises an integer',
    "over64bit_integer_dense_example.mtx": "fits in int64",
    "over64bit_integer_sparse_example.mtx": "fits in int64",
    "structured.npy": "structured array",
    "coo-long.npz": "the limit for a side is 2147483647",
}
DENSE_LIMIT = 1 << 18


def read_all(launch, jobs):
    """Reads each (path, properties) in one pipeline."""
    launch(
        " ".join(
            f"filesrc location={shlex.quote(str(path))} ! matrixparse {properties} "
            f"! matrixsink location={i}.npy"
            for i, (path, properties) in enumerate(jobs)
        )
    )
    return [np.load(launch.folder / f"{i}.npy") for i in range(len(jobs))]


def compare(launch, cases):
    """Each case is a path, properties and the array to expect."""
    assert cases
    results = read_all(launch, [case[:2] for case in cases])
    for (path, properties, expected), result in zip(cases, results, strict=True):
        where = f"{path} {properties}"
        assert result.dtype.name == expected.dtype.name, where
        assert result.shape == expected.shape, where
        np.testing.assert_array_equal(result, expected, where)


def accepted(data, pattern):
    return [path for path in sorted(data.rglob(pattern)) if path.name not in REFUSED]


def is_sparse(path):
    return "format" in np.load(path).files


def mmread(path):
    """SciPy's matrix, in the type that its newer versions give."""
    if path.suffix == ".mtx":
        # Those refuse a comment among the entries.
        path = io.BytesIO(re.sub(rb"\n%.*", b"", path.read_bytes()))
    matrix = scipy.io.mmread(path)
    return matrix.astype(np.int64) if matrix.dtype.kind == "i" else matrix


def test_npy(launch_host, data):
    files = accepted(data, "*.npy")
    compare(launch_host, [(p, rows, np.load(p)) for p in files for rows in ("", "rows=2")])


def test_dense_npz(launch_host, data):
    files = [path for path in accepted(data, "*.npz") if not is_sparse(path)]
    compare(launch_host, [(p, f"key={k}", a) for p in files for k, a in np.load(p).items()])


def test_sparse_npz(launch_host, data):
    files = filter(is_sparse, accepted(data, "*.npz"))
    compare(launch_host, [(p, "", scipy.sparse.load_npz(p).toarray()) for p in files])


def test_safetensors(launch_host, data):
    path = data / "weights/silero_vad_16k.safetensors"
    raw = path.read_bytes()
    start = 8 + int.from_bytes(raw[:8], "little")
    cases = []
    for name, tensor in json.loads(raw[8:start]).items():
        first, last = (start + offset for offset in tensor["data_offsets"])
        expected = np.frombuffer(raw[first:last], np.float32).reshape(tensor["shape"])
        cases.append((path, f"key={name}", expected))
    compare(launch_host, cases)


def test_small_matrix_market(launch_host, data):
    files = [p for p in accepted(data, "*.mtx*") if np.prod(scipy.io.mminfo(p)[:2]) < DENSE_LIMIT]
    matrices = map(mmread, files)
    dense = [m.toarray() if scipy.sparse.issparse(m) else m for m in matrices]
    compare(launch_host, [(path, "", m) for path, m in zip(files, dense, strict=True)])


def test_large_matrix_market(launch_host, data):
    files = [p for p in accepted(data, "*.mtx*") if np.prod(scipy.io.mminfo(p)[:2]) >= DENSE_LIMIT]
    launch_host(
        " ".join(
            f"filesrc location={shlex.quote(str(path))} ! matrixparse "
            f"! other/tensors,sparse=csr ! filesink location={i}.csr"
            for i, path in enumerate(files)
        )
    )
    assert files
    for i, path in enumerate(files):
        m = mmread(path).tocsr()
        m.sum_duplicates()
        raw = (launch_host.folder / f"{i}.csr").read_bytes()
        indices = m.indptr.astype(np.int64).tobytes() + m.indices.astype(np.int32).tobytes()
        assert raw[: len(indices)] == indices, path
        np.testing.assert_array_equal(np.frombuffer(raw[len(indices) :], m.dtype), m.data, path)


def test_tables(launch_host, data):
    imu, digits, eeg = (
        data / "sensor" / name
        for name in ("imu_fusion.csv", "digits.csv.gz", "eeg_openbci_v6.txt.gz")
    )
    motion = np.loadtxt(imu, delimiter=",", skiprows=1)
    with gzip.open(eeg, "rt") as text:
        waves = np.loadtxt(text, delimiter=",", skiprows=5, usecols=range(24))
    compare(
        launch_host,
        [
            (imu, "", motion),
            (imu, "columns=1-9 rows=100 dtype=float32", motion[:, 1:].astype(np.float32)),
            (imu, "'columns=Accelerometer Z (g),Time (s)'", motion[:, [6, 0]]),
            (digits, "", np.loadtxt(digits, delimiter=",")),
            (eeg, "columns=0-23", waves),
        ],
    )
    launch_host.fails(
        f"filesrc location={shlex.quote(str(eeg))} ! matrixparse ! fakesink",
        'line 6, column "Timestamp (Formatted)": "12:00:53.329" is not a number; set columns',
    )


@pytest.mark.parametrize("name", REFUSED)
def test_refused(launch_host, data, name):
    (path,) = data.rglob(name)
    line = f"filesrc location={shlex.quote(str(path))} ! matrixparse ! fakesink"
    launch_host.fails(line, name, REFUSED[name])
