"""A short soak. Other tests share a GPU's memory, so tests/soak/run is for that."""

import subprocess

import support


def test_soak():
    done = subprocess.run(
        [support.ROOT / "tests/soak/run", "100000"],
        env=support.environment("late"),
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert [line.split()[0] for line in done.stdout.splitlines()[2:]] == ["1000", "10000", "100000"]
