"""Fixtures for all the tests, and the closing count."""

import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

import support  # noqa: E402


@pytest.fixture(params=support.DEVICES)
def device(request):
    """Each back end in turn."""
    support.need(request.param)
    return request.param


@pytest.fixture
def launch(tmp_path, device):
    """gst-launch-1.0 in tmp_path, on each back end."""
    return support.Launcher(tmp_path, device)


@pytest.fixture
def launch_host(tmp_path):
    """gst-launch-1.0 in tmp_path, for lines that no back end matters to."""
    return support.Launcher(tmp_path, "cpu")


@pytest.fixture
def data():
    """The folder of public data files."""
    if not os.environ.get("CUDAMAT_DATA"):
        pytest.skip("CUDAMAT_DATA is not set")
    return Path(os.environ["CUDAMAT_DATA"]).resolve()


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter and not hasattr(config, "workerinput"):
        passed, failed, errors, skipped = (
            len(reporter.stats.get(key, [])) for key in ("passed", "failed", "error", "skipped")
        )
        print(f"{passed} passed, {failed + errors} failed, {skipped} skipped")
