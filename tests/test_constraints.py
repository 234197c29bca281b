"""Given palettes, catalogues, kept colours, hardware grids and weights."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from samples import as_rgba, command, distinct, mse, noise, photo, pictures, squared_distances

from quantize import Palette, QuantizeError, extract_palette, quantize, remap
from quantize.cluster.swaps import improve, squared_costs
from quantize.color.grid import grid_levels

PLAIN = {"space": "rgb", "protect": False}


def test_order_and_unused_entries_reach_the_file(in_scratch):
    palette = Palette([(0, 0, 0), *noise(15, 3)])
    palette.save("p.act")
    indices = np.array([[0, 9, 4]] * 3, np.uint8)
    Image.fromarray(palette.colors[indices]).save("in.png")
    for name in "out.png", "out.gif":
        assert command("in.png", "--palette", "p.act", "-o", name).returncode == 0
        with Image.open(name) as image:
            assert np.array_equal(image, indices) and not image.has_transparency_data
            assert image.getpalette() == palette.colors.ravel().tolist()


def test_measured_colours_are_matched_and_the_device_s_are_written():
    device, measured = ["000", "fff", "f00"], Palette(["282830", "b0b0a8", "803020"])
    for dither in None, "fs":
        result = remap(photo(), device, measured=measured, dither=dither)
        assert result.palette == Palette(device)
        assert np.array_equal(result.indices, remap(photo(), measured, dither=dither).indices)


@pytest.mark.parametrize("seed", range(4))
def test_the_pick_from_a_small_catalogue_is_all_but_the_best(seed):
    picture, catalog = photo()[::6, ::6], noise(14, 3, seed=seed)
    costs = squared_distances(picture.reshape(-1, 3), catalog)
    best = min(costs[:, list(pick)].min(1).mean() for pick in combinations(range(14), 4))
    assert mse(picture, quantize(picture, 4, palette=catalog, **PLAIN).to_array()) <= 1.01 * best


def test_a_large_catalogue_keeps_its_order_and_names():
    catalog = Palette(noise(3000, 3), names=range(3000))
    result = quantize(photo(), 24, palette=catalog, **PLAIN)
    numbers = list(map(int, result.palette.names))
    assert numbers == sorted(numbers) and result.palette == Palette(catalog.colors[numbers])
    assert distinct(result.to_array()) == 24
    rounded = remap(
        quantize(photo(), 24, **PLAIN).palette.colors[None], catalog, space="rgb"
    ).to_array()[0]
    assert mse(photo(), result.to_array()) < mse(
        photo(), remap(photo(), rounded, space="rgb").to_array()
    )


@pytest.mark.parametrize(("count", "k", "fixed"), [(5, 1, 0), (70, 6, 2), (100, 40, 0)])
def test_no_single_swap_improves_on_the_swaps(count, k, fixed):
    rng = np.random.default_rng(count)
    rows, candidates, weights = rng.random((150, 3)), rng.random((count, 3)), rng.random(150)
    chosen, totals = improve(squared_costs(rows, candidates), weights, np.arange(k), fixed, 99)
    costs = squared_distances(rows, candidates) * weights[:, None]
    assert totals[-1] == pytest.approx(costs[:, chosen].min(1).sum(), 1e-5)
    assert list(chosen[:fixed]) == list(range(fixed))
    for slot in range(fixed, k):
        rest = costs[:, np.delete(chosen, slot)].min(1, initial=np.inf)
        assert np.minimum(costs, rest[:, None]).sum(0).min() >= totals[-1] * (1 - 1e-4)


@given(
    pictures(), st.integers(4, 40), st.sampled_from(["red", "#123456,white", [(0, 0, 0), "0f0"]])
)
def test_kept_colours_are_there_and_the_rest_are_used(picture, k, keep):
    result = quantize(picture, k, keep=keep)
    kept = as_rgba(remap(noise(1, 1, 3), keep).palette.colors)
    entries = {tuple(color) for color in as_rgba(result.palette.colors)}
    everything = np.vstack([as_rgba(picture).reshape(-1, 4), kept])
    assert len(entries) == len(result.palette) == min(k, distinct(everything))
    used = as_rgba(result.to_array()).reshape(-1, 4)
    assert entries == set(map(tuple, np.unique(np.vstack([used, kept]), axis=0)))


def test_the_rest_is_fitted_around_kept_colours():
    kept = quantize(photo(), 4, **PLAIN).palette.colors
    around = quantize(photo(), 8, keep=kept, **PLAIN).to_array()
    assert mse(photo(), around) < 0.6 * mse(photo(), remap(photo(), kept, space="rgb").to_array())


@given(pictures(), st.integers(2, 70), st.sampled_from([565, "444", (3, 3, 2), 1]))
def test_grid_colours_are_distinct_used_and_keep_transparency(picture, k, bits):
    result = quantize(picture, k, bits=bits)
    depths = {565: (5, 6, 5), "444": (4, 4, 4), 1: (1, 1, 1)}.get(bits, bits)
    for channel, depth in enumerate(depths):
        assert np.isin(result.palette.colors[:, channel], grid_levels(depth)).all()
    assert distinct(result.to_array()) == len(result.palette) <= k
    before, after = as_rgba(picture)[..., 3], as_rgba(result.to_array())[..., 3]
    assert (after[before == 255] == 255).all() and not after[before == 0].any()


@pytest.mark.parametrize(("k", "gain"), [(16, 0.99), (128, 0.95)])
def test_fitting_on_the_grid_beats_rounding(k, gain):
    rounded = np.rint(quantize(photo(), k, **PLAIN).palette.colors / 17).astype(np.uint8) * 17
    fitted = quantize(photo(), k, bits=444, **PLAIN)
    assert len(fitted.palette) == k
    assert mse(photo(), fitted.to_array()) < gain * mse(
        photo(), remap(photo(), rounded, space="rgb").to_array()
    )
    assert grid_levels(5)[[0, 1, 16, 31]].tolist() == [0, 8, 132, 255]


def test_weights_move_the_colours_to_what_matters(in_scratch):
    weights = np.zeros(photo().shape[:2])
    weights[:80, :120] = 3
    marked = quantize(photo(), 8, weights=weights)
    errors = [
        mse(photo()[:80, :120], r.to_array()[:80, :120]) for r in (marked, quantize(photo(), 8))
    ]
    assert errors[0] < errors[1] / 3 and distinct(marked.to_array()) == 8
    Image.fromarray(weights > 0).save("mask.png")
    assert quantize(photo(), 8, weights="mask.png").palette == marked.palette
    assert extract_palette(photo(), 1, weights=weights, **PLAIN).colors[0] == pytest.approx(
        photo()[:80, :120].mean((0, 1)), abs=2
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"k": 1, "keep": "red,blue"}, "2 kept colours"),
        ({"keep": "#ff000080"}, "opaque"),
        ({"bits": 5656}, "like 565"),
        ({"bits": 444, "keep": "#121212"}, "#111111"),
        ({"bits": 444, "palette": "red"}, "bits"),
        ({"palette": "red,blue", "keep": "green"}, "not in the palette"),
        ({"palette": "red,blue", "measured": "red"}, "as many"),
        ({"weights": np.ones((3, 3))}, "3x3"),
        ({"weights": -np.ones((3, 3))}, "negative"),
    ],
)
def test_constraints_that_cannot_hold_are_refused(options, cause):
    with pytest.raises(QuantizeError, match=cause):
        quantize(photo(), **options)


def test_the_palette_and_not_its_measurement_says_what_is_transparent():
    picture = np.array([[(255, 255, 255, 255), (0, 0, 0, 0)]], np.uint8)
    result = remap(picture, "transparent,black,white", measured="white,#222,#ccc")
    assert result.indices.tolist() == [[2, 0]] and len(result.palette) == 3


def test_a_kept_colour_is_not_confused_with_its_translucent_twin():
    result = quantize(photo(), 2, palette="#ff000080,black,white,red", keep="red")
    assert "#ff0000" in result.palette.hex() and result.palette.colors.shape == (2, 3)
