"""The pictures that matrixscope draws."""

import struct

import numpy as np
import pytest

from rawsource import source

WIDTH, HEIGHT = 320, 240
PLOT = np.s_[8:232, 8:259]
BAR = np.s_[8:232, 269]
LABELS = np.s_[:, 278:]
DARKEST, LIGHTEST = 20, 240


@pytest.fixture
def draw(launch_host, tmp_path):
    """The RGB of the last frame for the blocks."""

    def run(*blocks, options="", form="RGBA"):
        launch_host(
            f"{source(tmp_path, *blocks)} ! matrixscope {options}"
            f" ! video/x-raw,format={form},width={WIDTH},height={HEIGHT} ! filesink location=out"
        )
        frames = np.fromfile(tmp_path / "out", "uint8").reshape(len(blocks), HEIGHT, WIDTH, 4)
        assert (frames[..., 3] == 255).all()
        return frames[-1, ..., :3]

    return run


def grey(rgb):
    return rgb @ [0.2126, 0.7152, 0.0722]


def corners(picture):
    """The rank by lightness of the plot's four corners."""
    return grey(picture[PLOT])[[0, 0, -1, -1], [0, -1, 0, -1]].argsort().argsort().tolist()


def test_orientations(draw):
    matrix = np.array([[0, 1], [2, 3]], "int16")
    assert corners(draw(matrix)) == [0, 1, 2, 3]
    assert corners(draw(matrix, options="style=waterfall")) == [1, 3, 0, 2]


def test_lightness_rises_evenly_along_the_bar(draw):
    srgb = draw(np.eye(2))[BAR][::-1] / 255
    linear = np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)
    lightness = np.cbrt(grey(linear))
    assert (np.diff(lightness[::3]) > 0).all()
    assert np.allclose(lightness, np.linspace(lightness[0], lightness[-1], len(srgb)), atol=0.04)


def test_the_range_is_written_and_can_be_set(draw):
    values = np.array([[0.0, 5.0, 10.0]])
    plain, tenfold = draw(values), draw(10 * values)
    assert np.array_equal(plain[PLOT], tenfold[PLOT])
    assert not np.array_equal(plain[LABELS], tenfold[LABELS])
    assert np.array_equal(draw(np.array([[-3.0, 5.0, 99.0]]), options="min=0 max=10"), plain)


def test_nan_and_inf_stay_out_of_the_range(draw):
    plain = draw(np.array([[0.0, 1.0, 0.0, 1.0]]))
    assert np.array_equal(draw(np.array([[0, 1, -np.inf, np.inf]])), plain)
    holed = draw(np.array([[0, 1, 0, np.nan]]))
    assert np.array_equal(holed[LABELS], plain[LABELS]) and (holed[PLOT][:, -1] == 128).all()


@pytest.mark.parametrize("style", ["heatmap", "waterfall"])
def test_shrinking_keeps_a_peak_and_a_trough(draw, style):
    values = np.random.default_rng(0).uniform(-1, 1, (1500, 1100)).astype("float32")
    values[1499, 1099], values[700, 3] = 10, -10
    plot = grey(draw(values, options=f"style={style}")[PLOT])
    assert (plot > LIGHTEST).sum() == 1 and (plot < DARKEST).sum() == 1


def test_a_waterfall_scrolls(draw):
    rows = np.random.default_rng(0).normal(size=(400, 6))
    scrolled = draw(*rows.reshape(8, 50, 6), options="style=waterfall")
    assert np.array_equal(
        scrolled, draw(rows[-scrolled[PLOT].shape[1] :], options="style=waterfall")
    )


def test_other_kinds_of_tensor(draw):
    matrix = np.arange(120.0).reshape(6, 20)
    plain = draw(matrix)
    assert np.array_equal(draw(matrix * 1j), plain)
    assert np.array_equal(draw(matrix.reshape(2, 3, 20)), plain)
    assert np.array_equal(draw(matrix.reshape(6, 20, 1)), plain)
    assert np.array_equal(draw(matrix[0]), draw(matrix[:1]))
    assert np.array_equal(draw(matrix, form="BGRx")[..., ::-1], plain)


@pytest.mark.parametrize("between", ["", "videoconvert ! video/x-raw,format=GRAY8 !"])
def test_no_size_is_needed(launch_host, tmp_path, between):
    launch_host(
        f"{source(tmp_path, np.eye(3))} ! matrixscope ! {between} pngenc ! filesink location=o"
    )
    assert struct.unpack(">II", (tmp_path / "o").read_bytes()[16:24]) == (800, 450)


def test_bad_input(launch_host, tmp_path):
    good = source(tmp_path, np.eye(3))
    launch_host.fails(f"{good} ! matrixscope min=2 max=1 ! fakesink async=false", "min", "max")
    launch_host.fails(
        f"{good.replace('=72', '=40')} ! matrixscope ! fakesink async=false", "40", "72"
    )
    launch_host.fails("filesrc location=in ! matrixscope ! fakesink async=false", "no caps")
