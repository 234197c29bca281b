"""Colour classes, real data and models."""

import json
import pickle
from io import BytesIO

import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from samples import encoded, noise, photo, pictures, squared_distances
from skimage.color import rgb2lab
from skimage.measure import label as connected
from skimage.measure import regionprops

from quantize import QuantizeError, SegmentModel, fit_model, segment
from quantize.segmentation.smooth import EDGE_VARIANCES, smoothed

MODEL_VERSION_1 = """{"format": "quantize-model", "version": 1, "space": "bands",
    "offset": [10, 0], "scale": [0.5, 1], "centers": [[-1, 0], [1, 0]], "variance": 0.25}"""


def halves(low, high, bands, dtype):
    data = np.full((20, 30, bands), low, dtype)
    data[:, 15:] = high
    return data


def as_tiff(data, **settings):
    tifffile.imwrite(buffer := BytesIO(), data, **settings)
    return buffer.getvalue()


def as_npy(data):
    np.save(buffer := BytesIO(), data)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("bands", "save"),
    [
        (3, np.asarray),
        (3, imagecodecs.png_encode),
        (1, imagecodecs.png_encode),
        (1, lambda data: encoded(data[..., 0], "PPM")),
        (3, lambda data: as_tiff(data, photometric="rgb", compression="lzw")),
        (3, lambda data: as_tiff(data, byteorder=">", photometric="rgb")),
        (4, lambda data: as_tiff(data, photometric="rgb")),
        (8, lambda data: as_tiff(data, photometric="minisblack")),
        (8, lambda data: as_tiff(data, photometric="minisblack", planarconfig="contig")),
        (8, lambda data: as_tiff(np.moveaxis(data, 2, 0), planarconfig="separate")),
        (2, lambda data: as_tiff(np.moveaxis(data, 2, 0), imagej=True)),
        (5, as_npy),
        (5, lambda data: data.astype(">u2")[::-1]),
    ],
)
def test_sixteen_bits_keep_their_precision_and_units(bands, save):
    parts = segment(save(data := halves(1000, 1010, bands, np.uint16)), 2)
    assert parts.centers.tolist() == [[1000] * bands, [1010] * bands]
    assert np.array_equal(np.atleast_3d(parts.mean_image()), data)
    assert np.ptp(parts.colors, axis=0).max() > 50


@pytest.mark.parametrize(
    ("low", "high", "dtype"),
    [
        (1e12, 1e12 + 1, "f8"),
        (-5, 3, "i2"),
        (0, 1e-30, "f4"),
        (0, 1, bool),
        (2, 3, "f2"),
        (2**40, 2**40 + 2, "i8"),
    ],
)
def test_any_numbers(low, high, dtype):
    parts = segment(data := halves(low, high, 1, dtype), 5)
    assert parts.areas.tolist() == [300, 300] and np.array_equal(parts.mean_image(), data[..., 0])


@pytest.mark.parametrize("how", ["nan", "nodata", "tag", "masked"])
def test_a_border_without_data_stays_out_of_everything(how):
    inner = halves(1, 2, 8, np.float32) + np.random.default_rng(0).normal(
        0, 0.01, (20, 30, 8)
    ).astype("f4")
    data = np.pad(inner, ((2, 2), (2, 2), (0, 0)))
    data[(data == 0).all(2), 3] = np.nan if how == "nan" else -3.4e38
    source = {
        "tag": as_tiff(
            data,
            planarconfig="contig",
            photometric="minisblack",
            extratags=[(42113, "s", 0, "-3.4e+38")],
        ),
        "masked": np.ma.masked_less(data, -1),
    }.get(how, data)
    parts = segment(source, 2, smooth=1, min_area=4, nodata=-3.4e38 if how == "nodata" else None)
    assert np.array_equal(parts.labels, np.pad(halves(1, 2, 1, int)[..., 0], 2))
    assert parts.centers == pytest.approx(np.array([[1] * 8, [2] * 8]), abs=0.01)
    assert [row["share"] for row in parts.table()] == [0.5, 0.5]


def test_nodata_zero_does_not_take_pure_colours():
    picture = np.array([[[0, 0, 0], [255, 0, 0], [9, 9, 9]]], np.uint8)
    assert segment(picture, nodata=0).labels.tolist() == [[0, 2, 1]]


@given(
    pictures(),
    st.integers(1, 12),
    st.sampled_from([0, 1]),
    st.sampled_from([0, 9]),
    st.integers(0, 9),
)
def test_areas_add_up_and_match_regionprops(picture, k, smooth, min_area, seed):
    mask = noise(*picture.shape[:2], seed=seed) >= 25 * seed
    valid = mask & (picture[..., 3] > 0 if picture.shape[2] == 4 else True)
    if not valid.any():
        return
    before = picture.copy()
    parts = segment(picture, k, mask=mask, smooth=smooth, min_area=min_area)
    assert np.array_equal(parts.labels > 0, valid) and parts.areas.sum() == valid.sum()
    assert np.array_equal(picture, before) and len(parts) <= k
    table = parts.table()
    for region in regionprops(parts.labels, picture[..., :3]):
        row = table[region.label - 1]
        assert (row["pixels"], row["min_row"], row["min_col"], row["max_row"], row["max_col"]) == (
            region.area,
            *region.bbox,
        )
        assert (row["centroid_row"], row["centroid_col"]) == pytest.approx(region.centroid)
        assert parts.centers[region.label - 1] == pytest.approx(region.intensity_mean)


@pytest.mark.parametrize("convert", [np.asarray, lambda p: p * np.uint16(257), lambda p: p / 255])
def test_each_pixel_gets_its_nearest_class_from_dark_to_light(convert):
    picture = photo()[::3, ::3]
    parts = segment(convert(picture), 6, space="lab")
    distances = squared_distances(rgb2lab(picture).reshape(-1, 3), parts.model.centers)
    chosen = distances[np.arange(len(distances)), parts.labels.ravel() - 1]
    assert (np.sqrt(chosen) - np.sqrt(distances.min(1))).max() < 0.02
    assert (np.diff(parts.model.centers[:, 0]) > 0).all()


def test_scaling_lets_a_narrow_band_count():
    rng = np.random.default_rng(0)
    data = np.dstack([halves(0, 1, 1, float), rng.normal(0, 100, (20, 30))])
    assert sorted(segment(data, 2, scale=True).centers[:, 0]) == [0, 1]
    assert segment(data, 2).centers[:, 0] == pytest.approx([0.5, 0.5], abs=0.1)


def test_smoothing_clears_speckle_and_keeps_edges():
    truth = np.hypot(*np.ogrid[-60:60, -70:70]) < 40
    data = truth + np.random.default_rng(0).normal(0, 0.35, truth.shape)
    wrong = [(segment(data, 2, smooth=smooth).labels != truth + 1).mean() for smooth in (0, 1)]
    assert wrong[0] > 0.05 and wrong[1] < wrong[0] / 8
    clean = np.zeros((40, 40))
    clean[20], clean[5:9, 5:9] = 1, 1
    noisy = clean + np.random.default_rng(0).normal(0, 0.03, clean.shape)
    assert np.array_equal(segment(noisy, 2, smooth=3).labels, clean + 1)


def test_smoothing_ends_where_no_pixel_can_lower_the_energy():
    rng, (height, width) = np.random.default_rng(1), (9, 40)
    planes, costs = rng.random((2, 512), np.float32), rng.random((3, 512), np.float32)
    start = costs[:, : height * width].argmin(0).reshape(height, width).astype(np.uint8) + 1
    labels = smoothed(start, costs, planes, 0.01, 0.1, 50)
    unsettled = 0
    for y, x in np.ndindex(height, width):
        energy = costs[:, y * width + x].astype(float)
        for row, column in np.ndindex(3, 3):
            if (
                (row, column) != (1, 1)
                and 0 <= (v := y + row - 1) < height
                and 0 <= (u := x + column - 1) < width
            ):
                contrast = np.square(planes[:, y * width + x] - planes[:, v * width + u]).sum()
                energy[labels[v, u] - 1] -= 0.1 / (1 + contrast / (EDGE_VARIANCES * 0.01))
        unsettled += energy.argmin() + 1 != labels[y, x]
    # Neighbours in one vector move at once, and a rare pair keeps swapping.
    assert unsettled <= 6 and (labels != start).sum() > 30


@given(pictures(channels=(1, 3)), st.integers(2, 9), st.integers(2, 60))
def test_no_piece_is_under_min_area_and_large_ones_stay(picture, k, least):
    before, after = (segment(picture, k, min_area=area).labels for area in (0, least))
    pieces = connected(before, connectivity=1)
    large = np.bincount(pieces.ravel())[pieces] >= least
    assert np.array_equal(before[large], after[large])
    assert np.bincount(connected(after, connectivity=1).ravel())[1:].min() >= min(least, after.size)


def test_a_speck_joins_the_neighbour_that_is_most_like_it():
    picture = halves(0, 250, 1, np.uint8)
    picture[5:8, 14], picture[12:15, 15] = 170, 80
    assert segment(picture, 4, min_area=5).labels[[6, 13], [14, 15]].tolist() == [4, 1]


def test_labels_do_not_depend_on_threads():
    picture = np.tile(photo(), (2, 2, 1))
    first, second = (segment(picture, smooth=1, min_area=9, threads=n) for n in (1, 5))
    assert np.array_equal(first.labels, second.labels) and np.array_equal(
        first.centers, second.centers
    )


@pytest.mark.parametrize("space", [None, "bands"])
def test_a_class_keeps_its_number_in_another_picture(in_scratch, space):
    parts = pickle.loads(pickle.dumps(segment(photo(), 6, space=space)))
    parts.model.save("model.json")
    corner = segment(photo()[:30, :30], model="model.json")
    assert np.array_equal(corner.labels, parts.labels[:30, :30]) and len(corner) == 6
    absent = corner.areas == 0
    assert absent.any() and corner.centers[absent] == pytest.approx(parts.centers[absent], abs=4)


def test_a_model_of_many_pictures_has_the_classes_of_all():
    flats = [
        np.full((9, 9, 3), color, np.uint8) for color in [(250, 250, 0), (0, 0, 90), (200, 0, 0)]
    ]
    model = fit_model(flats, 3)
    assert [segment(flat, model=model).labels.max() for flat in flats] == [3, 1, 2]


def test_model_format_version_1_opens_whole(in_scratch):
    (in_scratch / "m.json").write_text(MODEL_VERSION_1)
    assert segment(np.array([[[9.0, 5], [11, 5]]]), model="m.json").labels.tolist() == [[1, 2]]
    assert (
        json.loads(SegmentModel.load("m.json").to_bytes()).items()
        >= json.loads(MODEL_VERSION_1).items()
    )


@pytest.mark.parametrize(
    "change",
    [
        {"version": 2},
        {"space": "hsv"},
        {"space": "lab"},
        {"centers": [[1], [2, 3]]},
        {"scale": [1]},
        {"variance": None},
        {"format": 1},
    ],
)
def test_a_damaged_model_is_refused(in_scratch, change):
    (in_scratch / "m.json").write_text(json.dumps(json.loads(MODEL_VERSION_1) | change))
    with pytest.raises(QuantizeError, match=r"^m\.json: "):
        SegmentModel.load("m.json")


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        (noise(8, 50, 60), {}, "moveaxis"),
        (noise(5, 5, 5, 5), {}, "shape"),
        (noise(9, 9), {"mask": np.ones((3, 3))}, "3x3"),
        (noise(9, 9), {"mask": np.zeros((9, 9))}, "no pixel"),
        (noise(9, 9, 6), {"space": "lab"}, "6 bands"),
        (noise(9, 9), {"smooth": -1}, "smooth"),
        (as_tiff(noise(3, 9, 9), imagej=True, metadata={"axes": "ZYX"}), {}, "slices"),
        (as_npy(np.array([None])), {}, "pickle"),
        (as_npy(noise(9, 9))[:-5], {}, "cut off"),
    ],
    ids=range(9),
)
def test_bad_input_is_refused(source, options, cause):
    with pytest.raises(QuantizeError, match=cause):
        segment(source, **options)


@pytest.mark.parametrize(("dtype", "bands"), [(np.uint8, 3), (np.uint16, 4)])
def test_a_small_distinct_class_is_found_wherever_it_lies(dtype, bands):
    generator = np.random.default_rng(0)
    plain = generator.normal(30, 2, (700, 700, bands)).astype(dtype)
    plain[:, 350:] += 40
    for top, left in generator.integers(0, 680, (6, 2)):
        data = plain.copy()
        data[top : top + 14, left : left + 14] = 250
        assert segment(data, 3).areas[2] == 196


def tiff_bytes(*pages):
    with tifffile.TiffWriter(buffer := BytesIO()) as writer:
        for data, settings in pages:
            writer.write(data, metadata=None, **settings)
    return buffer.getvalue()


def test_every_way_in_which_a_geotiff_marks_no_data():
    def stating(value):
        return {"extratags": [(42113, "s", 0, value, True)]}

    known = np.arange(20)[:, None].repeat(30, 1) >= 5
    colormap = np.arange(3 * 256, dtype=np.uint16).reshape(3, 256) * 64
    indices = np.where(known, halves(0, 100, 1, np.uint8)[..., 0], np.uint8(255))
    floats = np.where(known, halves(5, 9, 1, np.float32)[..., 0], np.finfo(np.float32).min)
    for data in (
        tiff_bytes((halves(9, 200, 3, np.uint8), {}), (known, {"subfiletype": 4})),
        tiff_bytes((indices, {"colormap": colormap} | stating("255"))),
        tiff_bytes((floats, stating("-3.40282e+38"))),
    ):
        parts = segment(data, 2)
        assert np.array_equal(parts.labels > 0, known) and parts.areas.tolist() == [225, 225]


def test_a_mask_of_numbers_is_the_same_in_every_form(in_scratch):
    numbers = np.arange(600, dtype=np.uint8).reshape(20, 30) % 4
    np.save("mask.npy", with_gaps := np.where(numbers, numbers, np.nan))
    for mask in numbers, numbers[..., None], with_gaps, "mask.npy", encoded(numbers):
        parts = segment(halves(0, 9, 1, np.uint8), 2, mask=mask)
        assert np.array_equal(parts.labels > 0, numbers > 0)


def test_a_model_of_raw_values_refuses_another_depth(in_scratch):
    shallow, deep = halves(10, 200, 1, np.uint8), halves(2570, 51400, 1, np.uint16)
    fit_model(shallow, 2).save("model.json")
    with pytest.raises(QuantizeError, match="run to 65535"):
        segment(deep, model="model.json")
    with pytest.raises(QuantizeError, match="depths"):
        fit_model([shallow, deep], 2)
    assert segment(deep, model=fit_model(shallow, 2, space="oklab")).areas.tolist() == [300, 300]
    with pytest.raises(QuantizeError, match="leave out method"):
        segment(shallow, model="model.json", method="gmm")


def test_gray_and_bilevel_tiffs_are_seen_as_a_viewer_shows_them():
    gray = halves(0, 255, 1, np.uint8)[..., 0]
    for data, settings, expected in [
        (gray > 0, {"photometric": "minisblack"}, gray),
        (gray > 0, {"photometric": "miniswhite"}, ~gray),
        (gray, {"photometric": "miniswhite"}, ~gray),
        (gray, {"extratags": [(274, "H", 1, 6, True)]}, np.rot90(gray, -1)),
    ]:
        shown = segment(tiff_bytes((data, settings)), 2).to_pil().convert("L")
        assert np.array_equal(shown, expected)


def test_deep_samples_stay_as_they_are_stored_in_any_format():
    data = halves(1000, 1010, 3, np.uint16)
    for source in (
        b"P6 30 20 65535\n" + data.astype(">u2").tobytes(),
        b"P5 30 20 4095\n" + data[..., 0].astype(">u2").tobytes(),
        imagecodecs.jpeg2k_encode(data, level=0, codecformat="jp2"),
        tiff_bytes((halves(1000, 1010, 4, np.uint16), {"photometric": "separated"})),
    ):
        assert segment(source, 2).centers[:, 0].tolist() == [1000, 1010]


@pytest.mark.parametrize(("value", "space"), [(1.1, "oklab"), (9, None)])
@pytest.mark.parametrize("place", [0, 1])
def test_the_range_of_floats_does_not_depend_on_where_a_value_lies(value, space, place):
    data = photo() / np.float32(255)
    data[place, place] = value
    assert fit_model(data, 2).frame.space == space


def test_a_hot_pixel_does_not_darken_the_overlay():
    data = np.arange(10_000, dtype=np.uint16).reshape(100, 100) // 10
    data[0, 0] = 65535
    assert np.median(segment(data, 2).overlay()) > 100


def test_a_model_is_fitted_on_a_folder(in_scratch):
    (in_scratch / "scans").mkdir()
    for value in 5, 900:
        np.save(f"scans/{value}.npy", np.full((8, 8), value, np.uint16))
    assert segment(halves(5, 900, 1, np.uint16), model=fit_model("scans", 2)).areas.all()
