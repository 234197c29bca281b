"""What `quantize segment` writes."""

import csv
import json
import re
from io import StringIO
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import tifffile
from PIL import Image
from samples import command, noise, photo, put, tree
from skimage.measure import grid_points_in_poly

from quantize import regions, segment, superpixels

pytestmark = pytest.mark.usefixtures("in_scratch")


def run(*words, status=0):
    done = command("segment", *words)
    assert done.returncode == status, done.stderr
    return done


def test_every_output_of_one_picture():
    put("a.png")
    words = "a.png -k 3 --smooth 1 --min-area 5 --labels --overlay --svg --table --masks --layers"
    assert "a.png -> a-segments.png: 3 labels" in run(*words.split()).stderr
    parts = segment("a.png", 3, smooth=1, min_area=5)
    pictures = {
        "png": parts.mean_image(),
        "labels.png": parts.labels,
        "overlay.png": parts.overlay(),
        "mask-2.png": parts.mask(2),
        "layer-3.png": parts.layer(3),
    }
    for ending, expected in pictures.items():
        image = Image.open(f"a-segments.{ending}")
        assert np.array_equal(image.convert("RGB") if image.mode == "P" else image, expected)
    assert Path("a-segments.svg").read_text() == parts.to_svg()
    rows = csv.DictReader(StringIO(Path("a-segments.csv").read_text()))
    assert [(row["file"], int(row["pixels"])) for row in rows] == [
        ("a.png", n) for n in parts.areas
    ]
    before = tree(".")
    run("*.png", *words.split()[1:-3], "--masks")
    assert tree(".") == before


@pytest.mark.parametrize(
    ("words", "cut"), [(["--regions", 4], regions), (["--superpixels", 300], superpixels)]
)
def test_regions_and_superpixels(words, cut):
    put("a.png", side=200)
    run("a.png", *words, "--labels", "l.png", "-o", "out.svg")
    assert np.array_equal(Image.open("l.png"), cut("a.png", words[1]).labels)
    assert sorted(tree(".")) == ["a.png", "l.png", "out.svg"]


def test_one_model_and_one_table_for_a_folder():
    put("in/a.png", "in/sub/b.jpg")
    np.save("in/c.npy", photo()[:50, :50])
    Path("in/bad.tif").write_text("no")
    run("in", "-k", 4, "--save-model", "m.json", "--table", "json", "--labels", "tiff", status=1)
    rows = json.loads(Path("in-segments/segments.json").read_text())
    assert [row["label"] for row in rows] == [1, 2, 3, 4] * 3
    assert np.array_equal(
        tifffile.imread("in-segments/c.labels.tiff"), segment("in/c.npy", model="m.json").labels
    )
    run("in/a.png", "--model", "m.json", "-o", "again.png")
    assert Path("again.png").read_bytes() == Path("in-segments/a.png").read_bytes()


def test_a_geotiff_s_place_carries_over():
    tags = [
        (33550, "d", 3, (10.0, 10.0, 0.0)),
        (33922, "d", 6, (0, 0, 0, 399960.0, 5700000.0, 0)),
        (34735, "H", 12, (1, 1, 0, 2, 1026, 34737, 8, 0, 3072, 0, 1, 32633)),
        (34737, "s", 0, "UTM 33N|"),
    ]
    for name, data, settings in (
        ("deep", noise(9, 9) * np.int16(9), {"byteorder": ">"}),
        ("rgb", noise(9, 9, 3), {}),
    ):
        tifffile.imwrite(f"{name}.tif", data, extratags=tags, **settings)
        run(f"{name}.tif", "--labels")
        with (
            tifffile.TiffFile(f"{name}-segments.labels.tif") as labels,
            tifffile.TiffFile(f"{name}.tif") as source,
        ):
            assert (
                labels.geotiff_metadata == source.geotiff_metadata and labels.pages[0].nodata == 0
            )


def test_file_names_stay_text_in_a_spreadsheet():
    names = ["=1+1.png", "@a.png", '+é,"b".png']
    put(*names)
    run(*names, "-k", 1, "--table", "t.csv")
    rows = csv.DictReader(StringIO(Path("t.csv").read_text("utf-8-sig")))
    assert [row["file"] for row in rows] == [f"./{name}" for name in names]


def test_svg_layers_paint_exactly_the_labels_without_gaps():
    parts = segment(photo()[100:130, 200:240], 4, mask=noise(30, 40) > 9)
    painted, cover = np.zeros((30, 40), int), np.zeros((59, 79), bool)
    for layer in ElementTree.fromstring(parts.to_svg()):
        inside = np.zeros((60, 80), bool)
        for outline in layer[0].get("d").split("z")[:-1]:
            points = np.array(re.findall(r"-?\d+", outline), int).reshape(-1, 2).cumsum(0)
            inside ^= grid_points_in_poly(inside.shape, points[:, ::-1] - 0.01)
        painted[inside[1::2, 1::2]] = int(layer.get("id").removeprefix("label-"))
        cover |= inside[1:, 1:]
    assert np.array_equal(painted, parts.labels)
    corners = np.lib.stride_tricks.sliding_window_view(parts.labels > 0, (2, 2)).all((2, 3))
    assert cover[1::2, 1::2][corners].all()


def test_the_table_takes_scikit_image_s_properties():
    assert [
        row["solidity"] for row in segment(np.eye(2).repeat(4, 0)[:4], 2).table(["solidity"])
    ] == [1, 1]


@pytest.mark.parametrize(
    "words",
    [
        "a.png --regions 3 -k 4",
        "a.png --superpixels 9 --smooth 1",
        "a.png --compactness 3",
        "a.png b.png --labels l.png",
        "a.png --labels a.png --force",
        "a.png --table t.xlsx",
        "a.png --labels x.png -o x.png --force",
        "a.png --model missing.json",
        "a.png --table --skip-existing",
    ],
)
def test_wrong_usage_writes_nothing(words):
    put("a.png", "b.png")
    before = tree(".")
    assert run(*words.split(), status=2).stderr.count("\n") == 1 and tree(".") == before


@pytest.mark.parametrize(
    "words",
    [
        "a.png -o z.png --save-model z.json --table json",
        "a.png --save-model a.png",
        "a.png --model m.json --table m.json",
        "a.png --mask m.png --labels m.png",
        "a.png --mask a-segments.mask-1.png --masks",
        "in --labels",
    ],
)
def test_not_even_force_lets_an_output_replace_an_input_or_another_output(words):
    put("a.png", "m.png", "a-segments.mask-1.png", "in/a.png", "in/a.labels.png")
    segment("a.png", 2).model.save("m.json")
    before = tree(".")
    assert "output" in run(*words.split(), "--force", status=2).stderr
    assert tree(".") == before
