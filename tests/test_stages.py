"""Each image kernel against a version that anyone can read."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import as_rgba, mse, noise, photo, pictures

from quantize.cluster.points import from_rows
from quantize.color.pixels import BLACK, WHITE, as_pixels, pack, unpack
from quantize.color.spaces import named_space
from quantize.mapping.error import mean_squared_error
from quantize.mapping.nearest import map_pixels
from quantize.palettes.cells import BOX_SIZES, merge_cells
from quantize.palettes.histogram import count_colors, merge, thinned
from quantize.palettes.landmarks import find_landmarks
from quantize.palettes.repair import use_every_entry


def packed(picture):
    return as_rgba(picture).view(np.uint32).ravel()


@given(pictures())
def test_the_full_histogram_is_exact_and_in_morton_order(picture):
    codes, colors, counts = count_colors(as_pixels(picture), 1, 2)
    expected = dict(zip(*np.unique(packed(picture), return_counts=True), strict=True))
    assert dict(zip(colors, counts, strict=True)) == expected
    channels = unpack(colors).astype(int)
    woven = sum((channels[:, c] >> b & 1) << 4 * b + c for c in range(4) for b in range(8))
    assert (codes == woven).all() and (np.diff(codes) > 0).all()


@given(pictures(), st.integers(2, 50))
def test_a_sample_holds_real_colours_and_the_whole_weight(picture, stride):
    _, colors, counts = count_colors(as_pixels(picture), stride)
    assert np.isin(colors, packed(picture)).all() and counts.sum() == packed(picture).size


def test_texture_lowers_a_pixels_weight():
    picture = noise(9, 11, 3) // 8
    flat, expected = picture.reshape(-1, 3).astype(int), Counter()
    for at, color in enumerate(packed(picture)):
        texture = sum(3 * abs(flat[min(at + step, 98), 1] - flat[at, 1]) for step in (1, 11))
        expected[color] += 64 * 32 // (32 + min(texture, 128))
    _, colors, counts = count_colors(as_pixels(picture), masking=32)
    assert dict(zip(colors, counts, strict=True)) == expected


def test_a_sample_does_not_fall_in_step_with_stripes():
    stripes = np.tile(np.arange(8, dtype=np.uint8), 40000).reshape(400, 800, 1)
    counts = count_colors(as_pixels(stripes), 8).counts
    np.testing.assert_allclose(counts, np.full(8, 40000), rtol=0.06)


def test_a_large_picture_is_counted_exactly():
    picture = noise(2200, 2000, 3) & 0xF0
    _, colors, counts = count_colors(as_pixels(picture), 1, 2)
    order = colors.argsort()
    np.testing.assert_array_equal(
        (colors[order], counts[order]), np.unique(packed(picture), return_counts=True)
    )


def test_thinning_keeps_the_weight_where_it_was():
    picture = noise(300, 300, 3)
    picture[:100] = 77
    full = count_colors(as_pixels(picture))
    codes, colors, counts = thinned(full, 10000)
    assert len(codes) == pytest.approx(10000, rel=0.02)
    assert colors[counts.argmax()] == 0xFF4D4D4D
    running = full.counts.cumsum()[full.codes.searchsorted(codes)]
    assert abs(counts.cumsum() - running).max() <= 3


def test_merged_histograms_equal_that_of_the_joined_picture():
    halves = [count_colors(as_pixels(half)) for half in np.array_split(photo(), 2)]
    np.testing.assert_array_equal(merge(halves), count_colors(as_pixels(photo())))


@pytest.mark.parametrize("budget", [2, 40, 300])
def test_cells_are_the_means_of_an_octree_split_where_it_matters_most(budget):
    codes, colors, counts = count_colors(as_pixels(photo()[::9, ::9]))
    rows = unpack(colors)[:, :3].astype(np.float32)
    ratings = []
    for left, right in zip(codes[:-1].tolist(), codes[1:].tolist(), strict=True):
        bit = (left ^ right).bit_length() - 1
        ratings.append(counts[codes >> bit + 1 == left >> bit + 1].sum() * BOX_SIZES[bit])
    cuts = 1 + np.flatnonzero(np.array(ratings) > np.sort(ratings)[-budget] * (1 + 1e-6))
    groups = np.split(np.arange(len(rows)), cuts)

    cells = merge_cells(codes, from_rows(rows, counts), budget)
    held = np.flatnonzero(cells.weights)
    assert cells.weights.ravel()[held].tolist() == [counts[group].sum() for group in groups]
    means = [np.average(rows[group], 0, counts[group]) for group in groups]
    np.testing.assert_allclose(cells.rows(held), means, rtol=1e-5)


@pytest.mark.parametrize("y", range(7))
def test_landmarks_are_found_wherever_they_lie(y):
    for x in range(7):
        picture = np.full((60, 60, 3), 128, np.uint8)
        picture[y : y + 3, x : x + 3] = 255, 0, 0
        picture[20 + y, 20 + x : 27 + x] = 0, 255, 0
        picture[30 + y : 37 + y, x] = 0, 0, 255
        picture[40 + y : 48 + y, 40 + x : 48 + x] = 255
        picture[y : y + 5, 40 + x : 45 + x] = 0  # too small to be flat
        picture[50:57:2, 10:24:2] = 255, 0, 255  # lone pixels
        found = set(find_landmarks(as_pixels(picture)).colors.tolist())
        assert found - {0xFF00FF00, 0xFFFF0000} == {0xFF0000FF, WHITE} and BLACK not in found


def test_thin_lines_are_landmarks():
    picture = np.full((60, 60, 3), 128, np.uint8)
    picture[21, 20:29], picture[30:39, 4] = (0, 255, 0), (0, 0, 255)
    assert set(find_landmarks(as_pixels(picture)).colors.tolist()) == {0xFF00FF00, 0xFFFF0000}


@given(pictures([4]))
def test_alpha_extremes(picture):
    pixels = as_pixels(picture)
    assert [pixels.faintest, pixels.strongest] == [
        packed(picture).min(),
        packed(picture).max(),
    ]


@given(pictures(), st.sampled_from([1, 7, 300]))
def test_counts_and_error_of_a_mapping(picture, k):
    pixels, palette = (
        as_pixels(picture),
        pack(noise(k, 4)) | np.uint32(0xFF000000) * (np.arange(k, dtype=np.uint32) % 2 == 0),
    )
    indices, counts = map_pixels(pixels, palette, named_space("rgb"), 2)
    np.testing.assert_array_equal(counts, np.bincount(indices.ravel(), minlength=k))
    expected = mse(picture, unpack(palette)[indices])
    assert mean_squared_error(pixels, indices, palette, 2) == pytest.approx(expected, rel=1e-4)


def test_repair_gives_idle_entries_a_use():
    pixels, space = as_pixels(photo()), named_space("oklab")
    wasteful = pack(np.array([[90, 50, 20]] * 30 + [[0, 0, 255], [0, 255, 255]], np.uint8))
    repaired = use_every_entry(wasteful, count_colors(pixels, 9), space, wasteful[:0])
    assert len(repaired) == 32 and map_pixels(pixels, repaired, space)[1].all()
