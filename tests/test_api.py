import pickle
from io import BytesIO, StringIO

import numpy as np
import pytest
from PIL import Image
from samples import PHOTO, encoded, noise, photo

import quantize as package
from quantize import Palette, QuantizeError, extract_palette, quantize, read_image, remap


def test_every_kind_of_source_gives_the_same_result():
    data = PHOTO.read_bytes()
    expected = quantize(PHOTO, 8).indices
    with PHOTO.open("rb") as file:
        sources = [str(PHOTO), data, bytearray(data), BytesIO(data), file, Image.open(PHOTO)]
        sources += [photo(), photo() / 255, photo().astype(">u2") * 257, photo()[::-1].copy()[::-1]]
        for source in sources:
            np.testing.assert_array_equal(quantize(source, np.int64(8)).indices, expected)


def test_gray_arrays():
    gray = noise(9, 7)
    for source in gray, gray[..., None], np.dstack([gray, np.full_like(gray, 255)]):
        np.testing.assert_array_equal(read_image(source), np.dstack([gray] * 3))
    assert quantize(gray > 99).palette.hex() == ["#000000", "#ffffff"]


@pytest.mark.parametrize(
    ("source", "kind", "message"),
    [
        (noise(5, 5, 3).astype(float), ValueError, "divide by 255"),
        (noise(3, 9, 9), ValueError, "moveaxis"),
        (noise(2, 9, 9, 3), ValueError, "one picture at a time"),
        (noise(0, 9, 3), ValueError, "empty"),
        (np.full((2, 2), np.nan), ValueError, "NaN"),
        (noise(5, 5, 3).astype(int), TypeError, "pass uint8"),
        (None, TypeError, "a path, bytes"),
        (StringIO("text"), TypeError, "'rb'"),
        ("no-such-file.png", FileNotFoundError, "no-such-file.png"),
        (b"", ValueError, "empty"),
        (b"words, not pixels", OSError, "not a picture"),
        (Image.new("RGB", (0, 0)), ValueError, "empty"),
    ],
)
def test_bad_sources_are_explained(source, kind, message):
    with pytest.raises(kind, match=message) as caught:
        quantize(source)
    assert isinstance(caught.value, QuantizeError)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


@pytest.mark.parametrize(
    "option",
    [
        {"k": 0},
        {"k": 4097},
        {"k": 2.5},
        {"k": True},
        {"space": "hsv"},
        {"method": "x"},
        {"init": 3},
        {"effort": 11},
        {"seed": -1},
        {"threads": 0},
        {"protect": "no"},
        {"background": "#0008"},
        {"background": 7},
        {"transparent_color": (0, 0, 256)},
    ],
)
def test_bad_options_are_named(option):
    with pytest.raises(QuantizeError, match=f"^{next(iter(option))} must"):
        quantize(photo(), **option)


@pytest.mark.parametrize(
    "palette", [[], "#ffg", ["nope"], [[1, 2]], [[0, 0, 256]], np.ones((2, 3)), 7, ["#0008"]]
)
def test_bad_palettes_are_refused(palette):
    with pytest.raises(QuantizeError):
        remap(photo(), palette)


@pytest.mark.parametrize(("k", "channels"), [(5, 3), (5, 4), (300, 3), (300, 4)])
def test_a_result_in_all_its_forms(k, channels):
    result = quantize(noise(30, 41, channels), k)
    expected = result.palette.colors[result.indices]
    mode = "RGBA"[:channels]
    np.testing.assert_array_equal(result.to_array(), expected)
    np.testing.assert_array_equal(result.to_pil().convert(mode), expected)
    np.testing.assert_array_equal(Image.open(BytesIO(result._repr_png_())).convert(mode), expected)
    assert pickle.loads(pickle.dumps(result)).to_bytes() == result.to_bytes()
    swatches = Image.open(BytesIO(result.palette._repr_png_())).convert(mode)
    assert swatches.getpixel((40, 0)) == tuple(result.palette.colors[1])


def test_one_palette_for_many_pictures_weighs_them_by_area():
    red, blue = (
        np.full((30, 10, 3), (200, 0, 0), np.uint8),
        np.full((10, 10, 3), (0, 0, 200), np.uint8),
    )
    palette = extract_palette(source for source in (BytesIO(encoded(blue)), red))
    assert palette.hex() == ["#c80000", "#0000c8"] and palette.shares.tolist() == [0.75, 0.25]


def test_extracting_then_remapping_equals_quantizing():
    palette = extract_palette(PHOTO, 16)
    np.testing.assert_array_equal(remap(PHOTO, palette).to_array(), quantize(PHOTO, 16).to_array())
    assert Palette(palette.hex()) == palette and (np.diff(palette.shares) <= 0).all()


def test_exports():
    assert all(hasattr(package, name) for name in dir(package)) and package.cluster.KMeans
    assert callable(package.quantize) and not hasattr(package, "missing")
