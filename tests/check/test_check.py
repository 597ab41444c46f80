"""Reports each gst-check test on each of its devices. A suite runs once a device."""

import functools
import re
import subprocess

import pytest

import support


def cases():
    listing = subprocess.check_output([support.CHECK, "--list"], text=True)
    for suite, devices, test in map(str.split, listing.splitlines()):
        for device in devices.split(","):
            if device in support.DEVICES:
                group = pytest.mark.xdist_group(f"{suite}-{device}")
                yield pytest.param(suite, test, device, marks=group)


@functools.cache
def run_suite(suite, device):
    """The tests that passed, and all that was printed."""
    done = subprocess.run(
        ["timeout", "--kill-after=5", "300", support.CHECK, suite],
        env=support.environment(
            device, CK_VERBOSITY="normal", CK_TAP_LOG_FILE_NAME="-", **support.CHECK_ENV
        ),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    passed = set(re.findall(r"^ok \d+ - [^:]+:general:(\w+):", done.stdout, re.MULTILINE))
    if done.returncode and "\nnot ok" not in done.stdout:
        passed.clear()  # A crash, a hang, or a sanitizer's report at exit.
    return passed, f"{done.stdout[-6000:]}\nexit status {done.returncode}"


@pytest.mark.parametrize(("suite", "test", "on"), list(cases()))
def test_check(suite, test, on):
    support.need(on)
    passed, output = run_suite(suite, on)
    if test not in passed:
        own = re.findall(rf"^not ok .*:{test}:.*$", output, re.MULTILINE)
        pytest.fail("\n".join(own) or output, pytrace=False)
