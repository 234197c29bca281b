"""Letting the tool choose: `quality` and `max_bytes`."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import PHOTO, as_rgba, command, encoded, mse, photo, pictures
from test_animation import movie, with_dot

from quantize import QuantizeError, quantize, read_image
from quantize.color.pixels import as_pixels, pack
from quantize.dithering.dither import lossy_mapper
from quantize.options import Options

SMALL = photo()[::2, ::2]


def score(picture, k):
    return quantize(picture, k, quality=100).quality


@pytest.mark.parametrize("quality", [30, 60, 75])
def test_quality_picks_a_k_that_reaches_it_when_one_less_does_not(quality):
    result = quantize(SMALL, quality=quality)
    k = len(result.palette)
    assert score(SMALL, k - 1) < quality <= result.quality == score(SMALL, k)
    assert result.to_bytes() == quantize(SMALL, k).to_bytes()


def test_quality_100_is_exact_or_as_near_as_k_allows():
    few = quantize(SMALL, 23).to_array()
    assert np.array_equal(quantize(few, quality=100).to_array(), few)
    result = quantize(SMALL, 40, quality=100)
    assert len(result.palette) == 40 and result.quality < 100


@settings(max_examples=settings().max_examples // 2)
@given(pictures(), st.floats(0.2, 1.2), st.sampled_from([None, "none", "bayer"]))
def test_a_budget_is_never_passed(picture, part, dither):
    budget = int(part * len(quantize(picture).to_bytes()))
    try:
        result = quantize(picture, max_bytes=budget, dither=dither)
    except QuantizeError as error:
        assert "the smallest takes" in str(error) and budget < len(quantize(picture, 2).to_bytes())
        return
    assert len(result.to_bytes()) <= budget
    shown, alpha = as_rgba(read_image(result.to_bytes())), as_rgba(picture)[..., 3]
    assert np.array_equal(shown, as_rgba(result.to_array()))
    assert (shown[alpha == 255, 3] == 255).all() and not shown[alpha == 0].any()


@pytest.mark.parametrize("k", [16, 64])
def test_a_budget_looks_better_than_the_plain_file_of_its_size(k):
    budget = len(quantize(SMALL, k).to_bytes())
    result = quantize(SMALL, max_bytes=budget)
    assert result.quality > score(SMALL, k) + 3 and len(result.to_bytes()) > 0.95 * budget
    assert result.to_bytes() == quantize(SMALL, max_bytes=budget, threads=1).to_bytes()


def test_a_large_picture_fills_its_budget():
    picture = np.tile(photo(), (3, 3, 1)) ^ (np.arange(1800) // 600).astype(np.uint8)[:, None]
    assert 0.95e6 / 2 < len(quantize(picture, max_bytes="0.5M").to_bytes()) <= 1e6 / 2


def test_a_budget_is_not_misjudged_from_bands_that_are_busier_than_the_rest():
    picture = np.full((1920, 1000, 3), 255, np.uint8)
    busy = np.arange(1920) // 32 % 3 == 0
    picture[busy] = np.tile(photo(), (2, 2, 1))[: busy.sum(), :1000]
    plain = quantize(picture, 32, quality=100)
    budget = len(plain.to_bytes())
    result = quantize(picture, max_bytes=budget)
    assert result.quality > plain.quality and 0.9 * budget < len(result.to_bytes()) <= budget


def test_a_wrong_colour_does_not_streak_across_a_flat_area():
    picture = np.full((8, 600, 3), 100, np.uint8)
    picture[:, :100] = 110
    pixels, options = as_pixels(picture), Options(dither="none")
    palette = pack(picture[0, [0, -1]])
    indices = lossy_mapper(pixels, palette, options, 4e-4)(pixels, 1)
    assert not indices[:, :90].any() and indices[:, 110:].all()


@pytest.mark.parametrize("format", ["gif", "webp", "tiff"])
def test_the_budget_is_for_one_format(format):
    result = quantize(SMALL, max_bytes=15_000, format=format)
    assert len(result.to_bytes()) <= 15_000 and mse(SMALL, result.to_array()) < 1500
    with pytest.raises(QuantizeError, match="format='bmp'"):
        result.to_bytes("bmp")


def test_a_budget_holds_for_animations_and_given_palettes():
    data = movie(with_dot(SMALL[:80, :80]), "gif")
    assert len(quantize(data, max_bytes=4000).to_bytes()) <= 4000
    palette = quantize(SMALL, 30).palette
    result = quantize(SMALL, palette=palette, max_bytes=10_000)
    assert result.palette == palette and len(result.to_bytes()) <= 10_000


def test_a_blank_sample_does_not_choose_the_row_filter():
    picture = np.cumsum(np.random.default_rng(0).integers(-2, 3, (640, 640)), 1).astype(np.uint8)
    picture[np.arange(640) // 32 % 5 == 0] = 0
    sizes = [len(quantize(picture, effort=effort).to_bytes()) for effort in (6, 7)]
    assert sizes[1] < 0.8 * sizes[0]


def test_row_filters_are_used_where_they_pay():
    ramp = np.cumsum(np.random.default_rng(0).integers(-2, 3, (200, 200)), 1).astype(np.uint8)
    data = quantize(ramp, effort=7).to_bytes()
    assert np.array_equal(read_image(data)[..., 0], ramp)
    assert len(data) < 0.8 * len(quantize(ramp, effort=6).to_bytes())


def test_the_command_names_its_goal_and_says_when_nothing_fits(in_scratch):
    (in_scratch / "a.png").write_bytes(encoded(SMALL))
    report = json.loads(command("a.png", "--max-size", "20kB", "--quality", 95, "--json").stdout)
    assert report["output"] == "a-q95-max20k.png" and report["output_bytes"] <= 20_000
    assert 0 < report["quality"] < 95
    done = command(PHOTO, "--max-size", 90, "-o", "b.png")
    assert done.returncode == 1 and "fits in 90 bytes" in done.stderr
    assert command("a.png", "--max-size", "big").returncode == 2


def test_progress_rises_to_one():
    seen = []
    quantize(SMALL, quality=50, progress=seen.append)
    assert len(seen) > 3 and seen == sorted(seen) and 0 < seen[0] < seen[-1] == 1


@pytest.mark.parametrize(
    "goal", [("--quality", 60), ("--max-size", "15k"), ("--dither", "fs", "-k", 9)]
)
def test_a_second_run_in_place_loses_no_more(in_scratch, goal):
    (path := in_scratch / "a.png").write_bytes(original := encoded(SMALL))
    command("a.png", "--in-place", *goal)
    first = path.read_bytes()
    assert command("a.png", "--in-place", *goal).returncode == 0
    assert path.read_bytes() == first != original
