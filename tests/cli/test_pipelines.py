"""The scripts of pipelines/, against NumPy.

Each runs on every back end with the data that it makes up, and on the CPU with a file of ours.
"""

import gzip
import json
import re
import select
import socket
import subprocess
import sys
import wave
from contextlib import contextmanager

import numpy as np
import pytest
import scipy.io
import scipy.io.wavfile
import scipy.signal
import scipy.sparse.linalg
from numpy.testing import assert_allclose, assert_array_equal

import support
from mels import mel_weights

PIPELINES = support.ROOT / "pipelines"
RECIPES = sorted(
    str(path.relative_to(PIPELINES).with_suffix(""))
    for path in [*PIPELINES.glob("*.sh"), *PIPELINES.glob("reference/*.sh")]
    if path.name != "demo.sh"
)
TIMEOUT = 120


class Kitchen:
    """Runs recipes in a folder and on a device, and reads what they leave."""

    def __init__(self, folder, device):
        self.folder, self.device = folder, device
        self.made = folder / "cookbook-data"
        # A GPU that other tests share may hold an operand up for seconds.
        self.excused = "(?!.*the stream has waited 5 s)" if device == "cuda" else ""

    @contextmanager
    def start(self, recipe, *arguments, **settings):
        # timeout ends the script's children too, also when it is itself terminated.
        command = ["timeout", str(TIMEOUT), PIPELINES / f"{recipe}.sh", *arguments]
        command += [f"{name}={value}" for name, value in settings.items()]
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        env = support.environment(self.device, PYTHON=sys.executable)
        with subprocess.Popen(command, cwd=self.folder, env=env, text=True, **pipes) as process:
            try:
                yield process
            finally:
                process.terminate()

    def run(self, recipe, *arguments, **settings):
        with self.start(recipe, *arguments, **settings) as process:
            out, err = process.communicate()
        return support.Launch(process.returncode, out, err)

    def __call__(self, recipe, *arguments, **settings):
        result = self.run(recipe, *arguments, **settings)
        assert result.returncode == 0, result.stderr
        assert not re.search("(?i)error|warning" + self.excused, result.stderr), result.stderr
        return result.stdout

    def fails(self, recipe, words, *arguments, **settings):
        result = self.run(recipe, *arguments, **settings)
        assert result.returncode not in (0, 124), result.stderr
        assert words in result.stderr and "Wrote" not in result.stderr

    def load(self, name, **options):
        path = self.folder / name
        return np.load(path) if path.suffix in (".npy", ".npz") else table(path, **options)


@pytest.fixture
def cook(tmp_path, device):
    return Kitchen(tmp_path, device)


@pytest.fixture
def cook_host(tmp_path):
    """In a folder of its own, with a space in its name."""
    folder = tmp_path / "my data"
    folder.mkdir()
    return Kitchen(folder, "cpu")


def table(source, **options):
    return np.loadtxt(source, delimiter=",", **options)


def blocks(array, rows):
    return np.split(array, range(rows, len(array), rows))


def read_line(pipe):
    assert select.select([pipe], [], [], TIMEOUT)[0]
    return pipe.readline()


# The reference jobs


def samples(text, title):
    return np.loadtxt(text.split(f"{title}:\n")[-1].splitlines()[:4], dtype=np.int64)


def check_times(text, device, size):
    """Both inputs and the result cross on a device with memory of its own."""
    rows = re.findall(r"^(\S+) +([\d.]+) us +([\d.]+) us +(\d+) +(\d+)$", text, re.MULTILINE)
    assert [row[0].split(":")[0] for row in rows] == ["cpu", device]
    for name, alone, with_copies, up, down in rows:
        assert 0 < float(alone) <= float(with_copies)
        assert (int(up), int(down)) == ((0, 0) if name == "cpu" else (8 * size**2, 4 * size**2))


def test_integer_product(cook):
    text = cook("reference/integer-product", gpu=cook.device, buffers=3)
    a = np.arange(1, 257, 85)[:, None].repeat(4, axis=1)
    assert_array_equal(samples(text, "A and B"), a)
    for device in "cpu", cook.device:
        assert_array_equal(samples(text, f"Result on {device}"), a * 32896)
    check_times(text, cook.device, 256)


def test_integer_sum(cook):
    text = cook("reference/integer-sum", gpu=cook.device, buffers=2)
    total = samples(text, "A") + samples(text, "B")
    assert total.max() >= 2**31
    for device in "cpu", cook.device:
        assert_array_equal(samples(text, f"Result on {device}"), total.astype(np.int32))
    check_times(text, cook.device, 2048)


def test_timing_says_that_there_is_no_gpu(cook_host):
    text = cook_host("reference/integer-product", gpu="cuda:99", size=10, buffers=2)
    assert re.search(r"^cpu .* us .*\nNo GPU: \S", text, re.MULTILINE)


def test_blas(cook):
    lines = [line for line in cook("reference/blas").splitlines() if "cudagemm" not in line]
    results = ["7,10,15,22,23,34", "13,18,17,24,21,30", "1,2,3,4,2,4,6,8"]
    assert lines == [result for result in results for _ in range(1 + 3)]


def test_fmmv(cook):
    assert cook("reference/fmmv").split() == ["7", "6", "19"]


# Calibration

GAIN = np.array([[1.02, 0.01, -0.03], [0.01, 0.98, 0.02], [-0.03, 0.02, 1.01]])
OFFSET = np.array([0.05, -0.02, 0.01])


def test_calibrate(cook):
    result = table(cook("calibrate").splitlines())
    assert_allclose(result, table(cook.made / "sensor.csv", skiprows=1) @ GAIN.T + OFFSET)


def test_calibrate_answers_each_line_as_it_comes(cook_host):
    with cook_host.start("calibrate", input="-") as process:
        for row in np.eye(3):
            print(*row, file=process.stdin, flush=True)
            assert_allclose(table([read_line(process.stdout)]), GAIN @ row + OFFSET)
        assert process.communicate()[0] == "" and process.returncode == 0


def test_calibrate_a_recording(cook_host, data):
    path, matrix = data / "sensor/imu_fusion.csv", np.arange(9.0).reshape(3, 3)
    np.save(cook_host.folder / "m.npy", matrix)
    cook_host("calibrate", input=path, columns="7-9", matrix="m.npy", output="out.npy")
    expected = table(path, skiprows=1)[:, 7:] @ matrix.T + OFFSET
    assert_allclose(cook_host.load("out.npy"), expected, atol=1e-10)


# EEG


def check_eeg(cook, raw, rows, spatial):
    level = np.vstack([block - block.mean(axis=0) for block in blocks(raw, rows)])
    expected = (level - level.mean(axis=1, keepdims=True)) @ spatial.T
    assert_allclose(cook.load("eeg.npy"), expected, atol=1e-7)
    picture = (cook.folder / "eeg.png").read_bytes()
    assert picture[1:4] == b"PNG" and np.frombuffer(picture[16:24], ">u4").tolist() == [800, 450]


def test_eeg(cook):
    cook("eeg")
    raw = table(cook.made / "eeg.csv", skiprows=1)[:, 1:]
    check_eeg(cook, raw, 250, np.load(cook.made / "sharpen.npy"))


def test_eeg_band_power(cook_host, data):
    cook_host("eeg", input=data / "sensor/eeg_openbci_v6.txt.gz", bands="theta=4-8,alpha=8-13")
    hz, _, density = scipy.signal.spectrogram(
        cook_host.load("eeg.npy"), 250, "hann", 250, 0, detrend=False, axis=0
    )
    wanted = [density[(low <= hz) & (hz < high)].sum(axis=0) for low, high in [(4, 8), (8, 13)]]
    assert_allclose(cook_host.load("power.npy"), np.transpose(wanted), rtol=1e-9)


def test_eeg_from_openbci(cook_host, data):
    path, spatial = data / "sensor/eeg_openbci_v6.txt.gz", np.arange(24.0).reshape(3, 8) % 5
    np.save(cook_host.folder / "f.npy", spatial)
    cook_host("eeg", input=path, rows=5000, filter="f.npy")
    check_eeg(cook_host, table(path, skiprows=5, usecols=range(1, 9)), 5000, spatial)


# The beamformer


def read_wav(path):
    with wave.open(str(path)) as file:
        assert (file.getframerate(), file.getsampwidth()) == (16000, 2)
        frames = np.frombuffer(file.readframes(file.getnframes()), "<i2")
        return frames.reshape(-1, file.getnchannels()) / 32768


def test_beamformer_turns_between_two_blocks(cook):
    cook("beamformer")
    sound, beam = read_wav(cook.made / "array.wav"), read_wav(cook.folder / "beam.wav")[:, 0]
    first, second = table(cook.made / "beams.csv")
    windows = np.lib.stride_tricks.sliding_window_view(sound, (32, 8)).reshape(-1, 256)
    turn = 32 * 512
    assert_allclose(beam, np.r_[windows[:turn] @ first, windows[turn:] @ second], atol=1 / 32768)

    for part, heard, other in (beam[:8000], 1200, 1800), (beam[-8000:], 1800, 1200):
        level = np.abs(np.fft.rfft(part)) / 4000
        assert level[heard // 2] == pytest.approx(0.3, rel=0.02) and level[other // 2] < 0.08


def test_beamformer_finds_a_speaker(cook_host, data):
    """From 30 degrees, each microphone hears the speech one sample before its neighbour."""
    speech = read_wav(data / "audio/cmu_arctic_us_aew_a0001.wav")[:, 0]
    sound = np.column_stack([np.roll(speech, 3 - mic) for mic in range(7)])
    with wave.open(str(cook_host.folder / "room.wav"), "wb") as file:
        file.setparams((7, 2, 16000, 0, "NONE", ""))
        file.writeframes((sound * 32768).astype("<i2").tobytes())

    spacing = 2 * 343 / 16000
    cook_host("beamformer", input="room.wav", spacing=spacing, angles="-60,30", blocks=40)
    error = read_wav(cook_host.folder / "beam.wav")[:, 0] - speech[16:-15]
    assert np.abs(error[: 40 * 512]).max() > 0.1 and np.abs(error[40 * 512 :]).max() < 1e-4


# Digits


def read_safetensors(path):
    content = path.read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    return {
        name: np.frombuffer(content[start:][slice(*at["data_offsets"])], "<f4").reshape(at["shape"])
        for name, at in json.loads(content[8:start]).items()
    }


def check_digits(cook, rows):
    net, labels = read_safetensors(cook.made / "digits.safetensors"), cook.load("labels.csv")
    hidden = np.maximum(rows[:, :64] @ net["fc1.weight"].T + net["fc1.bias"], 0)
    assert_array_equal(labels, (hidden @ net["fc2.weight"].T + net["fc2.bias"]).argmax(axis=1))
    assert np.mean(labels == rows[:, 64]) > 0.95


def test_digits(cook):
    cook("digits")
    check_digits(cook, table(cook.made / "digits.csv"))


def test_handwritten_digits(cook_host, data):
    cook_host("digits", input=data / "sensor/digits.csv.gz")
    check_digits(cook_host, table(data / "sensor/digits.csv.gz"))


# Detector frames


def profiles(frames, centre):
    rows, columns = np.indices(frames.shape[1:])
    ring = np.hypot(rows - centre[0], columns - centre[1]).astype(int)
    return np.column_stack([frames[:, ring == r].mean(axis=1) for r in range(ring.max() + 1)])


def test_detector(cook):
    cook("detector")
    frames = np.fromfile(cook.made / "frames.raw", "<u2").reshape(-1, 96, 128).astype(float)
    frames = (frames - np.load(cook.made / "dark.npy")) / np.load(cook.made / "flat.npy")
    assert_allclose(cook.load("profiles.npy"), profiles(frames, (47.5, 63.5)), rtol=1e-5)


def test_detector_goes_below_the_dark_level(cook_host):
    frames = np.random.default_rng(1).integers(256, size=(3, 5, 7), dtype=np.uint8)
    frames.tofile(cook_host.folder / "f.raw")
    cook_host("detector", input="f.raw", type="uint8", shape="5x7", dark=200, centre="1,2")
    assert_allclose(cook_host.load("profiles.npy"), profiles(frames - 200.0, (1, 2)), atol=1e-4)


# Covariance


def test_covariance(cook):
    cook("covariance")
    x = table(cook.made / "table.csv", skiprows=1)
    expected = [np.cov(x[:end].T, bias=True) for end in (1000, 2000, 2500)]
    assert_allclose(cook.load("covariance.npy"), expected, atol=1e-11)


def test_covariance_of_a_recording(cook_host, data):
    path = data / "sensor/imu_fusion.csv"
    cook_host("covariance", input=path, columns="1-9", when="final")
    expected = np.cov(table(path, skiprows=1)[:, 1:].T, bias=True)
    assert_allclose(cook_host.load("covariance.npy"), [expected], atol=1e-9)


# Solving


def check_mvdr(cook, path):
    sound, d = read_wav(path), np.load(cook.made / "steering.npy")
    x = scipy.signal.stft(sound.T, nperseg=512, padded=False)[2].swapaxes(0, 1)
    r = x @ x.conj().swapaxes(1, 2)
    r += 0.01 * np.trace(r, 0, 1, 2)[:, None, None] / 8 * np.eye(8)
    w = np.linalg.solve(r, d).conj().swapaxes(1, 2)
    expected = scipy.signal.istft((w / (w @ d) @ x)[:, 0])[1]
    beam = read_wav(cook.folder / "mvdr.wav")[:, 0]
    assert_allclose(beam, expected, atol=1.5 / 32768)
    return beam


def test_mvdr_keeps_the_sweep_and_drops_the_hiss(cook):
    cook("mvdr")
    beam, time = check_mvdr(cook, cook.made / "ring.wav"), np.arange(32000) / 16000
    assert np.std(beam - 0.1 * np.sin(2000 * time * (1 + 3 * time))) < 0.15 / 5


def test_mvdr_of_a_meeting(cook, data):
    cook("mvdr", input=data / "audio/ami_array_8ch.wav", angle=245)
    check_mvdr(cook, data / "audio/ami_array_8ch.wav")


def check_anomaly(cook, x, k):
    expected, end = [], 0
    for block in blocks(x, 500):
        end += len(block)
        weights = 0.5 ** (np.arange(end)[::-1] / 2000)
        values, vectors = np.linalg.eigh(np.cov(x[:end].T, aweights=weights, bias=True))
        components = (block - np.average(x[:end], 0, weights)) @ vectors
        expected += [
            *np.linalg.norm((components / np.sqrt(values + 1e-9 * values.mean()))[:, -k:], axis=1)
        ]
    assert_allclose(cook.load("scores.npy"), expected, 1e-7)


def test_anomaly(cook):
    cook("anomaly")
    check_anomaly(cook, table(cook.made / "table.csv", skiprows=1), 4)


def test_anomaly_of_a_recording(cook_host, data):
    path = data / "sensor/imu_fusion.csv"
    cook_host("anomaly", input=path, columns="1-9", k=5)
    check_anomaly(cook_host, table(path, skiprows=1)[:, 1:], 5)


def test_tomography(cook):
    cook("tomography")
    a, b = scipy.io.mmread(cook.made / "projector.mtx"), np.load(cook.made / "sinogram.npy")
    damping = np.sqrt(0.01 * (a.data**2).sum() / 48**2)
    expected = scipy.sparse.linalg.lsqr(a, b.ravel().astype(float), damping, 1e-5, 1e-5)[0]
    image = cook.load("slice.npy")
    assert_allclose(image, expected.reshape(48, 48), atol=0.05)
    # The disc, its dense spot and its hole.
    found = [image[y - 2 : y + 2, x - 2 : x + 2].mean() for y, x in [(36, 30), (18, 32), (29, 17)]]
    assert_allclose(found, [1, 2, 0], atol=0.1)
    assert (cook.folder / "slice.png").read_bytes().startswith(b"\x89PNG")


# Spectra


def check_spectrum(cook, pairs, bins, average):
    power = scipy.signal.spectrogram(
        pairs.astype(float).view(complex),
        window="hann",
        nperseg=bins,
        noverlap=bins // 2,
        detrend=False,
        return_onesided=False,
        scaling="spectrum",
    )[2]
    rows = [block.mean(axis=0) for block in blocks(np.fft.fftshift(power.T, axes=1), average)]
    assert_allclose(cook.load("spectrum.npy"), 10 * np.log10(rows), atol=0.01)


@pytest.mark.parametrize(("offset", "pitch"), [(250000, 1000), (-150000, 3000)])
def test_fm(cook, offset, pitch):
    cook("fm", offset=offset)
    rate, sound = scipy.io.wavfile.read(cook.folder / "fm.wav")
    assert (rate, len(sound)) == (48000, 4800)
    # Half of the full deviation, less what the de-emphasis takes.
    levels = np.abs(np.fft.rfft(sound[480:-480] / 32768)) / 1920
    level = 0.5 / np.hypot(1, 2 * np.pi * pitch * 75e-6)
    assert_allclose(levels, level * (np.fft.rfftfreq(3840, 1 / rate) == pitch), atol=1e-3)


def test_spectrum(cook):
    cook("spectrum")
    check_spectrum(cook, (np.fromfile(cook.made / "radio.cu8", np.uint8) - 127.5) / 128, 256, 64)
    assert set(cook.load("spectrum.npy").argmax(axis=1)) == {128 + 256 // 8}


@pytest.mark.parametrize(
    ("name", "dtype", "scale"), [("cs8", "i1", 128), ("cs16", "<i2", 32768), ("cf32", "<f4", 1)]
)
def test_spectrum_of_each_format(cook_host, name, dtype, scale):
    pairs = (np.random.default_rng(1).uniform(-0.9, 0.9, 1000) * scale).astype(dtype)
    pairs.tofile(cook_host.folder / "iq")
    cook_host("spectrum", input="iq", format=name, bins=32, average=8)
    check_spectrum(cook_host, pairs / scale, 32, 8)


def check_channels(cook, path, count, taps):
    """A channel is the signal tuned to its frequency, filtered, and decimated."""
    x = ((np.fromfile(path, np.uint8) - 127.5) / 128).view(complex)
    x, got = x[: len(x) // count * count], cook.load("channels.npy")
    lowpass = scipy.signal.firwin(count * taps, 1 / count)
    assert got.shape == (len(x) // count - taps + 1, count)
    for column in 0, 3, count // 2, count - 1:
        tuned = x * np.exp(-2j * np.pi * (column - count // 2) * np.arange(len(x)) / count)
        wanted = scipy.signal.fftconvolve(tuned, lowpass, "valid")[::count]
        assert_allclose(got[:, column], wanted, atol=1e-6)


def test_channeliser(cook):
    cook("channeliser")
    check_channels(cook, cook.made / "radio.cu8", 64, 8)
    level = np.abs(cook.load("channels.npy")).mean(axis=0)
    assert level[[32 + 64 // 8, 32 - 64 // 4]] == pytest.approx([0.5, 0.05], rel=0.02)


def test_channeliser_on_a_recording(cook_host, data):
    cook_host("channeliser", input=data / "radio/modes1.cu8", channels=25, taps=4)
    check_channels(cook_host, data / "radio/modes1.cu8", 25, 4)


def check_whisper(cook, path, weights):
    sound = np.pad(read_wav(path)[:, 0], 200, "reflect")
    frames = np.lib.stride_tricks.sliding_window_view(sound, 400)[::160][:-1]
    power = np.abs(np.fft.rfft(frames * scipy.signal.get_window("hann", 400))) ** 2
    log = np.log10(np.maximum(weights @ power.T, 1e-10))
    got = cook.load("mels.npy")
    assert (got.dtype, got.shape) == (np.float32, log.shape)
    assert_allclose(got, (np.maximum(log, log.max() - 8) + 4) / 4, atol=1e-4, rtol=0)


def test_whisper(cook):
    cook("whisper")
    check_whisper(cook, cook.made / "chirp.wav", mel_weights(80, 400, 16000).T)


@pytest.mark.parametrize("mels", [80, 128])
def test_whisper_on_speech(cook, data, mels):
    path = data / "audio/cmu_arctic_us_aew_a0001.wav"
    cook("whisper", input=path, mels=mels)
    check_whisper(cook, path, np.load(data / "weights/mel_filters.npz")[f"mel_{mels}"])


# Search


def check_search(cook, queries, collection):
    """Near ties may fall either way, so neighbours are judged by their scores."""
    q, c = (x / np.linalg.norm(x, axis=1, keepdims=True) for x in (queries, collection))
    cosine, found = q @ c.T, cook.load("neighbours.csv", dtype=int)
    best = -np.sort(-cosine)[:, :10]
    assert_allclose(np.take_along_axis(cosine, found, axis=1), best, atol=1e-5)
    assert_allclose(cook.load("scores.csv"), best, atol=1e-5)
    assert np.diff(np.sort(found)).all()


def test_search(cook):
    cook("search")
    vectors = np.load(cook.made / "vectors.npy")
    check_search(cook, vectors, vectors)


def test_search_digits(cook_host, data):
    pixels = table(data / "sensor/digits.csv.gz")[:, :64]
    np.savetxt(cook_host.folder / "q.csv", pixels[:300], delimiter=",")
    np.save(cook_host.folder / "c.npy", pixels[300:])
    cook_host("search", input="q.csv", collection="c.npy")
    check_search(cook_host, pixels[:300], pixels[300:])


# PageRank


def check_pagerank(cook, path):
    links = scipy.io.mmread(path).toarray().astype(float)
    links[links.sum(axis=1) == 0] = 1
    walk, n = (links / links.sum(axis=1, keepdims=True)).T, len(links)
    expected = np.linalg.solve(np.eye(n) - 0.85 * walk, np.full(n, 0.15 / n))
    assert_allclose(cook.load("ranks.csv"), expected, rtol=1e-6)


def test_pagerank(cook):
    cook("pagerank")
    check_pagerank(cook, cook.made / "graph.mtx")


def test_pagerank_of_the_karate_club(cook_host, data):
    path = data / "mtx/real/karate.mtx"
    (cook_host.folder / "g.mtx.gz").write_bytes(gzip.compress(path.read_bytes()))
    cook_host("pagerank", input="g.mtx.gz")
    check_pagerank(cook_host, path)
    assert cook_host.load("ranks.csv").argmax() == 33


# The residual block, and the same layers in two processes


def layers(cook, x):
    net = cook.load("cookbook-data/block.npz")
    return np.maximum(x.astype(float) @ net["w1"] + net["b1"], 0) @ net["w2"] + net["b2"]


def test_residual(cook):
    cook("residual")
    x = np.load(cook.made / "vectors.npy")
    assert_allclose(cook.load("residual.npy"), np.maximum(x + layers(cook, x), 0), atol=1e-4)


def test_split(cook):
    cook("split")
    x = np.load(cook.made / "vectors.npy")
    assert_allclose(cook.load("split.npy"), layers(cook, x), atol=1e-4)


def test_split_started_apart(cook_host):
    x = np.random.default_rng(1).normal(size=(1000, 64))
    np.save(cook_host.folder / "x.npy", x)
    with cook_host.start("split", role="receive") as receiver:
        port = read_line(receiver.stderr).split()[-1]
        cook_host("split", role="send", port=port, input="x.npy", weights="cookbook-data/block.npz")
        assert receiver.wait() == 0
    assert_allclose(cook_host.load("split.npy"), layers(cook_host, x), atol=1e-4)


def test_split_with_its_port_taken(cook_host):
    with socket.create_server(("127.0.0.1", 0)) as server:
        cook_host.fails("split", "Failed to bind", port=server.getsockname()[1])


# What goes wrong


@pytest.mark.parametrize("recipe", [name for name in RECIPES if "/" not in name])
def test_missing_input(cook_host, recipe):
    cook_host.fails(recipe, "absent.dat", input="absent.dat")
    assert {path.name for path in cook_host.folder.iterdir()} <= {"cookbook-data"}


@pytest.mark.parametrize(
    ("recipe", "argument", "words"),
    [
        ("search", "vectors.npy", "NAME=VALUE"),
        ("search", "lib=x", "NAME=VALUE"),
        ("search", "k=601", "k=601"),
        ("spectrum", "format=wav", "cu8"),
        ("beamformer", "input=/dev/null", "ERROR"),
        ("beamformer", "spacing=0.5", "needs taps="),
        ("detector", "shape=100x100", "cannot add"),
        ("split", "output=.", "plain file"),
        ("split", "role=send", "port"),
        ("split", "output=absent/out.npy", "absent/"),
        ("reference/integer-sum", "size=3", "size=3"),
    ],
)
def test_bad_setting(cook_host, recipe, argument, words):
    cook_host.fails(recipe, words, argument)


def test_split_with_input_that_does_not_fit(cook_host):
    np.save(cook_host.folder / "x.npy", np.ones((3, 5)))
    np.save(cook_host.folder / "split.npy", [7])
    cook_host.fails("split", "5 columns", input="x.npy")
    assert cook_host.load("split.npy").tolist() == [7]


def test_every_recipe_has_help_and_is_in_the_cookbook(cook_host):
    cookbook = (support.ROOT / "docs/cookbook.md").read_text()
    for recipe in RECIPES:
        assert f"pipelines/{recipe}.sh" in cookbook
        assert re.search(r"^[a-z]+=", cook_host(recipe, "--help"), re.MULTILINE)
    assert not any(cook_host.folder.iterdir())
