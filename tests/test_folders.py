"""Runs over many files, through the library."""

import os
import pickle
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from samples import distinct, encoded, noise, photo, put, tree

from quantize import QuantizeError, extract_palette, quantize, quantize_files, read_image
from quantize.batch.schedule import run_bounded
from quantize.color.pixels import as_pixels
from quantize.options import Options
from quantize.palettes.survey import MERGED_COLORS, merge_surveys, survey_image

pytestmark = pytest.mark.usefixtures("in_scratch")
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs links and permissions")


def statuses(*arguments, **settings):
    return [outcome.status for outcome in quantize_files(*arguments, **settings)]


def test_the_tree_is_mirrored_and_clashing_names_are_told_apart():
    put("in/a/x.png", "in/b/x.png", "in/a/x.jpg", "in/a/x-jpg.bmp")
    outcomes = list(quantize_files("in/", k=4))
    assert list(tree("in-k4")) == ["a/x-jpg-2.png", "a/x-jpg.png", "a/x.png", "b/x.png"]
    for outcome in outcomes:
        assert outcome.output.read_bytes() == quantize(outcome.source, 4).to_bytes()
    assert {o.source.as_posix(): o.output.name for o in outcomes}["in/a/x.png"] == "x.png"
    assert statuses("in", k=4) == ["unchanged"] * 4


def test_names_that_a_disk_could_confuse_get_different_outputs():
    put(
        "in/X.png",
        "in/x.png",
        "in/caf\u00e9.jpg",
        "in/cafe\u0301.bmp",
        "in/Sub/y.png",
        "in/sub/y.png",
    )
    outputs = [str(outcome.output) for outcome in quantize_files("in", "out", dry_run=True)]
    assert len({name.lower().replace("e\u0301", "\u00e9") for name in outputs}) == len(tree("in"))
    assert not os.path.exists("out")


def test_only_pictures_are_taken():
    put("in/IMG_1.JPG", "in/café 写真.png", "in/._x.png", "in/.git/y.png")
    Path("in/really.jpg").write_bytes(encoded(noise(5, 5, 3)))
    Path("in/.DS_Store").write_text("x"), Path("in/notes.txt").write_text("x")
    assert statuses(["in"], "out", format="webp") == ["written"] * 3
    assert list(tree("out")) == ["IMG_1.webp", "café 写真.webp", "really.webp"]


@pytest.mark.parametrize(
    ("inputs", "exclude", "expected"),
    [
        (["in/**/*.png"], [], ["a.png", "raw/c.png", "sub/b.png"]),
        (["in/**"], ["raw", "*.jpg"], ["a.png", "sub/b.png"]),
        (["in/*"], [], ["a.png", "raw/c.png", "sub/b.png", "sub/d[1].png"]),
        (["in"], ["raw/", "sub/*.jpg"], ["a.png", "sub/b.png"]),
        (["in"], ["**/raw/**", "a.*"], ["sub/b.png", "sub/d[1].png"]),
        (["in/sub/d[1].jpg", "in/a.png", "./in/a.png"], [], ["a.png", "d[1].png"]),
        (["in/raw", "in/sub"], ["*.jpg"], ["raw/c.png", "sub/b.png"]),
    ],
)
def test_patterns_and_exclusions(inputs, exclude, expected):
    put("in/a.png", "in/sub/b.png", "in/raw/c.png", "in/sub/d[1].jpg")
    assert set(statuses(inputs, "out", exclude=exclude)) == {"written"}
    assert list(tree("out")) == expected


def test_named_files_whose_names_repeat_keep_their_folders():
    put("a/x.png", "b/x.png")
    statuses(["a/x.png", "b/x.png"], "out")
    assert list(tree("out")) == ["a/x.png", "b/x.png"]


@pytest.mark.parametrize(
    ("inputs", "output"),
    [("in", "in/out"), ("in/**/*.png", "in/out"), ("in/*.png", None), ("in/**/*.png", None)],
)
def test_outputs_are_not_read_back(inputs, output):
    put("in/a.png", "in/sub/b.png")
    statuses(inputs, output, force=True)
    first = tree("in")
    assert (
        set(statuses(inputs, output, force=True)) <= {"unchanged", "skipped"}
        and tree("in") == first
    )


@posix_only
def test_link_loops_end_and_broken_links_are_reported():
    put("in/sub/a.png", "elsewhere/b.png", "outside.png")
    for name, target in (
        ("in/sub/up", ".."),
        ("in/top", ".."),
        ("in/more", "../elsewhere"),
        ("in/self", "self"),
        ("in/gone.png", "nowhere"),
    ):
        os.symlink(target, name)
    assert statuses("in", "out") == ["failed", "written", "written"]
    assert list(tree("out")) == ["more/b.png", "sub/a.png"]
    assert statuses("in/**/a.png", "again") == ["written"]


def test_one_bad_file_stops_nothing():
    put("in/a.png", "in/c.png")
    Path("in/b.png").write_text("not a picture")
    os.mkdir("empty")
    outcomes = list(quantize_files(["in", "missing.png", "empty", "*.gif"], "out"))
    errors = {outcome.source.as_posix(): outcome.error for outcome in outcomes if outcome.error}
    assert set(errors) == {"in/b.png", "missing.png", "empty", "*.gif"} and len(tree("out")) == 2
    assert isinstance(errors["missing.png"], FileNotFoundError)
    assert str(pickle.loads(pickle.dumps(errors["in/b.png"]))).startswith(
        os.path.join("in", "b.png: not")
    )


def test_existing_outputs():
    put("in/a.png", "out/a.png")
    before = tree("out")
    assert statuses("in", "out", 4) == ["failed"]
    assert statuses("in", "out", 4, skip_existing=True) == ["skipped"] and tree("out") == before
    assert statuses("in", "out", 4, force=True) == ["written"] and tree("out") != before


def test_only_smaller_keeps_the_original_bytes():
    put("in/big.png")
    Path("in/tight.png").write_bytes(quantize(noise(4, 4, 3), 2, effort=10).to_bytes())
    Path("in/lossy.jpg").write_bytes(encoded(photo(), "JPEG", quality=5))
    assert statuses("in", "out", 16, only_smaller=True) == ["written", "kept", "kept"]
    before, after = tree("in"), tree("out")
    assert len(after.pop("big.png")) < len(before.pop("big.png")) and after == before
    assert statuses("in", "out", 16, only_smaller=True, skip_existing=True) == ["skipped"] * 3
    assert statuses("in/lossy.jpg", "named.png", only_smaller=True) == ["kept"]
    assert not os.path.exists("named.png")


@posix_only
def test_in_place_shrinks_once_and_keeps_format_and_permissions():
    put("in/a.png", "in/b.gif", "in/c.bmp", "in/d.tif", "in/e.jpg")
    Path("in/f.png").write_bytes(Path("in/e.jpg").read_bytes())
    Path("in/g.png").write_bytes(encoded(noise(60, 60, 4), dpi=(72, 72)))
    os.chmod("in/a.png", 0o640)
    before = tree("in")
    assert statuses("in", k=8, in_place=True) == ["written"] * 4 + ["skipped", "failed", "written"]
    after = tree("in")
    assert all(
        len(after[name]) <= len(data) and after[name][:2] == data[:2]
        for name, data in before.items()
    )
    assert os.stat("in/a.png").st_mode & 0o777 == 0o640
    files = [os.stat(f"in/{name}").st_ino for name in after]
    assert "written" not in statuses("in", k=8, in_place=True)
    assert files == [os.stat(f"in/{name}").st_ino for name in after]
    assert statuses("in/e.jpg", in_place=True) == ["failed"]


@pytest.mark.parametrize(
    ("output", "settings"),
    [
        ("in", {}),
        ("out.png", {}),
        ("out", {"in_place": True}),
        ("out", {"format": "jpg"}),
        ("out", {"force": True, "skip_existing": True}),
        (None, {"in_place": True, "shared_palette": True}),
        ("out", {"executor": 3}),
    ],
)
def test_a_senseless_request_is_refused_at_once(output, settings):
    put("in/a.png")
    with pytest.raises(QuantizeError):
        quantize_files("in", output, **settings)


def test_a_shared_palette_has_the_same_indices_everywhere_even_when_resumed():
    put(*(f"in/{n}.png" for n in range(20)))
    Path("in/alpha.png").write_bytes(encoded(noise(30, 30, 4)))
    Path("in/bad.png").write_text("not a picture")
    assert statuses("in", "out", 32, shared_palette=True).count("written") == 21
    first = tree("out")
    saved = [Image.open(f"out/{name}") for name in first]
    for image in saved:
        image.apply_transparency()
    (palette,) = {bytes(image.getpalette("RGBA")) for image in saved}
    assert min(palette[3::4]) < 255
    assert len(np.unique(np.concatenate([np.ravel(image) for image in saved]))) == 32
    os.remove("out/3.png")
    statuses("in", "out", 32, shared_palette=True, skip_existing=True, threads=1)
    assert tree("out") == first


def test_merged_surveys_stay_bounded_and_keep_a_lone_transparent_pixel():
    pictures = [
        np.dstack([noise(400, 400, 3, seed=n), np.full((400, 400), 255, np.uint8)])
        for n in range(8)
    ]
    pictures[1][5, 5, 3] = 0
    survey = merge_surveys(survey_image(as_pixels(p), Options(), alone=False) for p in pictures)
    assert len(survey.histogram.colors) <= 2 * MERGED_COLORS and survey.histogram.colors[0] == 0
    assert survey.histogram.counts.sum() == pytest.approx(survey.pixels, rel=1e-3)
    assert distinct(extract_palette(pictures, 256).colors) == 256


@pytest.mark.parametrize("shared", [False, True])
def test_any_executor_gives_the_same_bytes(shared):
    put(*(f"in/{n}.png" for n in range(40)))
    statuses("in", "one", 16, shared_palette=shared, threads=1)
    for name, executor in (
        ("threads", ThreadPoolExecutor(3)),
        ("spawned", ProcessPoolExecutor(2, get_context("spawn"))),
    ):
        with executor:
            statuses("in", name, 16, shared_palette=shared, executor=executor)
        assert tree(name) == tree("one")
    assert read_image("one/0.png").shape == read_image("in/0.png").shape


def test_work_in_flight_is_bounded_and_results_keep_their_order():
    lock, running, peaks = threading.Lock(), [], []

    def work(weight):
        with lock:
            running.append(weight)
            peaks.append(list(running))
        time.sleep(0.002 * (weight % 3))
        with lock:
            running.remove(weight)
        return weight

    weights = np.random.default_rng(0).choice([1, 5, 40, 70, 150], 100).tolist()
    with ThreadPoolExecutor(8) as executor:
        finished = run_bounded(executor, work, zip(weights, weights, strict=True), 4, 100)
        assert [future.result() for _, future in finished] == weights
    assert all(len(peak) == 1 or (sum(peak) <= 100 and len(peak) <= 4) for peak in peaks)
    assert max(map(len, peaks)) > 1
