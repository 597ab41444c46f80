"""The demo draws its picture, and its chain of operators computes a log-mel spectrogram."""

import runpy
import struct
import subprocess
import sys

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy.io import wavfile
from scipy.signal import get_window

import support

INPUTS = runpy.run_path(str(support.ROOT / "pipelines/demo_inputs.py"))
SPEECH = "audio/cmu_arctic_us_aew_a0001.wav"
FILTERS = "weights/mel_filters.npz"


def demo(folder, *arguments, device="cpu"):
    return subprocess.run(
        [support.ROOT / "pipelines/demo.sh", *arguments],
        cwd=folder,
        env=support.environment(device, PYTHON=sys.executable),
        capture_output=True,
        text=True,
        timeout=120,
    )


def test_draws_its_own_sound(tmp_path, device):
    done = demo(tmp_path, device=device)
    assert done.returncode == 0, done.stderr
    assert f"Computed on {device}" in done.stdout
    picture = (tmp_path / "spectrogram.png").read_bytes()
    assert struct.unpack(">II", picture[16:24]) == (800, 450)
    assert picture.count(b"IEND") == 1
    assert len(picture) > 50_000  # A blank one packs into far less.
    assert [path.name for path in tmp_path.iterdir()] == ["spectrogram.png"]


def test_draws_a_short_stereo_file(tmp_path):
    noise = np.random.default_rng(0).integers(-999, 999, (500, 2), np.int16)
    wavfile.write(tmp_path / "my sound!.wav", 44100, noise)
    done = demo(tmp_path, "my sound!.wav", "my picture.png")
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "my picture.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(("name", "words"), [("missing.wav", "cannot read"), ("text", "ERROR")])
def test_bad_file_keeps_the_old_picture(tmp_path, name, words):
    (tmp_path / "text").write_bytes(b"\x01 This is no sound.\n" * 99)
    (tmp_path / "spectrogram.png").write_text("old")
    done = demo(tmp_path, name)
    assert done.returncode > 0 and words in done.stderr
    assert (tmp_path / "spectrogram.png").read_text() == "old"


def test_mel_filters_are_whispers(data):
    wanted = np.load(data / FILTERS)["mel_80"]
    np.testing.assert_allclose(INPUTS["mel_matrix"](80, 400), wanted, atol=1e-8)


def test_speech_matches_a_float64_fft(launch, data):
    np.save(launch.folder / "dft.npy", INPUTS["dft_matrix"](400))
    launch(
        f"filesrc location='{data / SPEECH}' ! wavparse "
        "! matrixconvert window=400 hop=160 windows=64 ! cudagemm b=dft.npy activation=power "
        f"! cudaspmv matrix='{data / FILTERS}#mel_80' ! cudamatadd b=1e-10 activation=log10 "
        "! matrixsink location=out.npy"
    )
    frames = sliding_window_view(wavfile.read(data / SPEECH)[1] / 2**15, 400)[::160]
    power = np.abs(np.fft.rfft(frames * get_window("hann", 400))) ** 2
    wanted = np.log10(power @ np.load(data / FILTERS)["mel_80"].T + 1e-10)
    got = np.load(launch.folder / "out.npy")
    assert (got.dtype, got.shape) == (np.float32, wanted.shape)
    error = np.linalg.norm(got - wanted) / np.linalg.norm(wanted)
    assert error < 1e-4
