import os
import threading
import zlib
from io import BytesIO
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageSequence
from samples import as_rgba, encoded, noise, pictures

from quantize import QuantizeError, quantize, read_image, remap
from quantize.encoding import splice


def picture_with(alpha):
    picture = noise(21, 33, 4)
    if alpha != "soft":
        picture[..., 3] = np.where(picture[..., 3] < 80, 0, 255) if alpha == "hard" else 255
    return picture


@pytest.mark.parametrize(
    ("k", "depth"), [(1, 1), (2, 1), (3, 2), (4, 2), (5, 4), (16, 4), (17, 8), (256, 8)]
)
def test_png_is_indexed_at_the_smallest_depth(k, depth):
    for width in range(33, 42):
        result = quantize(noise(9, width, 3), k)
        data = result.to_bytes()
        assert data[24:26] == bytes([depth, 3])
        Image.open(BytesIO(data)).verify()
        np.testing.assert_array_equal(Image.open(BytesIO(data)), result.indices)


HOLDS = {"png": "soft", "tiff": "soft", "webp": "soft", "gif": "hard", "bmp": "none"}


@pytest.mark.parametrize("format", HOLDS)
@pytest.mark.parametrize("alpha", ["none", "hard", "soft"])
@pytest.mark.parametrize("k", [2, 13, 256, 300])
def test_a_format_holds_the_result_exactly_or_refuses_it(tmp_path, format, alpha, k):
    result, path = quantize(picture_with(alpha), k), tmp_path / f"out.{format.upper()}"
    alphas = set(as_rgba(result.palette.colors)[:, 3].tolist())
    fits = HOLDS[format] == "soft" or alphas <= ({0, 255} if format == "gif" else {255})
    if fits and not (format == "gif" and k > 256):
        result.save(path)
        np.testing.assert_array_equal(read_image(path), result.to_array())
        if k <= 256 and alpha == "none" and format != "webp":
            np.testing.assert_array_equal(Image.open(path), result.indices)
    else:
        with pytest.raises(QuantizeError, match="write PNG"):
            result.save(path)
        assert not os.listdir(tmp_path)


@pytest.mark.parametrize("format", ["png", "gif", "tiff", "bmp"])
def test_order_and_unused_entries_are_kept(format):
    palette = np.vstack([[0, 0, 0], noise(15, 3)]).astype(np.uint8)
    saved = Image.open(BytesIO(remap(palette[None, [0, 9, 4]], palette).to_bytes(format)))
    assert np.asarray(saved).tolist() == [[0, 9, 4]] and not saved.has_transparency_data
    assert saved.getpalette()[:48] == palette.ravel().tolist()


@pytest.mark.parametrize("format", ["png", "gif", "tiff", "webp"])
def test_the_chosen_colour_under_alpha_zero_is_stored(format):
    data = quantize(picture_with("hard"), 9, transparent_color="teal").to_bytes(format)
    shown = read_image(data)
    assert np.unique(shown[shown[..., 3] == 0], axis=0).tolist() == [[0, 128, 128, 0]]


@pytest.mark.parametrize("format", ["png", "tiff", "bmp", "webp"])
def test_resolution_carries_over(format):
    data = quantize(encoded(noise(5, 5, 3), "JPEG", dpi=(300, 150)), 4).to_bytes(format)
    assert quantize(data).dpi == pytest.approx((300, 150), abs=0.02)


@pytest.mark.parametrize("format", ["JPEG", "TIFF", "PNG"])
def test_no_resolution_is_made_up(format):
    exif = Image.Exif()
    exif[271] = "camera"
    assert quantize(encoded(noise(5, 5, 3), format, exif=exif)).dpi is None


@pytest.mark.parametrize(
    ("name", "message"), [("a.jpg", "thousands"), ("a.xyz", "use .png"), ("a", "no extension")]
)
def test_other_formats_are_refused(tmp_path, name, message):
    with pytest.raises(ValueError, match=message):
        quantize(noise(4, 4, 3)).save(tmp_path / name)


def test_every_page_is_kept(tmp_path):
    pages = [Image.fromarray(noise(9 + n, 12, 3, seed=n)) for n in range(3)]
    result = quantize(encoded(pages[0], "TIFF", save_all=True, append_images=pages[1:]), 7)
    result.save(tmp_path / "out.tif")
    for saved, page in zip(
        ImageSequence.Iterator(Image.open(tmp_path / "out.tif")), pages, strict=True
    ):
        np.testing.assert_array_equal(saved.convert("RGB"), quantize(page, 7).to_array())
    with pytest.raises(QuantizeError, match="3 pages; write TIFF"):
        result.save(tmp_path / "out.png")


def test_the_same_bytes_are_left_alone(tmp_path):
    result, path = quantize(noise(4, 4, 3)), tmp_path / "new" / "out.png"
    result.save(path)
    os.utime(path, (1, 1))
    result.save(path)
    assert path.stat().st_mtime == 1


@pytest.mark.skipif(os.name != "posix", reason="needs links, permissions and pipes")
def test_links_permissions_and_pipes_survive(tmp_path):
    result, real, link, pipe = quantize(noise(4, 4, 3)), *(tmp_path / f"{n}.png" for n in "abc")
    real.touch(0o600)
    link.symlink_to(real)
    result.save(link, force=True)
    assert link.is_symlink() and real.read_bytes() == result.to_bytes()
    assert real.stat().st_mode & 0o777 == 0o600
    os.mkfifo(pipe)
    threading.Thread(target=result.save, args=(pipe,)).start()
    assert pipe.read_bytes() == result.to_bytes() and pipe.is_fifo()


@given(pictures(), st.integers(0, 12), st.sampled_from([3, 50, 999, 70_000]))
def test_spliced_pieces_are_one_valid_stream(picture, level, size):
    data = picture.tobytes()[: 40 * size]
    with mock.patch.object(splice, "PIECE_BYTES", size):
        stream = splice.zlib_stream(data, level, 3)
        assert zlib.decompress(stream) == data and stream == splice.zlib_stream(data, level, 1)
