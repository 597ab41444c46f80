"""Runs dlpack_cases.py for each array library.

Each gets a process of its own, since this one may hold the benchmarks' copy of the library.
"""

import importlib.util
import subprocess
import sys
from pathlib import Path

import pytest

import support


@pytest.mark.parametrize("library", ["numpy", "torch", "cupy"])
def test_dlpack(library):
    if library != "numpy":
        if "cuda" not in support.DEVICES:
            pytest.skip("cuda is not among CUDAMAT_DEVICES")
        support.need("cuda")
        if not importlib.util.find_spec(library):
            pytest.skip(f"{library} is not installed")

    cases = Path(__file__).with_name("dlpack_cases.py")
    done = subprocess.run(
        [sys.executable, "-m", "pytest", cases, "-k", library],
        env=support.environment(),
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stdout + done.stderr
