"""Pictures as people really save them."""

import struct
import sys
import zlib
from io import BytesIO

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, ImageOps
from samples import encoded, noise, photo, python

from quantize import QuantizeError, extract_palette, quantize, read_image, remap
from quantize.color.spaces import srgb_to_linear
from quantize.files import inflate

SMALL = photo()[::8, ::8]
# Display P3's primaries and what they make of one colour.
P3_PRIMARIES = [(0.5151, 0.2412, -0.0011), (0.2920, 0.6922, 0.0419), (0.1571, 0.0666, 0.7841)]
P3_COLOR, P3_AS_SRGB = (200, 100, 50), (215, 93, 31)


def close(actual, expected, levels=1):
    assert np.shape(actual) == np.shape(expected)
    assert abs(np.asarray(actual, int) - expected).max() <= levels


def icc_profile(space, linear=False, extra=None):
    def xyz(values):
        return b"XYZ \0\0\0\0" + struct.pack(">3i", *(round(v * 65536) for v in values))

    levels = np.linspace(0, 1, 256)
    light = levels if linear else srgb_to_linear(levels)
    curve = b"curv\0\0\0\0\0\0\1\0" + np.rint(light * 65535).astype(">u2").tobytes()
    white = xyz((0.9642, 1, 0.8249))
    tags = {b"wtpt": white, b"kTRC": curve} | (extra or {})
    for letter, primary in zip((b"r", b"g", b"b"), P3_PRIMARIES, strict=True):
        tags |= {letter + b"XYZ": xyz(primary), letter + b"TRC": curve}
    table, body, start = struct.pack(">I", len(tags)), b"", 132 + 12 * len(tags)
    for name, content in tags.items():
        table += name + struct.pack(">II", start + len(body), len(content))
        body += content
    header = struct.pack(
        ">I4xI4s4s4s12x4s", start + len(body), 0x02100000, b"mntr", space, b"XYZ ", b"acsp"
    )
    return (header.ljust(68, b"\0") + white[8:]).ljust(128, b"\0") + table + body


def png(width, depth, kind, row, interlaced=False, **chunks):
    parts = {"IHDR": struct.pack(">IIBBBBB", width, 1, depth, kind, 0, 0, interlaced), **chunks}
    parts |= {"IDAT": zlib.compress(b"\0" + row), "IEND": b""}
    named = [name.encode() + content for name, content in parts.items()]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in named
    )


def tiff(samples, **settings):
    tifffile.imwrite(buffer := BytesIO(), samples, **settings)
    return buffer.getvalue()


@pytest.mark.parametrize("format", ["PNG", "TIFF", "BMP", "TGA", "PPM", "JPEG2000", "WEBP", "QOI"])
def test_lossless_formats(format):
    np.testing.assert_array_equal(read_image(encoded(SMALL, format, lossless=True)), SMALL)


@pytest.mark.parametrize(
    "mode", ["1", "L", "LA", "La", "P", "PA", "RGBA", "RGBa", "RGBX", "CMYK", "YCbCr", "HSV"]
)
def test_pillow_modes(mode):
    straight = Image.fromarray(np.dstack([SMALL, noise(*SMALL.shape[:2]) | 128])).convert(
        "RGBA" if "A" in mode.upper() else "RGB"
    )
    image = straight.convert("LA").convert(mode) if mode == "La" else straight.convert(mode)
    expected = (image.convert("LA") if mode == "La" else image).convert(straight.mode)
    np.testing.assert_array_equal(read_image(image), expected)


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA", "I;16"])
def test_inflating_ahead_of_pillow_changes_nothing(mode):
    image = Image.fromarray(photo()).convert("L" if mode == "I;16" else mode).convert(mode)
    data = encoded(image, dpi=(254, 254))
    np.testing.assert_array_equal(inflate.reopened(BytesIO(data)), Image.open(BytesIO(data)))
    assert quantize(data).dpi == pytest.approx((254, 254))
    assert inflate.reopened(BytesIO(data[:-40])) is None


@pytest.mark.parametrize("format", ["GIF", "PNG", "TIFF", "WEBP", "JPEG"])
def test_a_loaded_image_whose_file_is_closed(tmp_path, format):
    (path := tmp_path / "picture").write_bytes(encoded(SMALL, format))
    with Image.open(path) as image:
        image.load()
    assert quantize(image, 8).to_bytes() == quantize(path, 8).to_bytes()


def test_the_spare_byte_of_an_rgb_image_is_not_alpha():
    merged = Image.merge("RGB", Image.fromarray(SMALL).split())
    np.testing.assert_array_equal(read_image(merged), SMALL)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(("format", "mode"), [("PNG", "RGB"), ("TIFF", "L"), ("WEBP", "RGB")])
def test_orientation(tmp_path, orientation, format, mode):
    image = Image.fromarray(photo()).resize((700, 400)).convert(mode)
    image.getexif()[274] = orientation
    path = tmp_path / f"turned.{format}"
    path.write_bytes(
        encoded(image, format, exif=image.getexif(), lossless=True, method=0, compress_level=1)
    )
    image.info["exif"] = image.getexif().tobytes()
    expected = ImageOps.exif_transpose(image).convert("RGB")
    for source in path, Image.open(path), image:
        np.testing.assert_array_equal(read_image(source), expected)


def test_a_phone_photo_comes_out_upright_in_srgb_and_without_private_data():
    exif = Image.Exif()
    exif[274], exif[34853] = 6, {1: "N", 2: (48.0, 51.0, 24.0)}
    main, gain_map = Image.new("RGB", (32, 16), P3_COLOR), Image.new("L", (16, 8))
    data = encoded(
        main,
        "MPO",
        save_all=True,
        append_images=[gain_map],
        exif=exif,
        icc_profile=icc_profile(b"RGB "),
        dpi=(72, 96),
        quality=99,
    )
    for format in "png", "webp", "tiff":
        saved = Image.open(BytesIO(quantize(data, 16).to_bytes(format)))
        close(saved.convert("RGB"), np.full((32, 16, 3), P3_AS_SRGB), 2)
        assert not saved.info.get("icc_profile") and not {274, 34853} & set(saved.getexif())
    assert quantize(data).dpi == (96, 72)


@pytest.mark.parametrize("mode", ["P", "RGBA"])
def test_profiles_apply_to_palettes_and_keep_alpha(mode):
    image = Image.new("RGBA", (4, 4), (*P3_COLOR, 99))
    data = encoded(image.quantize() if mode == "P" else image, icc_profile=icc_profile(b"RGB "))
    close(read_image(data)[0, 0], (*P3_AS_SRGB, 99))


def test_a_gray_profile_with_alpha():
    data = encoded(
        Image.new("LA", (2, 2), (128, 77)), icc_profile=icc_profile(b"GRAY", linear=True)
    )
    close(read_image(data)[0, 0], (188, 188, 188, 77))


SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


@pytest.mark.parametrize("profile", [SRGB, b"junk", SRGB[:150], icc_profile(b"GRAY")], ids=len)
def test_srgb_damaged_and_unfitting_profiles_change_nothing(profile):
    np.testing.assert_array_equal(read_image(encoded(SMALL, icc_profile=profile)), SMALL)


def test_code_points_are_applied():
    close(read_image(png(1, 8, 2, bytes(P3_COLOR), cICP=bytes([12, 13, 0, 1])))[0, 0], P3_AS_SRGB)
    avif = encoded(Image.new("RGB", (16, 16), P3_COLOR), "AVIF", quality=100)
    close(read_image(avif.replace(b"nclx\0\1", b"nclx\0\x0c"))[0, 0], P3_AS_SRGB, 3)


def test_hdr_is_refused_with_the_reason():
    in_profile = icc_profile(b"RGB ", extra={b"cicp": b"cicp\0\0\0\0\x09\x10\0\1"})
    avif = encoded(SMALL, "AVIF").replace(b"nclx\0\1\0\x0d", b"nclx\0\x09\0\x12")
    tagged = png(1, 8, 2, b"abc", cICP=bytes([9, 16, 0, 1]))
    for source in (
        tagged,
        avif,
        encoded(SMALL, "JPEG", icc_profile=in_profile),
        Image.open(BytesIO(avif)),
    ):
        with pytest.raises(QuantizeError, match="HDR"):
            read_image(source)


def test_deep_samples_are_scaled():
    gray, wide = SMALL[..., 1], SMALL.astype(np.uint16) * 257
    deep = wide[..., 1]
    grays = [
        encoded(deep),
        encoded(deep, "PPM"),
        tiff(deep, byteorder=">"),
        tiff(gray / np.float32(255)),
    ]
    grays += [
        tiff(~deep, photometric="miniswhite"),
        tiff(deep * np.uint32(65537)),
        tiff(gray / 255),
    ]
    grays += [tiff((deep >> 1).astype(np.int16)), Image.fromarray(deep)]
    for source in grays:
        close(read_image(source), np.dstack([gray] * 3))
    planes = tiff(np.moveaxis(wide, 2, 0), photometric="rgb", planarconfig="separate")
    for source in tiff(wide), tiff(SMALL / np.float32(255), photometric="rgb"), planes:
        close(read_image(source), SMALL)
    close(read_image(Image.open(BytesIO(planes))), SMALL)
    with tifffile.TiffWriter(buffer := BytesIO()) as writer:
        writer.write(SMALL)
        writer.write(np.moveaxis(wide, 2, 0), photometric="rgb", planarconfig="separate")
    close(read_image(buffer, frame=1), SMALL)


@pytest.mark.parametrize("samples", [SMALL[..., 0] * np.float32(1), np.full((4, 4), -5, np.int16)])
def test_samples_without_one_right_scale_are_refused(samples):
    with pytest.raises(QuantizeError, match="run from"):
        read_image(tiff(samples))


@pytest.mark.parametrize(
    ("depth", "kind", "row", "key"),
    [
        (1, 0, b"\x80", b"\0\1"),
        (2, 0, b"\x90", b"\0\2"),
        (4, 0, b"\x73", b"\0\7"),
        (8, 0, b"\7\3", b"\0\7"),
        (16, 0, b"\xff\xff\xff\xfe", b"\xff\xff"),
        (8, 2, b"abcabd", b"\0a\0b\0c"),
        (16, 2, b"a1b2c3a1b2d3", b"a1b2c3"),
    ],
)
def test_a_transparent_key_at_every_depth(depth, kind, row, key):
    assert read_image(png(2, depth, kind, row, tRNS=key))[0, :, 3].tolist() == [0, 255]


@pytest.mark.parametrize(
    ("depth", "kind", "passes", "key"),
    [
        (2, 0, b"\x80\0\x40", b"\0\2"),
        (4, 0, b"\x70\0\x30", b"\0\7"),
        (16, 2, b"a1b2c3\0a1b2d3", b"a1b2c3"),
    ],
)
def test_a_transparent_key_in_an_interlaced_png(depth, kind, passes, key):
    data = png(2, depth, kind, passes, interlaced=True, tRNS=key)
    assert read_image(data)[0, :, 3].tolist() == [0, 255]


def test_a_16_bit_key_in_an_image_that_pillow_has_loaded():
    image = Image.open(BytesIO(png(2, 16, 2, b"a1b2c3a1b2d3", tRNS=b"a1b2c3")))
    image.load()
    assert read_image(image)[0, :, 3].tolist() == [0, 255]


def test_a_bmp_with_unusual_masks():
    header = struct.pack(
        "<2sI4xIIiiHHI20x3I", b"BM", 70, 66, 40, 1, 1, 1, 32, 3, 0xFF << 24, 0xFF0, 0xFF << 16
    )
    assert read_image(header + struct.pack("<I", 0x0A1E0140)).tolist() == [[[10, 20, 30]]]


@pytest.mark.parametrize("format", ["GIF", "PNG", "WEBP"])
def test_an_animation_is_never_cut_to_one_frame(format):
    frames = [Image.new("RGB", (8, 8), color) for color in ("red", "blue")]
    data = encoded(frames[0], format, save_all=True, append_images=frames[1:], lossless=True)
    for source in data, Image.open(BytesIO(data)):
        assert len(quantize(source).frames) == len(remap(source, ["red"]).frames) == 2
        assert sorted(extract_palette(source).hex()) == ["#0000ff", "#ff0000"]
    assert [read_image(data, frame)[0, 0].tolist() for frame in (0, 1)] == [
        [255, 0, 0],
        [0, 0, 255],
    ]
    with pytest.raises(QuantizeError, match="no frame 2"):
        read_image(data, 2)


def test_tiff_previews_are_not_pages_and_pages_may_differ_in_kind():
    with tifffile.TiffWriter(buffer := BytesIO()) as writer:
        writer.write(SMALL, iccprofile=icc_profile(b"RGB "))
        writer.write(SMALL[::4, ::4], subfiletype=1)
        writer.write(SMALL[:10, :20])
        writer.write(SMALL[..., 0])
    pages = quantize(buffer).pages
    assert [page.indices.shape for page in pages] == [SMALL.shape[:2], (10, 20), SMALL.shape[:2]]
    np.testing.assert_array_equal(pages[1].to_array(), SMALL[:10, :20])
    opened = Image.open(buffer)
    assert len(quantize(opened).pages) == 3 and opened.tell() == 0


@pytest.mark.parametrize(
    "format", ["PNG", "JPEG", "GIF", "WEBP", "TIFF", "BMP", "AVIF", "JPEG2000"]
)
@pytest.mark.filterwarnings("ignore")
def test_a_cut_off_file_is_an_error(format):
    data = encoded(SMALL, format)
    for length in 3, 20, 60, len(data) // 2, len(data) - 60:
        with pytest.raises(QuantizeError):
            read_image(data[:length])


@pytest.mark.parametrize(
    "source", [encoded(SMALL), tiff(SMALL / np.float32(255), photometric="rgb")], ids=len
)
def test_the_hosts_pixel_limit_is_respected(monkeypatch, source):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
    with pytest.raises(QuantizeError, match="MAX_IMAGE_PIXELS"):
        read_image(source)


@pytest.mark.skipif(
    [int(part) for part in Image.__version__.split(".")[:2]] < [13, 1], reason="no such limit"
)
def test_the_lower_limit_for_avif_is_not_reported_as_damage(monkeypatch):
    source = encoded(noise(100, 100, 3), "AVIF")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 20_000)
    assert read_image(source).shape == (100, 100, 3)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 19_000)
    with pytest.raises(QuantizeError, match=r"AVIF.*MAX_IMAGE_PIXELS"):
        read_image(source)


def test_heic_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(QuantizeError, match="pip install"):
        read_image(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic")


def test_heic_is_read_without_changing_pillow(tmp_path):
    pillow_heif = pytest.importorskip("pillow_heif")
    pillow_heif.from_pillow(Image.new("RGB", (64, 64), P3_COLOR)).save(
        buffer := BytesIO(), quality=95
    )
    close(read_image(buffer)[9, 9], P3_COLOR, 3)
    # In a new process, since scikit-image's reader registers the plugin in this one.
    (tmp_path / "a.heic").write_bytes(buffer.getvalue())
    script = (
        "import quantize, PIL.Image as I; quantize.read_image('a.heic'); print('HEIF' in I.OPEN)"
    )
    assert python("-c", script, cwd=tmp_path).stdout == "False\n"


@pytest.mark.parametrize("channels", [3, 4])
def test_a_large_png_reads_like_a_small_one(channels):
    picture = np.tile(noise(50, 70, channels), (41, 29, 1))
    data = encoded(picture, compress_level=1, dpi=(300, 300))
    assert np.array_equal(read_image(data), picture)
    assert quantize(data, 2).dpi == pytest.approx((300, 300), abs=0.1)
    (exif := Image.Exif())[274] = 6
    assert np.array_equal(
        read_image(encoded(picture, compress_level=1, exif=exif)), np.rot90(picture, -1)
    )
    with pytest.raises(QuantizeError, match="cut off"):
        read_image(data[: len(data) // 2])
