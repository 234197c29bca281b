"""Dithering: against a plain scan, and the cases on which other tools fail."""

import colorsys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import as_rgba, noise, photo, pictures, spaces

from quantize import QuantizeError, quantize, remap
from quantize.color.pixels import as_pixels, pack
from quantize.color.spaces import LINEAR, linear_light
from quantize.dithering.diffusion import diffuse
from quantize.dithering.gains import Gains, as_bits
from quantize.dithering.thresholds import thresholds

KINDS = "fs", "atkinson", "bayer", "blue-noise"
INKS = ["000", "fff", "d02010", "e8d020", "2040a0", "308040"]
each_kind = pytest.mark.parametrize("kind", KINDS)
# As published: (right, down, part).
SPREADS = {
    "fs": [(1, 0, 7 / 16), (-1, 1, 3 / 16), (0, 1, 5 / 16), (1, 1, 1 / 16)],
    "atkinson": [(*at, 1 / 6) for at in [(1, 0), (2, 0), (-1, 1), (0, 1), (1, 1), (0, 2)]],
}


def flat(color, side=192):
    return np.full((side, side, 3), color, np.uint8)


def mean_light(picture):
    return LINEAR[picture].reshape(-1, 3).mean(0)


@pytest.mark.parametrize("name", SPREADS)
@pytest.mark.parametrize("shape", [(1, 1), (70, 45), (3, 200), (90, 1), (34, 2200)])
def test_diffusion_is_a_plain_scan(name, shape):
    """The scan is replayed with the kernel's choices, so that a near tie cannot derail it."""
    picture, grays, strength = noise(*shape, 1), np.array([0, 150, 210, 255], np.uint8), 0.9
    palette, none = pack(grays[:, None].repeat(3, 1)), np.empty(0, np.uint32)
    gains = Gains(as_bits(none), strength, 1.0)
    found = diffuse(palette, linear_light(), name, gains, none, 0.0, as_pixels(picture), 2)
    owed = np.zeros((shape[0] + 2, shape[1] + 3))
    column = sum(part for right, _, part in SPREADS[name] if not right)
    strength /= column if shape[1] == 1 else 1  # a single column passes all of its error down
    for y, x in np.ndindex(shape):
        errors = LINEAR[picture[y, x, 0]] + strength * owed[y, x] - LINEAR[grays]
        assert abs(errors[found[y, x]]) <= abs(errors).min() + 1e-4
        for right, down, part in SPREADS[name]:
            owed[y + down, x + right] += part * errors[found[y, x]]


@each_kind
@pytest.mark.parametrize("gray", [60, 128, 220])
def test_light_adds_linearly(kind, gray):
    white = remap(flat(gray), ["black", "white"], dither=kind).indices.mean()
    assert white == pytest.approx(LINEAR[gray], abs=0.006)


@each_kind
@pytest.mark.parametrize("color", [(150, 130, 110), (90, 110, 130), (200, 190, 120)])
def test_inks_mix_to_a_colour_within_their_reach(kind, color):
    shown = remap(flat(color), INKS, dither=kind).to_array()
    assert mean_light(shown) == pytest.approx(LINEAR[list(color)], abs=0.015)


@each_kind
@pytest.mark.parametrize("color", [(0, 0, 255), (0, 255, 0), (255, 0, 255), (255, 128, 0)])
def test_colours_out_of_reach_keep_their_hue_and_leave_no_trail(kind, color):
    picture = flat(128)
    picture[:96] = color
    shown = remap(picture, INKS, dither=kind).to_array()
    wanted, got = (
        colorsys.rgb_to_hsv(*mean_light(part[:96]) ** 0.45)[0] for part in (picture, shown)
    )
    assert abs((got - wanted + 0.5) % 1 - 0.5) < 30 / 360
    assert mean_light(shown[98:106]) == pytest.approx(LINEAR[[128] * 3], abs=0.04)


@each_kind
@pytest.mark.parametrize("upright", [False, True])
def test_a_flat_area_stays_clean_beside_a_dithered_gradient(kind, upright):
    picture = flat(198, 256)
    ramp = np.linspace([0, 40, 90], [255, 230, 160], 256 if upright else 128)
    picture[:, 128:] = ramp[:, None] if upright else ramp
    result = quantize(picture, 16, dither=kind)
    assert len(np.unique(result.indices[:, :128])) == 1
    assert (result.indices != quantize(picture, 16).indices)[:, 128:].mean() > 0.05


@given(pictures(), st.sampled_from(KINDS), st.integers(2, 300), spaces)
def test_a_picture_of_palette_colours_is_unchanged(picture, kind, k, space):
    reduced = quantize(picture, k)
    again = remap(reduced.to_array(), reduced.palette, dither=kind, space=space)
    assert np.array_equal(as_rgba(again.to_array()), as_rgba(reduced.to_array()))


@given(pictures(channels=[4]), st.sampled_from(KINDS), st.integers(2, 40))
def test_transparency_stays_put(picture, kind, k):
    alpha = as_rgba(quantize(picture, k, dither=kind).to_array())[..., 3]
    ends = np.isin(picture[..., 3], (0, 255))
    assert np.array_equal(alpha[ends], picture[..., 3][ends])


@each_kind
def test_alpha_is_dithered_too(kind):
    picture = np.zeros((64, 256, 4), np.uint8)
    picture[..., 3] = np.arange(256)
    palette = [(0, 0, 0, alpha) for alpha in (0, 85, 170, 255)]
    alpha = remap(picture, palette, dither=kind).to_array()[..., 3]
    assert alpha.reshape(64, 16, 16).mean((0, 2)) == pytest.approx(np.arange(7.5, 256, 16), abs=4)


@each_kind
def test_bytes_do_not_depend_on_threads(kind):
    picture = np.tile(photo()[:150], (1, 5, 1))
    assert len({quantize(picture, 40, dither=kind, threads=n).to_bytes() for n in (1, 2, 8)}) == 1


@each_kind
def test_strength_runs_from_none_to_full(kind):
    plain = remap(photo(), INKS).indices
    changed = [
        (remap(photo(), INKS, dither=kind, dither_strength=strength).indices != plain).mean()
        for strength in (0, 0.1, 0.5, 1)
    ]
    assert changed[0] == 0 and changed[1] < 0.12 and changed == sorted(set(changed))


def test_blue_noise_uses_every_threshold_and_has_no_coarse_pattern():
    table = thresholds("blue-noise")
    assert len(np.unique(table)) == table.size
    for level in 0.1, 0.5, 0.8:
        power = np.abs(np.fft.fft2((table < level) - level)) ** 2
        assert power[:5, :5].mean() < power.mean() / 8
        assert power.max() < 30 * power.mean()  # as a lattice would have


@pytest.mark.parametrize(
    "options",
    [{"dither": "sierra"}, {"dither": "fs", "dither_strength": 2}, {"dither_strength": 0.5}],
)
def test_bad_settings_are_refused(options):
    with pytest.raises(QuantizeError, match="dither"):
        quantize(photo(), **options)


@pytest.mark.parametrize("kind", SPREADS)
@pytest.mark.parametrize("shape", [(1, 500), (500, 1), (30, 1)])
def test_a_single_row_or_column_keeps_its_brightness(kind, shape):
    result = remap(np.full(shape, 128, np.uint8), ["black", "white"], dither=kind)
    assert result.palette.shares[1] == pytest.approx(0.216, abs=0.03)


@each_kind
def test_black_and_white_get_one_ink_each_on_a_real_display(kind):
    inks = ["#191e21", "#e0e8dc", "#b21318", "#efde44", "#2157ba", "#125f20"]
    assert not remap(flat((0, 0, 0)), inks, dither=kind).indices.any()
    assert (remap(flat((255, 255, 255)), inks, dither=kind).indices == 1).all()


def test_a_pattern_does_not_mix_gray_from_strong_colours():
    steps = np.linspace(0, 1, 100)
    chart = [[colorsys.hls_to_rgb(hue, light, 1) for hue in steps] for light in steps]
    picture = np.vstack([chart, np.broadcast_to(steps[:, None], (16, 100, 3))])
    ramp = quantize(picture, 16, dither="blue-noise").to_array()[100:]
    assert (np.ptp(ramp, axis=2) > 128).mean() < 0.01
