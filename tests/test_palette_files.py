"""Palette files and typed colours."""

import json
import pickle
import struct
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from samples import PHOTO, command, encoded, noise, put

from quantize import Palette, QuantizeError, extract_palette, remap
from quantize.swatches.formats import WRITERS

pytestmark = pytest.mark.usefixtures("in_scratch")
TWO = ["#ff8800", "#000080"]
VERSION_1 = """{"format": "quantize-palette", "version": 1, "colors": [
    {"hex": "#ff8800", "name": "Amber", "share": 0.75}, {"hex": "#00008080", "share": 0.25}]}"""


def load(name, content):
    with open(name, "wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
    return Palette.load(name)


def ase(*colors):
    blocks = [b"\0\2\0a\0\0" + model + struct.pack(f">{len(x)}fH", *x, 2) for model, x in colors]
    body = b"".join(struct.pack(">HI", 1, len(block)) + block for block in blocks)
    return b"ASEF\0\1\0\0" + struct.pack(">IHI", len(blocks) + 1, 0xC002, 0) + body


@pytest.mark.parametrize("extension", WRITERS)
@pytest.mark.parametrize("count", [1, 37, 256])
def test_what_is_saved_loads_again(extension, count):
    palette = Palette(noise(count, 3))
    palette.save(f"p.{extension}")
    assert Palette.load(f"p.{extension}") == palette


@pytest.mark.parametrize("extension", WRITERS)
def test_alpha_is_kept_or_refused(extension):
    palette = Palette(["#00000000", "#ff000080", "#ffffffff"])
    if WRITERS[extension].holds_alpha:
        palette.save(f"p.{extension}")
        assert Palette.load(f"p.{extension}") == palette
    else:
        with pytest.raises(ValueError, match="alpha=False"):
            palette.save(f"p.{extension}")


def test_format_version_1_opens_whole():
    palette = pickle.loads(pickle.dumps(load("p.json", VERSION_1)))
    assert (palette.hex(), palette.names) == (["#ff8800", "#00008080"], ["Amber", ""])
    assert json.loads(palette.to_bytes()) == json.loads(VERSION_1)


@pytest.mark.parametrize("extension", ["gpl", "ase", "json", "css"])
def test_names_cannot_add_colours(extension):
    Palette(TWO, names=["Café 写真", "x\n1 2 3 */ --a: #fff;"]).save(f"p.{extension}")
    loaded = Palette.load(f"p.{extension}")
    assert loaded.hex() == TWO and loaded.names[0] in ("Café 写真", "color-1")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.gpl", "GIMP Palette\r\n#Colors: 2\r\n255\t136\t0\tff8800\r\n\r\n  0 0 128 Navy blue"),
        ("a.gpl", "GIMP Palette\nChannels: RGBA\n255 136 0 255 a\n0 0 128 255 b"),
        ("a.pal", "JASC-PAL\r0100\r2\r255 136 0\r0 0 128\r\x1a"),
        ("a.pal", b"RIFF\x18\0\0\0PAL data\x0c\0\0\0\0\3\2\0\xff\x88\0\0\0\0\x80\4"),
        ("a.txt", "\ufeff; Paint.NET Palette File\nFFFF8800\nFF000080 ; navy"),
        ("a.txt", "FFFF8800\nFF000080"),
        ("a.hex", "ff8800ff\n000080FF"),
        ("a.hex", "#F80\n#000080\n".encode("utf-16")),
        ("a.txt", "# brand colours\n#ff8800 Amber\nNavy blue, #000080\n"),
        ("a.txt", "#ff8800, navy"),
        ("a.txt", "rgb(255, 136, 0)\n0x000080 // sea"),
        ("a.csv", "255,136,0\n0;0;128"),
        ("a.csv", '"#ff8800","Red"\n"#000080","Blue"'),
        ("a.json", '["f80", "Navy"]'),
        ("a.css", ":root{--gap:4px;--a:#f80;--b: rgb(0, 0, 128)}"),
        ("a.act", b"\xff\x88\0\0\0\x80".ljust(768, b"\7") + b"\0\2\0\0"),
        ("a.aco", struct.pack(">12H", 1, 2, 0, 65535, 0x8888, 0, 0, 1, 43690, 65535, 0x8080, 0)),
        ("a.ase", ase((b"CMYK", [0, 119 / 255, 1, 0]), (b"RGB ", [0, 0, 128 / 255]))),
        ("a.png", encoded(np.array([[[255, 136, 0]] * 3 + [[0, 0, 128]] * 3] * 2, np.uint8))),
    ],
)
def test_files_as_people_save_them(name, content):
    assert load(name, content).hex() == TWO


def test_lab_and_gray_swatches():
    # Solarized publishes its blue as Lab (55, -10, -45) and as #268bd2.
    colors = load("a.ase", ase((b"LAB ", [0.55, -10, -45]), (b"Gray", [0.2]))).colors
    assert colors.astype(int) == pytest.approx(np.array([[38, 139, 210], [51, 51, 51]]), abs=6)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.gpl", "GIMP Palette\n1 2 3\n4 5 256", "line 3"),
        ("a.hex", "ff8800\n\nff88zz", "line 3"),
        ("a.hex", "ff8800\n#ff88zz", "line 2"),
        ("a.txt", "80112233\n80445566", "AARRGGBB or RRGGBBAA"),
        ("a.pal", "JASC-PAL\n0100\n3\n1 2 3", "line 3 announces '3'"),
        ("a.hex", "", "0 colours"),
        ("a.hex", "fff\n" * 4097, "4097 colours"),
        ("a.act", b"\0" * 10, "768"),
        ("a.ase", ase((b"RGB ", [0, 0, 0]))[:-5], "cut off"),
        ("a.ase", ase((b"RGB ", [0, np.nan, 0])), "not a number"),
        ("a.json", VERSION_1.replace('"version": 1', '"version": 2'), "upgrade"),
        ("a.json", '{"format": ', "line 1"),
        ("a.json", "[" * 100_000, "JSON"),
        ("a.jpg", PHOTO.read_bytes(), "quantize palette"),
    ],
    ids=range(14),
)
def test_a_bad_file_gets_its_line_or_cause(name, content, cause):
    with pytest.raises(QuantizeError, match=f"^{name}: .*{cause}"):
        load(name, content)


SEEDS = {name: Palette(noise(5, 3)).to_bytes(name) for name in WRITERS} | {
    "aco": struct.pack(">7HI2H", 2, 1, 7, 5000, 100, 100, 0, 2, 65, 0),
    "riff": b"RIFF\x18\0\0\0PAL data\x0c\0\0\0\0\3\2\0\xff\x88\0\0\0\0\x80\4",
}
edits = st.tuples(
    st.integers(0, 200),
    st.integers(0, 4),
    st.binary(max_size=4) | st.text(max_size=4).map(str.encode),
)


@settings(max_examples=20 * settings().max_examples)
@given(st.sampled_from(sorted(SEEDS)), st.lists(edits, max_size=4))
def test_damage_gives_a_palette_or_our_error(name, changes):
    data = bytearray(SEEDS[name])
    for at, length, new in changes:
        at %= len(data) + 1
        data[at : at + length] = new
    with suppress(QuantizeError):
        palette = load(f"a.{name}", data)
        assert load("again.json", palette.to_bytes()) == palette


@pytest.mark.parametrize(
    "typed", ["#FF8800,#000080", "f80 Navy", "rgb(255,136,0); 000080", "['f80', 'navy']"]
)
def test_typed_palettes(typed):
    assert remap(noise(4, 4, 3), typed).palette.hex() == TWO


def test_a_mistyped_path_is_not_taken_for_colours():
    with pytest.raises(FileNotFoundError, match=r"brand\.gpl"):
        remap(noise(4, 4, 3), "brand.gpl")


def test_the_command_prints_saves_and_goes_on_after_a_bad_file(in_scratch):
    put("in/a.png", "in/b.png")
    expected = extract_palette(["in/a.png", "in/b.png"], 5)
    assert command("palette", "in", "-k", 5).stdout.split() == expected.hex()
    assert command(
        "palette", "in", "-k", 5, "--format", "css"
    ).stdout.encode() == expected.to_bytes("css")
    assert command("palette", "in", "-k", 5, "-o", "p.gpl").returncode == 0
    assert "--force" in command("palette", "in", "-k", 4, "-o", "p.gpl").stderr
    assert Palette.load("p.gpl") == expected
    assert command("palette", "in", "-o", "p.doc").returncode == 2

    (in_scratch / "in/bad.png").write_text("no")
    done = command("palette", "in", "--each", "--json")
    lines = list(map(json.loads, done.stdout.splitlines()))
    assert [line["source"][-5:] for line in lines] == ["a.png", "b.png"]
    assert sum(color["share"] for color in lines[0]["colors"]) == pytest.approx(1)
    assert (done.returncode, done.stderr.count("bad.png")) == (1, 1)


def test_without_alpha_all_k_colours_are_visible_ones():
    picture = noise(50, 50, 4)
    palette = extract_palette(picture, 5, alpha=False)
    assert palette.colors.shape == (5, 3) and palette.shares.sum() == pytest.approx(1)


def test_a_logo_s_colours_come_back_exactly():
    brand = np.array([(17, 85, 124), (250, 195, 100), (245, 245, 240)], np.uint8)
    rings = brand[(np.hypot(*np.ogrid[-200:200, -200:200]) // 70).astype(int).clip(0, 2)]
    logo = Image.fromarray(rings).reduce(4)
    assert sorted(extract_palette(logo, 3).hex()) == sorted(Palette(brand).hex())
    assert sorted(extract_palette(logo, 3, protect=False).hex()) != sorted(Palette(brand).hex())


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("rgba(200,16,46,1)", "#c8102e"),
        ("rgba(255, 0, 0, .5)", "#ff000080"),
        ("rgba(255, 0, 0, 128)", "#ff000080"),
        ("rgb(200 16 46)", "#c8102e"),
        ("rgb(100% 0% 0% / 50%)", "#ff000080"),
        ("hsl(120deg 100% 25%)", "#008000"),
        ("hsla(240, 100%, 50%, 1)", "#0000ff"),
    ],
)
def test_css_colour_functions(written, expected):
    sheet = f":root {{ --a: {written} !important; --b: rgb(var(--c)); }}"
    assert load("a.css", sheet).hex() == Palette([written]).hex() == [expected]


def test_rows_of_levels_are_not_taken_for_short_hex():
    assert load("a.txt", "255 128 100 255\n200 200 200 128\n").hex() == ["#ff8064", "#c8c8c880"]
    assert load("a.json", "[[255, 136, 0], [0, 0, 128]]").hex() == TWO
    with pytest.raises(QuantizeError, match="levels or short hex"):
        remap(PHOTO, "255,255,255,100,100,100")
