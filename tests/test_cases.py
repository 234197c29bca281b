"""Small pictures on which other quantizers go wrong."""

import numpy as np
import pytest
from PIL import Image
from samples import PHOTO, composites, distinct, mse, noise, photo

from quantize import QuantizeError, quantize, remap

RED = 255, 0, 0
every_space = pytest.mark.parametrize("space", ["oklab", "lab", "rgb"])


@every_space
def test_a_red_patch_on_a_blue_gradient_stays_red(space):
    y, x = np.indices((128, 128))
    picture = np.dstack([x // 4, y, 127 + x]).astype(np.uint8)
    picture[60:63, 60:63] = RED
    assert (quantize(picture, 16, space=space).to_array()[60:63, 60:63] == RED).all()


def test_a_red_patch_in_twelve_megapixels_stays_red():
    picture = np.array(Image.open(PHOTO).resize((4000, 3000)))[..., ::-1].copy()
    picture[1234:1237, 2345:2348] = RED
    result, plain = quantize(picture, 16), quantize(picture, 16, protect=False)
    assert (result.palette.colors[result.indices[1234:1237, 2345:2348]] == RED).all()
    assert plain.palette.colors[plain.indices[1235, 2346], 1] > 30


@every_space
@pytest.mark.parametrize("dark", [8, 20, 30])
def test_the_two_darks_merge_and_blue_survives(space, dark):
    fields = [(255, 255, 255), RED, (255, 255, 0), (0, 0, 0), (dark,) * 3]
    picture = np.array(fields, np.uint8)[None].repeat(200, 0).repeat(40, 1)
    picture[:10, :20] = 0, 0, 255
    result = quantize(picture, 5, space=space)
    assert result.indices[-1, 130] == result.indices[-1, 170]
    assert {"#ffffff", "#ff0000", "#ffff00", "#0000ff"} < set(result.palette.hex())


@every_space
@pytest.mark.parametrize("flip", [0, 255])
@pytest.mark.parametrize("k", [2, 4])
def test_flat_white_or_black_stays_exact(space, flip, k):
    picture = np.full((128, 256), 255, np.uint8)
    picture[64:96], picture[96:] = np.arange(256), 235 + noise(32, 256) // 13
    assert (quantize(picture ^ flip, k, space=space).to_array()[:64] == 255 ^ flip).all()


@every_space
def test_white_goes_to_white(space):
    white = np.full((1, 1, 3), 255, np.uint8)
    assert remap(white, [[252] * 3, [255] * 3], space=space).indices.item() == 1


def test_one_pixel():
    palette = quantize(np.array([[[0x00, 0x9F, 0x3C]]], np.uint8), 16).palette
    assert palette.hex() == ["#009f3c"] and palette.shares.tolist() == [1]


def test_colours_one_level_apart_come_back():
    picture = np.dstack([np.arange(100, 140), np.full(40, 9), np.full(40, 200)]).astype(np.uint8)
    np.testing.assert_array_equal(quantize(picture, 256).to_array(), picture)


def test_one_colour_too_many():
    numbers = np.arange(257)
    picture = np.dstack([numbers % 7, numbers // 7 % 7, numbers // 49]).astype(np.uint8)
    assert distinct(quantize(picture, 256).to_array()) == 256


def test_a_gray_ramp_gets_every_entry_and_they_are_gray():
    shown = quantize(np.tile(np.arange(256, dtype=np.uint8), (64, 1)), 128).to_array()
    assert distinct(shown) == 128 and np.ptp(shown, axis=2).max() == 0


def test_one_odd_pixel_among_millions_is_kept_when_it_fits():
    picture = np.zeros((2000, 2000, 3), np.uint8)
    picture[777, 1333] = 1
    np.testing.assert_array_equal(quantize(picture, 2).to_array(), picture)


def test_noise_at_any_thread_count():
    assert len({quantize(noise(256, 256, 3), threads=n).to_bytes() for n in (1, 2, 8)}) == 1


def test_more_effort_gives_less_error_than_scikit_learn():
    from sklearn.cluster import KMeans

    picture = photo()[::2, ::2]
    theirs = KMeans(32, random_state=0).fit(picture.reshape(-1, 3).astype(float))
    low, high = (
        quantize(picture, 32, space="rgb", protect=False, effort=e).to_array() for e in (1, 10)
    )
    assert mse(picture, high) < theirs.inertia_ / len(theirs.labels_) < 1.15 * mse(picture, low)
    assert mse(picture, high) < mse(picture, low)


def test_the_ends_of_an_alpha_ramp_stay():
    picture = np.tile(np.array([*RED, 255], np.uint8), (8, 510, 1))
    picture[:, 255:, 3] = np.arange(254, -1, -1)
    alpha = quantize(picture, 4).to_array()[..., 3]
    assert (
        (alpha[:, :255] == 255).all() and (alpha[:, -1] == 0).all() and len(np.unique(alpha)) == 4
    )


def test_invisible_colours_do_not_count():
    picture = noise(100, 100, 4)
    picture[..., 3] = 0
    picture[:5], picture[5:8], picture[8:10] = (*RED, 255), (0, 99, 0, 255), (1, 2, 250, 255)
    palette = quantize(picture, 4).palette
    expected = {"#00000000": 0, "#ff0000": 0.5, "#006300": 0.3, "#0102fa": 0.2}
    assert dict(zip(palette.hex(), palette.shares, strict=True)) == expected


@pytest.mark.parametrize("lone_alpha", [0, 255])
def test_one_invisible_or_opaque_pixel_among_many_stays_so(lone_alpha):
    picture = noise(700, 700, 4).clip(1, 254)
    picture[123, 456, 3] = lone_alpha
    assert quantize(picture, 8).to_array()[123, 456, 3] == lone_alpha


def soft_disc(color):
    radius = np.hypot(*np.indices((128, 128)) - 64)
    picture = np.dstack([np.full((128, 128, 3), color), ((50 - radius) * 14).clip(0, 255)])
    return np.where(picture[..., 3:] < 1, [0, 255, 0, 0], picture).astype(np.uint8)


@every_space
def test_a_pale_disc_has_no_dark_dots(space):
    picture = soft_disc((250, 240, 225))
    shown = quantize(picture, 16, space=space).to_array()
    assert abs(composites(shown) - composites(picture)).max() < 14
    assert composites(shown)[1].min() >= 223


def test_the_colour_under_alpha_zero_is_black_or_chosen():
    sprite = soft_disc((200, 30, 30))
    assert quantize(sprite, 8).to_array()[0, 0].tolist() == [0, 0, 0, 0]
    shown = quantize(sprite, 8, transparent_color="#c81e1e").to_array()
    assert shown[0, 0].tolist() == [200, 30, 30, 0] and shown[..., 1].max() < 35


def test_a_background_flattens():
    shown = quantize(soft_disc((0, 0, 0)), background="White").to_array()
    np.testing.assert_array_equal(shown, composites(soft_disc((0, 0, 0)))[1].round())


def test_one_colour_cannot_hold_transparency_and_a_picture():
    with pytest.raises(QuantizeError, match="at least 2"):
        quantize(soft_disc(RED), 1)


def test_a_given_palette_keeps_its_order_and_gains_a_transparent_entry():
    result = remap(soft_disc((240, 10, 10)), ["000", "#FFF", "red", "#800000"])
    assert result.palette.hex() == ["#000000", "#ffffff", "#ff0000", "#800000", "#00000000"]
    np.testing.assert_array_equal(result.indices, np.where(soft_disc(RED)[..., 3] < 128, 4, 2))


def test_a_vivid_area_does_not_take_the_entry_of_a_pale_main_colour():
    fields = [(240, 195, 15)] + [(210, 200, 190)] * 2 + [(100, 140, 70)] * 8
    fields += [(170, 60, 50)] * 4 + [(60, 55, 45)] * 10
    picture = np.repeat(fields, 8, 0)[:, None] + noise(200, 100, 3) // 3 - 42
    shown = quantize(picture.clip(0, 255).astype(np.uint8), 4).to_array()
    assert np.ptp(np.median(shown[8:24], (0, 1))) < 140
