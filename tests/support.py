"""What the Python tests share: the build, the devices and gst-launch."""

import functools
import os
import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("CUDAMAT_BUILD", ROOT / "build")).resolve()
CHECK = BUILD / "tests/check/check"
DEVICES = os.environ.get("CUDAMAT_DEVICES", "cpu,late,cuda").split(",")

# The check program holds its own copy of the library, so it is told where the module is.
MODULE = os.environ.get("GST_CUDAMAT_MODULE", BUILD / "kernels/cuda/libgstcudamatrix-cuda.so")
CHECK_ENV = {"GST_CUDAMAT_MODULE": str(MODULE)}

# What a source adds after any element's error.
FLOW_ERROR = "Internal data stream error."


def environment(device="cpu", **more):
    """The environment of a program under test, whose BLAS is not held to pytest's one thread."""
    inherited = {name: text for name, text in os.environ.items() if name != "OPENBLAS_NUM_THREADS"}
    return {**inherited, "GST_CUDAMAT_DEVICE": device, "G_DEBUG": "fatal-criticals", **more}


@functools.cache
def probe_gpu():
    """Whether there is a GPU, and its name or the reason that there is none."""
    probe = subprocess.run(
        [CHECK, "--probe"], env=environment("cuda", **CHECK_ENV), capture_output=True, text=True
    )
    assert "pretend" not in probe.stdout, probe.stdout
    return probe.returncode == 0, probe.stdout.strip()


def why_missing(device):
    """The reason that a device cannot be used here, or None."""
    if device != "cuda":
        return None
    found, text = probe_gpu()
    return None if found else text


def is_turing():
    """Whether the GPU is, or pretends to be, of the generation of the T4."""
    names = r"\b(T\d+|RTX 20\d0|GTX 16\d0|(Quadro|TITAN) RTX)\b"
    return re.search(names, probe_gpu()[1], re.IGNORECASE) is not None


def need(device):
    if reason := why_missing(device):
        pytest.skip(f"no GPU: {reason}")


def need_elements(*names):
    for name in names:
        if subprocess.run(["gst-inspect-1.0", "--exists", name]).returncode:
            pytest.skip(f"{name} is missing")


@dataclass
class Launch:
    """A finished run of gst-launch-1.0."""

    returncode: int
    stdout: str
    stderr: str

    @property
    def errors(self):
        found = re.findall(r"^ERROR: from element \S+: (.*)$", self.stderr, re.MULTILINE)
        return [text for text in found if text != FLOW_ERROR]

    @property
    def warnings(self):
        return re.findall(r"^WARNING: from element \S+: (.*)$", self.stdout, re.MULTILINE)

    @property
    def stats(self):
        """Each element's counters by its name, from a run with -m."""
        found = re.findall(r'element "([^"]+)" \(element\): cudamatrix-stats, (.*);', self.stdout)
        return {
            name: {key: int(n) for key, n in re.findall(r"([\w-]+)=\(guint64\)(\d+)", fields)}
            for name, fields in found
        }


class Launcher:
    """Runs launch lines, split as a shell would, in a folder and on a device."""

    def __init__(self, folder, device):
        self.folder = folder
        self.device = device

    def run(self, line, stdin=b"", timeout=120, **env):
        done = subprocess.run(
            ["gst-launch-1.0", *shlex.split(line)],
            cwd=self.folder,
            env=environment(self.device, **env),
            input=stdin,
            capture_output=True,
            timeout=timeout,
        )
        out, err = (text.decode(errors="replace") for text in (done.stdout, done.stderr))
        return Launch(done.returncode, out, err)

    def __call__(self, line, **options):
        """Runs a line that must succeed."""
        result = self.run(line, **options)
        assert result.returncode == 0 and not result.errors, result.stderr
        return result

    def fails(self, line, *words, **options):
        """Runs a line that must end in one error, which has all the words."""
        result = self.run(line, **options)
        assert result.returncode > 0, (result.returncode, result.stdout, result.stderr)
        assert len(result.errors) == 1, result.stderr
        for word in words:
            assert word in result.errors[0]
        return result


class Branches:
    """Independent branches of one launch line, since a GPU is slow to open."""

    def __init__(self, launch):
        self.launch = launch
        self.files = 0
        self.branches = []
        self.checks = []

    def save(self, array):
        self.files += 1
        np.save(self.launch.folder / f"in{self.files}.npy", array)
        return f"in{self.files}.npy"
