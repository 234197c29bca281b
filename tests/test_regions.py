"""Superpixels and regions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import noise, photo, pictures
from skimage.measure import label as connected

from quantize import QuantizeError, regions, superpixels

DISC = np.hypot(*np.ogrid[-200:200, -300:300]) < 150


def assert_connected(parts, valid):
    assert np.array_equal(parts.labels > 0, valid) and parts.areas.all()
    assert connected(parts.labels, connectivity=1).max() == len(parts) == parts.labels.max()


def visible(picture):
    return picture[..., -1] > 0 if picture.shape[2] == 4 else np.ones(picture.shape[:2], bool)


@given(pictures(), st.integers(1, 60) | st.just(3000))
def test_superpixels_are_connected_and_cover_what_is_valid(picture, n):
    if visible(picture).any():
        assert_connected(superpixels(picture, n), visible(picture))


@pytest.mark.parametrize("n", [7, 50, 400, 5000])
@pytest.mark.parametrize(
    "mask", [None, DISC, DISC ^ np.roll(DISC, 40, 1)], ids=["all", "disc", "crescents"]
)
def test_the_count_is_close(n, mask):
    parts = superpixels(photo(), n, mask=mask)
    assert_connected(parts, np.ones(DISC.shape, bool) if mask is None else mask)
    assert abs(len(parts) - n) <= 0.1 * n + 2


@pytest.mark.parametrize("shape", [(1, 900), (900, 1), (3, 500)])
def test_thin_pictures(shape):
    assert len(superpixels(np.zeros(shape), 30)) == 30 and len(regions(noise(*shape), 4)) == 4


@pytest.mark.parametrize("n", [20, 400])
def test_superpixels_follow_an_edge_to_the_pixel(n):
    data = DISC[..., None] * np.arange(1.0, 7) + np.random.default_rng(0).normal(
        0, 0.1, (*DISC.shape, 6)
    )
    labels = superpixels(data, n).labels
    assert not np.intersect1d(labels[DISC], labels[~DISC]).size


def test_compact_superpixels_have_shorter_boundaries():
    lengths = [
        np.count_nonzero(np.diff(superpixels(photo(), compactness=c).labels)) for c in (3, 10, 100)
    ]
    assert lengths == sorted(lengths, reverse=True)


@given(pictures(), st.integers(1, 30) | st.just(700))
def test_there_are_exactly_n_connected_regions(picture, n):
    valid = visible(picture)
    if connected(valid, connectivity=1).max() <= n <= valid.sum():
        assert_connected(parts := regions(picture, n), valid)
        assert len(parts) == n
    else:
        with pytest.raises(QuantizeError, match=r"pixel"):
            regions(picture, n)


def test_regions_find_areas_that_differ_in_colour_or_only_in_texture():
    truth = np.where(DISC, 1, 2 * (np.arange(600) > 520))
    picture = np.array([(120, 120, 120), (120, 120, 120), (60, 90, 200)])[truth]
    picture += (DISC * np.random.default_rng(0).integers(-50, 51, DISC.shape))[..., None]
    labels = regions(picture.astype(np.uint8), 3).labels
    assert (labels == truth + 1).mean() > 0.96


@pytest.mark.parametrize("cut", [superpixels, regions])
def test_labels_do_not_depend_on_threads(cut):
    picture = np.tile(photo(), (3, 3, 1))
    assert np.array_equal(cut(picture, threads=1).labels, cut(picture, threads=4).labels)


@pytest.mark.parametrize("spread", [20, 60])
def test_noise_does_not_lower_the_count_of_superpixels(spread):
    grain = np.random.default_rng(0).normal(0, spread, photo().shape)
    assert 360 <= len(superpixels((photo() + grain).clip(0, 255).astype(np.uint8), 400)) <= 410


def test_regions_are_numbered_by_their_true_area():
    assert (np.diff(regions(photo(), 120).areas) <= 0).all()
