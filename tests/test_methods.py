"""Every method on pictures, and `k="auto"`."""

import json

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from samples import as_rgba, command, distinct, mse, photo, pictures, put, spaces

from quantize import QuantizeError, extract_palette, quantize, remap, segment
from quantize.cluster import INITS, METHODS, GaussianMixture, KMedoids
from quantize.cluster.breaks import optimal_centers

SMALL = photo()[::3, ::3]


@given(
    pictures(), st.integers(2, 40), st.sampled_from(list(METHODS)), st.sampled_from(INITS), spaces
)
def test_the_promises_hold_for_every_method(picture, k, method, init, space):
    result = quantize(picture, k, method=method, init=init, space=space)
    before, after = as_rgba(picture), as_rgba(result.to_array())
    assert distinct(after) == len(result.palette) == min(k, distinct(before))
    ends = np.isin(before[..., 3], (0, 255))
    assert np.array_equal(after[ends, 3], before[ends, 3])
    if before[..., 3].min() == 255:
        assert np.array_equal(remap(picture, result.palette, space=space).indices, result.indices)
    if method == "kmedoids":
        assert np.isin(after.view(np.uint32), before.view(np.uint32)).all()


@pytest.mark.parametrize("method", METHODS)
def test_every_method_makes_a_fair_palette_and_a_model_that_saves(in_scratch, method):
    errors = [mse(SMALL, quantize(SMALL, 12, method=name).to_array()) for name in (method, "lloyd")]
    assert errors[0] < (6 if method in ("spherical", "minkowski") else 2.2) * errors[1]
    parts = segment(SMALL, 4, method=method, smooth=1)
    parts.model.save("m.json")
    assert np.array_equal(segment(SMALL, model="m.json", smooth=1).labels, parts.labels)
    assert len(parts) == 4 and parts.areas.all()


def test_an_estimator_brings_its_settings_and_stays_unfitted():
    estimator = KMedoids(5, metric="chebyshev")
    assert (
        len(quantize(SMALL, method=estimator).palette) == len(segment(SMALL, method=estimator)) == 5
    )
    assert len(quantize(SMALL, 9, method=estimator).palette) == 9 and not hasattr(
        estimator, "labels_"
    )


@pytest.mark.parametrize("k", [3, 16, 100])
def test_gray_pictures_get_the_least_error_there_is(k):
    gray = np.tile(photo()[..., 1], (2, 2))
    counts = np.bincount(gray.ravel(), minlength=256)
    best = optimal_centers(np.arange(256), counts, k, np.arange(256))
    least = 3 * np.average(np.square(np.arange(256)[:, None] - best).min(1), weights=counts)
    for picture in gray, np.dstack([gray] * 3):
        shown = quantize(picture, k, space="rgb", protect=False).to_array()
        assert mse(gray[..., None], shown) == pytest.approx(least)


def test_spherical_classes_ignore_shading():
    truth = np.arange(90) // 30 + np.zeros((60, 1), int)
    picture = (
        np.array([(250, 60, 60), (60, 250, 60), (250, 250, 120)])[truth]
        * np.linspace(0.15, 1, 60)[:, None, None]
    )
    labels = segment(picture.astype(np.uint8), 3, method="spherical").labels
    assert len(np.unique(labels * 3 + truth)) == 3


def test_a_mixture_s_own_labels_count():
    rng = np.random.default_rng(0)
    data = np.hstack([rng.normal(0, 0.1, (50, 50)), rng.normal(2, 1, (50, 50))])
    parts = segment(data, 2, method=GaussianMixture())
    assert parts.areas[0] == pytest.approx(2500, 0.05) and segment(data, 2).areas[0] > 2900
    assert np.array_equal(parts.membership().argmax(2) + 1, parts.labels)
    with pytest.raises(QuantizeError, match="fuzzy"):
        segment(data, 2).membership()


def test_the_command_saves_memberships(in_scratch):
    put("a.png")
    assert command("segment", "a.png", "-k", 3, "--method", "fuzzy", "--membership").returncode == 0
    shares = tifffile.imread("a-segments.membership.tif")
    assert shares.shape == (60, 60, 3) and shares.sum(2) == pytest.approx(
        np.ones((60, 60)), abs=1e-5
    )


def test_a_damaged_estimator_is_refused(in_scratch):
    content = json.loads(segment(SMALL, 3, method="gmm").model.to_bytes())
    content["estimator"]["state"]["weights_"].pop()
    (in_scratch / "m.json").write_text(json.dumps(content))
    with pytest.raises(QuantizeError, match="weights_"):
        segment(SMALL, model="m.json")


@pytest.mark.parametrize("count", [1, 2, 6])
def test_auto_finds_the_colours_of_a_noisy_drawing(count):
    colors = np.array(
        [(230, 40, 40), (30, 30, 120), (240, 240, 240), (20, 150, 60), (240, 200, 30), (90, 90, 90)]
    )
    noise = np.random.default_rng(0).integers(-2, 3, (90, 120, 3)) * (count > 1)
    picture = (colors[np.arange(120) * count // 120] + noise).astype(np.uint8)
    found = (
        quantize(picture, "auto").palette,
        extract_palette(picture, "auto"),
        segment(picture, "auto"),
    )
    assert list(map(len, found)) == [count] * 3


def test_auto_in_the_commands(in_scratch):
    put("a.png")
    for words in [], ["palette"], ["segment"]:
        assert command(*words, "a.png", "-k", "auto").returncode == 0
    assert (in_scratch / "a-q70.png").read_bytes() == quantize("a.png", quality=70).to_bytes()


def test_auto_keeps_small_flat_colours_apart():
    picture = np.full((300, 300, 3), 255, np.uint8)
    for place, color in enumerate([(255, 0, 0), (0, 0, 255), (0, 160, 0)]):
        picture[100 * place : 100 * place + 30, :30] = color
    assert len(segment(picture, "auto")) == len(extract_palette(picture, "auto")) == 4
