"""Animations, read back through Pillow's decoders."""

import json
import pickle
from io import BytesIO

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageSequence
from samples import as_rgba, command, distinct, encoded, mse, noise, photo

from quantize import QuantizeError, quantize, read_image

FORMATS = "gif", "png", "webp"
each_format = pytest.mark.parametrize("format", FORMATS)


def movie(frames, format="png", **settings):
    first, *rest = map(Image.fromarray, frames)
    settings = {
        "duration": 50,
        "loop": 0,
        "lossless": True,
        "disposal": 2 * (format == "gif"),
    } | settings
    return encoded(first, format, save_all=True, append_images=rest, **settings)


def decoded(data):
    """The frames, their durations, and the loop count."""
    image, frames, durations = Image.open(BytesIO(data)), [], []
    loop = image.info.get("loop")
    for frame in ImageSequence.Iterator(image):
        frames.append(as_rgba(frame.convert("RGBA")))
        durations.append(frame.info.get("duration"))
    return np.array(frames), durations, loop


def with_dot(background, count=8):
    frames = np.stack([background] * count)
    for number, frame in enumerate(frames):
        frame[10:14, 5 * number : 5 * number + 4] = 255
    return frames


@each_format
def test_frames_delays_and_loop_count_match_without_trails(format):
    frames = with_dot(np.zeros((30, 40, 4), np.uint8), 3)
    result = quantize(movie(frames, format, duration=[30, 200, 70], loop=3), 4)
    shown, durations, loop = decoded(pickle.loads(pickle.dumps(result)).to_bytes())
    assert np.array_equal(shown, frames) and (durations, loop) == ([30, 200, 70], 3)


def test_the_number_of_plays_carries_between_formats():
    frames = with_dot(noise(20, 50, 3), 2)
    assert decoded(quantize(movie(frames, loop=1)).to_bytes("gif"))[2] is None
    assert decoded(quantize(movie(frames, "gif", loop=2)).to_bytes("webp"))[2] == 3
    assert (
        sum(decoded(quantize(movie(with_dot(frames[0], 9), duration=100 / 3)).to_bytes("gif"))[1])
        == 300
    )


@given(
    st.integers(0, 999),
    st.sampled_from([(1, 1), (3, 5), (33, 20), (150, 120)]),
    st.sampled_from([2, 3, 4, 16, 255, 256]),
    st.booleans(),
    st.sampled_from(FORMATS),
    st.sampled_from([None, "fs", "bayer"]),
)
def test_files_show_exactly_the_frames(seed, shape, k, see_through, format, dither):
    rng, frames = np.random.default_rng(seed), [noise(*shape, 4, seed=seed)]
    for _ in range(4):
        frames.append(frame := frames[-1].copy())
        box = tuple(slice(*sorted(rng.integers(0, side + 1, 2))) for side in shape)
        box = box if rng.random() < 0.7 else ...
        frame[box] = rng.integers(0, rng.choice([1, 60, 256]), frame[box].shape)
        frame[0, 0] = rng.integers(128, 256, 4)
    frames = np.array(frames)
    frames[..., 3] = 255 * (frames[..., 3] > 50) if see_through else 255
    result = quantize(movie(frames), k, dither=dither, format=format)
    wanted = [as_rgba(frame.to_array()) for frame in result.frames]
    assert np.array_equal(decoded(result.to_bytes())[0], wanted)
    assert max(map(distinct, wanted)) <= k


@pytest.mark.parametrize("dither", [None, "fs", "atkinson", "blue-noise"])
def test_still_areas_do_not_shimmer_and_are_stored_once(dither):
    frames = with_dot(photo()[:100, :150])
    result = quantize(movie(frames), 16, dither=dither)
    for format in FORMATS:
        shown = decoded(data := result.to_bytes(format))[0]
        assert not (shown[1:] != shown[:-1]).any(3)[(frames[1:] == frames[:-1]).all(3)].any()
        assert len(data) < 1.3 * len(quantize(frames[0], 16, dither=dither).to_bytes(format))


@each_format
@pytest.mark.parametrize("dither", [None, "fs"])
def test_each_scene_gets_its_colours_and_a_logo_stays_as_it_is(format, dither):
    scenes = [photo()[:100, :150], 255 - photo()[:100, :150], photo()[:100, :150, [2, 0, 1]]]
    frames = np.vstack([with_dot(scene, 3) for scene in scenes])
    frames[:, -8:, -8:] = 90, 140, 60
    shown = decoded(quantize(movie(frames), 16, dither=dither, format=format).to_bytes())[0]
    assert distinct(shown[:, -8:, -8:]) == 1
    for source, frame in zip(frames[::3], shown[::3], strict=True):
        assert mse(source, frame) < 1.4 * mse(
            source, quantize(source, 16, dither=dither).to_array()
        )


def test_equal_frames_are_not_merged():
    result = quantize(movie(with_dot(np.full((20, 30, 3), 250, np.uint8), 4)), 1)
    assert [len(decoded(result.to_bytes(format))[0]) for format in FORMATS] == [4, 4, 4]


def test_an_apng_blends_as_its_specification_says():
    frames = np.array(
        [np.full((4, 4, 4), color, np.uint8) for color in [(255, 0, 0, 128), (0, 0, 255, 128)]]
    )
    data = movie(frames, blend=1)
    assert read_image(data, 1)[0, 0] == pytest.approx([85, 0, 170, 192], abs=1)
    assert np.array_equal(quantize(data).frames[1].to_array(), read_image(data, 1))


def test_an_apng_s_stand_in_picture_is_no_frame():
    frames = with_dot(noise(20, 30, 3) // 128, 3)
    result = quantize(data := movie(frames, default_image=True))
    assert np.array_equal(read_image(data), frames[0])
    assert np.array_equal([frame.to_array() for frame in result.frames], frames[1:])


def test_soft_alpha_is_cut_at_half_for_gif():
    frames = noise(2, 20, 20, 4)
    shown = decoded(quantize(movie(frames), format="gif").to_bytes())[0]
    assert np.array_equal(shown[..., 3] > 0, frames[..., 3] >= 128)
    assert np.array_equal(decoded(quantize(movie(frames), 1000).to_bytes())[0], as_rgba(frames))


def test_what_cannot_hold_or_afford_an_animation_is_refused(monkeypatch):
    data = movie(with_dot(noise(20, 50, 3)))
    with pytest.raises(QuantizeError, match="cannot hold an animation"):
        quantize(data).to_bytes("tiff")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 2000)
    with pytest.raises(QuantizeError, match="8 frames together"):
        quantize(data)


def test_the_command_keeps_each_format_and_knows_its_own_outputs(in_scratch):
    for format in FORMATS:
        (in_scratch / f"{format}.{format}").write_bytes(movie(with_dot(photo()[:40, :60]), format))
    for _ in range(2):
        done = command("*.*", "-k", 8, "--json")
    assert sorted(path.name for path in in_scratch.glob("*k8*")) == [f"{f}-k8.{f}" for f in FORMATS]
    assert [json.loads(line)["frames"] for line in done.stdout.splitlines()].count(8) == 3


@pytest.mark.parametrize("k", [4, 8, 32])
@pytest.mark.parametrize("dither", [None, "fs"])
def test_a_shaded_area_stays_as_it_is_across_cuts(k, dither):
    scenes = [photo()[:60, :90], 255 - photo()[:60, :90], photo()[:60, :90, [2, 0, 1]]]
    frames = np.vstack([with_dot(scene, 2) for scene in scenes])
    frames[:, 40:] = noise(20, 90, 3) // 8 + np.array([96, 128, 64], np.uint8)
    shown = decoded(quantize(movie(frames), k, dither=dither, format="gif").to_bytes())[0]
    assert (shown[:, 40:] == shown[0, 40:]).all()


def test_the_error_of_a_gif_counts_the_soft_alpha_that_it_lost(in_scratch):
    frames = [np.full((8, 8, 4), alpha, np.uint8) for alpha in (100, 140)]
    (in_scratch / "soft.png").write_bytes(movie(frames))
    reported = json.loads(command("soft.png", "-o", "hard.gif", "--json").stdout)["mse"]
    pairs = ((frame, read_image("hard.gif", frame=n)) for n, frame in enumerate(frames))
    assert reported == pytest.approx(np.mean([mse(*pair) for pair in pairs]), rel=1e-3)


def test_an_apng_has_whole_bytes_for_ffmpeg():
    data = quantize(movie(with_dot(photo()[:40, :80])), 4).to_bytes()
    assert data[24:26] == bytes([8, 3])
