import warnings

import numpy as np
import pytest
from samples import composites, noise
from skimage.color import rgb2lab

from quantize.color.background import flatten
from quantize.color.pixels import pack
from quantize.color.spaces import from_space, named_space, oklab, to_space

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # about optional packages that it lacks
    import colour

GRAYS = np.arange(256, dtype=np.uint8).repeat(3).reshape(-1, 3)
CORNERS = (255 * np.indices((2, 2, 2)).reshape(3, -1).T).astype(np.uint8)
COLORS = np.concatenate([noise(20000, 3), noise(2000, 3) // 16, GRAYS, CORNERS])


def test_lab_matches_scikit_image():
    np.testing.assert_allclose(
        to_space(pack(COLORS), named_space("lab")), rgb2lab(COLORS), atol=5e-4
    )


def test_oklab_matches_colour_science():
    expected = colour.XYZ_to_Oklab(colour.sRGB_to_XYZ(COLORS / 255))
    np.testing.assert_allclose(to_space(pack(COLORS), oklab()), expected, atol=3e-4)


def test_the_default_space_is_the_documented_one():
    from colour.models.oklab import MATRIX_1_XYZ_TO_LMS, MATRIX_2_LMS_TO_LAB

    cones = colour.sRGB_to_XYZ(COLORS / 255) @ MATRIX_1_XYZ_TO_LMS.T
    lab = (np.cbrt(cones + 0.0065) - np.cbrt(0.0065)) @ MATRIX_2_LMS_TO_LAB.T
    lab[:, 1:] = lab[:, 1:] @ [[1.36, -0.2], [-0.2, 1.78]]
    lab[:, 1:] *= 2 / (1 + np.sqrt(1 + 11 * np.hypot(lab[:, 1:2], lab[:, 2:])))
    np.testing.assert_allclose(to_space(pack(COLORS), named_space("oklab")), lab, atol=5e-4)


def test_rgb_is_exact():
    np.testing.assert_array_equal(to_space(pack(COLORS), named_space("rgb")), COLORS)


@pytest.mark.parametrize("name", ["oklab", "lab", "rgb"])
@pytest.mark.parametrize("dims", [3, 4])
def test_colours_survive_the_round_trip(name, dims):
    packed, space = pack(COLORS if dims == 3 else noise(20000, 4)), named_space(name)
    np.testing.assert_array_equal(from_space(to_space(packed, space, dims), space), packed)


def test_distance_with_alpha_is_the_mean_error_over_black_and_white():
    first, second = noise(2, 500, 4)
    offsets = np.subtract(*(to_space(pack(c), named_space("rgb"), 4) for c in (first, second)))
    expected = np.square(composites(first) - composites(second)).sum(2).mean(0)
    np.testing.assert_allclose(np.square(offsets).sum(1), expected, rtol=1e-4)


def test_flatten_rounds_to_the_nearest_level():
    picture = noise(300, 300, 4)
    np.testing.assert_array_equal(flatten(picture, (255, 255, 255)), composites(picture)[1].round())
