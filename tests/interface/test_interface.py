"""The built plugin against the record of its interface and against docs/elements.md."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
import warnings

import pytest

import support

pytestmark = pytest.mark.xdist_group("interface")


@pytest.fixture(scope="module")
def found():
    # The typelib shows that the build and PyGObject use the same GStreamer.
    if not (support.BUILD / "plugin/GstCudamat-1.0.typelib").exists():
        pytest.skip("built without introspection")
    if not importlib.util.find_spec("gi"):
        pytest.skip("PyGObject is not installed")
    command = [sys.executable, support.ROOT / "tests/interface/record.py", support.BUILD, "--json"]
    return json.loads(subprocess.check_output(command, env=support.environment()))


def test_nothing_is_removed_or_changed(found):
    built, recorded = set(found["built"]), set(found["recorded"])
    if added := sorted(built - recorded):
        warnings.warn(f"run ./dev docs to record {added}", stacklevel=1)
    assert recorded
    assert sorted(recorded - built) == []


def test_the_library_exports_what_its_headers_declare(found):
    symbols, functions = (
        {line.split()[1] for line in found["built"] if line.startswith(kind)}
        for kind in ("symbol ", "function ")
    )
    assert symbols == functions and "gpu_fmmv_" in symbols


def test_the_reference_is_current(found):
    assert (support.ROOT / "docs/elements.md").read_text() == found["page"], "run ./dev docs"


def test_every_property_is_explained(found):
    assert found["blurbs"]
    assert [name for name, blurb in found["blurbs"].items() if len(blurb.split()) < 3] == []


def test_the_registry_follows_the_library(tmp_path):
    """The plugin file stays the same when an element is added."""
    library = tmp_path / "libgstcudamatrix-1.0.so.0"
    shutil.copy(support.BUILD / library.name, library)
    (tmp_path / "plugin").mkdir()
    shutil.copy(support.BUILD / "plugin/libgstcudamatrix.so", tmp_path / "plugin")
    registry = tmp_path / "registry.bin"
    env = support.environment(
        GST_PLUGIN_PATH=str(tmp_path / "plugin"),
        GST_PLUGIN_SYSTEM_PATH="",
        GST_REGISTRY=str(registry),
        LD_LIBRARY_PATH=f"{tmp_path}:{os.environ['LD_LIBRARY_PATH']}",
    )

    def scan():
        subprocess.run(["gst-inspect-1.0", "cudagemm"], env=env, check=True, capture_output=True)
        return registry.read_bytes()

    before = scan()
    assert scan() == before
    os.utime(library, (1, 1))
    assert scan() != before
