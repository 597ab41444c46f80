"""The built plugin against the record of its interface and against docs/elements.md."""

import os
import shutil
import subprocess
import warnings

import pytest

import support

pytestmark = pytest.mark.xdist_group("interface")


@pytest.fixture(scope="module")
def record():
    # The typelib shows that the build and PyGObject use the same GStreamer.
    if not (support.BUILD / "plugin/GstCudamat-1.0.typelib").exists():
        pytest.skip("built without introspection")
    pytest.importorskip("gi")
    import record

    return record


@pytest.fixture(scope="module")
def elements(record):
    return list(record.describe_elements())


@pytest.fixture(scope="module")
def built(record, elements):
    return record.interface(elements, support.BUILD)


def test_nothing_is_removed_or_changed(record, built):
    if added := sorted(built - record.recorded()):
        warnings.warn(f"run ./dev docs to record {added}", stacklevel=1)
    assert record.recorded()
    assert sorted(record.recorded() - built) == []


def test_the_library_exports_what_its_headers_declare(built):
    symbols, functions = (
        {line.split()[1] for line in built if line.startswith(kind)}
        for kind in ("symbol ", "function ")
    )
    assert symbols == functions and "gpu_fmmv_" in symbols


def test_the_reference_is_current(record, elements):
    assert record.PAGE.read_text() == record.page(elements), "run ./dev docs"


def test_every_property_is_explained(elements):
    properties = [(e.name, p) for e in elements for p in e.properties]
    assert properties
    assert [(name, p.name) for name, p in properties if len(p.blurb.split()) < 3] == []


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
