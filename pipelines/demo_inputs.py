"""Writes what demo.sh reads into a folder: dft.npy, mel.npy and sound.wav."""

import sys
import wave
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

RATE = 16000
WINDOW = 1024
BANDS = 192
SECONDS = 7


def dft_matrix(size: int) -> NDArray[np.complex128]:
    """[size, size // 2 + 1]: a Hann window, and then the DFT of a real signal."""
    hann = np.sin(np.pi * np.arange(size) / size) ** 2
    return np.fft.rfft(np.diag(hann))


def mel_matrix(bands: int, size: int) -> Floats:
    """[bands, size // 2 + 1]: triangles of unit area, evenly spaced on Slaney's mel scale."""
    # The scale is linear up to 1 kHz, which is 15 mels, and logarithmic from there.
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2 / 1000) / step, bands + 2)
    edges = np.where(mels < 15, 1000 * mels / 15, 1000 * np.exp(step * (mels - 15)))
    bins = np.fft.rfftfreq(size, 1 / RATE)
    corners = np.lib.stride_tricks.sliding_window_view(edges, 3)
    return np.array([np.interp(bins, c, [0, 2 / (c[2] - c[0]), 0]) for c in corners])


def voice(pitch: Floats, level: Floats, harmonics: int) -> Floats:
    """A tone with a pitch in Hz for each sample. Its harmonics fade out before they alias."""
    phase = 2 * np.pi * np.cumsum(pitch) / RATE
    total = np.zeros_like(phase)
    for n in range(1, harmonics + 1):
        total += np.sin(n * phase) * np.clip((RATE / 2 - n * pitch) / 1500, 0, 1) ** 2 / n**1.8
    return total * level


def sound() -> Floats:
    """Plucked notes that climb, and a sung note that swells and slides up an octave."""
    t = np.arange(SECONDS * RATE) / RATE
    total = np.random.default_rng(0).normal(0, 3e-4, t.size)

    for i, semitones in enumerate([0, 4, 7, 12, 16, 19]):
        age = np.maximum(t - 0.2 - 0.38 * i, 0)
        pluck = (1 - np.exp(-150 * age)) * np.exp(-7 * age)
        total += voice(np.full(t.size, 262 * 2 ** (semitones / 12)), 0.3 * pluck, 14)

    sung = np.clip((t - 2.7) / 4.1, 0, 1)
    glide = 240 * 2 ** (0.5 + 0.5 * np.tanh(9 * (sung - 0.35)))
    vibrato = 1 + 0.045 * sung * np.sin(2 * np.pi * 4 * t)
    total += voice(glide * vibrato, 0.4 * np.sin(np.pi * sung) ** 2, 30)
    return total


def main(folder: Path) -> None:
    np.save(folder / "dft.npy", dft_matrix(WINDOW).astype(np.complex64))
    np.save(folder / "mel.npy", mel_matrix(BANDS, WINDOW).astype(np.float32))
    with wave.open(str(folder / "sound.wav"), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(np.rint(sound() * 32767).astype(np.int16).tobytes())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
