"""The promises of docs/promises.md, as properties of generated pictures."""

import multiprocessing
import os
from colorsys import rgb_to_hsv
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import (
    PHOTO,
    ROOT,
    as_rgba,
    distinct,
    mse,
    noise,
    palette_sizes,
    photo,
    pictures,
    python,
    spaces,
    squared_distances,
)

from quantize import QuantizeError, extract_palette, quantize, read_image, remap
from quantize.cluster import INITS
from quantize.color.pixels import pack
from quantize.color.spaces import named_space, to_space

settings = st.fixed_dictionaries(
    {},
    optional={
        "space": spaces,
        "method": st.sampled_from(["lloyd", "minibatch"]),
        "init": st.sampled_from(INITS),
        "effort": st.integers(1, 7),
        "protect": st.booleans(),
        "seed": st.integers(0, 99),
    },
)


@given(pictures(), palette_sizes, settings)
def test_exactly_k(picture, k, options):
    result, available = quantize(picture, k, **options), distinct(picture)
    assert len(result.palette) == distinct(result.palette.colors) == min(k, available)
    assert len(np.unique(result.indices)) == len(result.palette)
    assert result.indices.dtype == (np.uint8 if len(result.palette) <= 256 else np.uint16)
    if available <= k:
        np.testing.assert_array_equal(as_rgba(result.to_array()), as_rgba(picture))


@given(st.lists(pictures(), min_size=1, max_size=3), palette_sizes)
def test_exactly_k_for_a_set_of_pictures(group, k):
    palette = extract_palette(group, k)
    together = np.concatenate([as_rgba(picture).reshape(-1, 4) for picture in group])
    assert len(palette) == distinct(palette.colors) == min(k, distinct(together))
    assert (palette.shares > 0).sum() == (as_rgba(palette.colors)[:, 3] > 0).sum()


def assert_nearest(picture, result, space):
    colors, first = np.unique(as_rgba(picture).view(np.uint32), return_index=True)
    colors, first = colors[:: 1 + len(colors) // 2000], first[:: 1 + len(colors) // 2000]
    palette = pack(result.palette.colors)
    distances = squared_distances(*(to_space(c, named_space(space), 4) for c in (colors, palette)))
    distances[np.ix_(colors >> 24 == 255, palette >> 24 < 255)] = np.inf
    chosen = distances[np.arange(len(colors)), result.indices.ravel()[first]]
    assert (chosen <= distances.min(1) * (1 + 1e-4)).all()
    pairs = as_rgba(picture).view(np.uint32).ravel().astype(np.int64) << 16 | result.indices.ravel()
    assert len(np.unique(pairs)) == distinct(picture)


@given(pictures(), palette_sizes, settings)
def test_exactly_nearest(picture, k, options):
    assert_nearest(picture, quantize(picture, k, **options), options.get("space", "oklab"))


@given(pictures([1, 3]), palette_sizes, spaces)
def test_exactly_nearest_in_a_given_palette(picture, k, space):
    result = remap(picture, noise(k, 3), space=space)
    np.testing.assert_array_equal(result.palette.colors, noise(k, 3))
    assert_nearest(picture, result, space)


@given(pictures(), palette_sizes, settings, st.integers(2, 8))
def test_repeatable(picture, k, options, threads):
    first, second = (quantize(picture, k, threads=n, **options).to_bytes() for n in (1, threads))
    assert first == second


@pytest.mark.parametrize("channels", [3, 4])
def test_repeatable_when_every_stage_is_split_among_threads(channels):
    picture = noise(1500, 1500, channels)
    assert len({quantize(picture, 256, effort=6, threads=n).to_bytes() for n in (1, 2, 8)}) == 1


def test_the_seed_matters_and_the_container_does_not():
    rgba = as_rgba(photo())
    files = [
        quantize(source, 64).palette for source in (PHOTO, photo(), rgba, np.asfortranarray(rgba))
    ]
    assert all(palette == files[0] for palette in files)
    assert quantize(photo(), 64, seed=1).palette != files[0]


@given(pictures([4]), palette_sizes, settings)
def test_transparency_stays_put(picture, k, options):
    result, alpha = quantize(picture, k, **options), picture[..., 3]
    shown = as_rgba(result.to_array())[..., 3]
    assert (shown[alpha == 0] == 0).all() and (shown[alpha == 255] == 255).all()
    assert len(np.unique(result.indices[alpha == 0])) <= 1
    assert quantize(as_rgba(picture), k, **options).to_bytes() == result.to_bytes()


@given(
    st.sampled_from([0, 255]), st.integers(0, 300), st.integers(0, 500), st.integers(8, 64), spaces
)
def test_flat_white_and_black_survive(level, y, x, k, space):
    picture = photo().clip(6, 249)
    picture[y : y + 16, x : x + 16] = level
    assert (quantize(picture, k, space=space).to_array()[y : y + 16, x : x + 16] == level).all()


VIVID = [(0, 200, 0), (0, 0, 255), (255, 0, 255), (0, 220, 220), (140, 40, 220)]


@given(
    st.sampled_from(VIVID), st.integers(0, 390), st.integers(0, 590), st.integers(8, 256), spaces
)
def test_a_small_vivid_area_keeps_its_hue(color, y, x, k, space):
    picture = photo().copy()
    picture[y : y + 3, x : x + 3] = color
    hue, saturation, _ = rgb_to_hsv(
        *quantize(picture, k, space=space).to_array()[y + 1, x + 1] / 255
    )
    assert abs(hue - rgb_to_hsv(*color)[0]) < 15 / 360 and saturation > 0.4


@given(
    st.permutations([(200, 30, 30), (230, 140, 30), (30, 30, 200), (30, 150, 60), (128, 128, 128)]),
    st.integers(1, 5),
    st.sampled_from([(255, 255, 255), (0, 0, 0), (255, 0, 255)]),
)
def test_protection_never_costs_the_main_colours(colors, k, spot):
    picture = np.array(colors[:k], np.uint8)[None].repeat(200, 0).repeat(100, 1)
    picture[:8, :8] = spot
    assert abs(quantize(picture, k).to_array()[-1].astype(int) - picture[-1]).max() <= 3


@given(pictures(), palette_sizes, st.booleans())
def test_the_callers_array_is_never_changed(picture, k, writeable):
    original = picture.copy()
    picture.flags.writeable = writeable
    result = quantize(picture, k, background="red" if k % 2 else None, transparent_color="blue")
    remap(picture, ["#000", "#fff"])
    np.testing.assert_array_equal(picture, original)
    assert not np.shares_memory(result.indices, picture)


@given(st.binary(max_size=20))
def test_a_file_is_only_replaced_when_asked(tmp_path_factory, content):
    path, result = tmp_path_factory.mktemp("save") / "out.png", quantize(noise(4, 4, 3), 2)
    path.write_bytes(content)
    with pytest.raises(FileExistsError) as caught:
        result.save(path)
    assert isinstance(caught.value, QuantizeError) and path.read_bytes() == content
    result.save(path, force=True)
    assert path.read_bytes() == result.to_bytes() and os.listdir(path.parent) == ["out.png"]


def file_bytes(seed):
    return quantize(noise(600, 600, 3, seed=seed), 16).to_bytes()


def test_safe_from_many_threads():
    with ThreadPoolExecutor(8) as executor:
        assert list(executor.map(file_bytes, range(16))) == [file_bytes(seed) for seed in range(16)]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_safe_after_fork():
    expected = [file_bytes(seed) for seed in range(4)]
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(file_bytes, range(4)).get(60) == expected


GUEST = """
import gc, os, random, sys, warnings, numba, numpy as np
from PIL import Image, ImageFile
def state():
    config = {key: value for key, value in vars(numba.config).items() if key.isupper()}
    return repr([dict(os.environ), np.geterr(), np.get_printoptions(), np.random.get_state(),
        random.getstate(), Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES, config,
        gc.get_threshold(), sys.getswitchinterval()])
before = state()
import quantize
quantize.quantize(sys.argv[1], 16).to_bytes()
assert state() == before
assert numba.njit(lambda values: values[-1] + 1)(np.arange(3)) == 3
"""


def test_a_first_run_prints_nothing_and_changes_no_setting(tmp_path):
    done = python("-c", GUEST, PHOTO, env={"QUANTIZE_CACHE_DIR": str(tmp_path)})
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.parametrize("name", ["astronaut", "chelsea", "coffee"])
@pytest.mark.parametrize("k", [3, 4, 6])
def test_protection_leaves_a_photo_its_main_colours(name, k):
    picture = read_image(ROOT / "images" / f"{name}.jpg").copy()
    picture[:6, :6], picture[-6:, :6] = (0, 255, 0), (0, 0, 255)
    errors = [
        mse(picture, quantize(picture, k, protect=protect).to_array()) for protect in (True, False)
    ]
    assert errors[0] < 1.7 * errors[1]
