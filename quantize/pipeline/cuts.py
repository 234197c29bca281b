"""Splits an animation into scenes, each with a palette of its own."""

from dataclasses import replace

import numpy as np

from quantize.color.pixels import OPAQUE, VISIBLE, Pixels, as_pixels, unpack
from quantize.files.formats import PNG
from quantize.jit.lanes import Array
from quantize.limits import MAX_INDEXED
from quantize.options import Options
from quantize.pipeline.scene import Scene, reduce_scene
from quantize.pipeline.subject import Subject

PROBES = 2000
# A frame starts a scene if less than this part of its colours is like the scene's so far.
MIN_OVERLAP = 0.5
# Areas that stand still across a cut bring their entries along: at most one in so many.
ENTRIES_PER_STILL_COLOR, ENTRIES_PER_CARRIED = 4, 2
STILL_RUN = 4


def _coarse(colors: Array) -> Array:
    """Three bits of each channel."""
    return colors >> 5 & 0o7 | colors >> 10 & 0o70 | colors >> 15 & 0o700


def _still_areas(before: Array, after: Array) -> Array:
    """Where a run of visible pixels starts that is the same in both frames; not by chance."""
    same = (before == after) & (after >= VISIBLE)
    for _ in range(STILL_RUN - 1):
        same[:-1] &= same[1:]
    return same


def _cuts(frames: Array, k: int) -> list[int]:
    """The frames that start a scene, and the number of frames."""
    places = (np.arange(PROBES) * (5**0.5 - 1) / 2 % 1 * frames.shape[1]).astype(int)
    cuts, scene = [0], np.zeros(0o1000)
    for number, frame in enumerate(frames):
        probed = frame.take(places)
        counts = np.bincount(_coarse(probed[probed >= VISIBLE]), minlength=len(scene))
        if (
            scene.any()
            and np.minimum(scene * (counts.sum() / scene.sum()), counts).sum()
            < MIN_OVERLAP * counts.sum()
        ):
            still = frame[_still_areas(frames[number - 1], frame)]
            if np.count_nonzero(np.bincount(_coarse(still))) <= k // ENTRIES_PER_STILL_COLOR:
                cuts.append(number)
                scene[:] = 0
        scene += counts
    return [*cuts, len(frames)]


def _after_cut(
    last: Scene, pixels: Pixels, height: int, options: Options, loss: float
) -> Scene | None:
    """The next scene, in which whatever stands still keeps its colour, if there is room."""
    area = height * pixels.width
    frames = pixels.image.view(np.uint32).reshape(-1, area)
    before = last.pixels.image.view(np.uint32).ravel()[-area:]
    shown = last.choice.matched[last.indices.ravel()[-area:]]
    carried = np.unique(shown[_still_areas(before, frames[0])])
    room = max(options.colors - len(options.keep) - 1, 0) // ENTRIES_PER_CARRIED
    if len(carried) > room or (carried < OPAQUE).any():
        return None
    keep = (*options.keep, *map(tuple, unpack(carried).tolist()))
    scene = reduce_scene(pixels, height, replace(options, keep=keep), loss=loss)

    entries = scene.choice.matched
    places = np.flatnonzero((before == frames[0]) & np.isin(shown, entries))
    order = entries.argsort()
    held = order[entries.searchsorted(shown[places], sorter=order)]
    for frame, indices in zip(frames, scene.indices.reshape(-1, area), strict=True):
        unchanged = frame[places] == before[places]
        places, held = places[unchanged], held[unchanged]
        indices[places] = held
    return scene


def reduce_scenes(subject: Subject, options: Options, loss: float) -> list[Scene]:
    pixels, height = subject.pixels, subject.height
    if pixels.channels == 3:  # flattened
        rgba = np.full((pixels.height, pixels.width, 4), 255, np.uint8)
        rgba[..., :3] = pixels.image
        pixels = as_pixels(rgba, options.threads)
    cuts = _cuts(pixels.image.view(np.uint32).reshape(pixels.height // height, -1), options.colors)
    # An APNG has one palette, and would lose its indices and triple in size.
    if subject.format == PNG and (len(cuts) - 1) * options.colors > MAX_INDEXED:
        del cuts[1:-1]
    scenes: list[Scene] = []
    while len(scenes) < len(cuts) - 1:
        start, stop = cuts[len(scenes) : len(scenes) + 2]
        part = (
            pixels
            if len(cuts) == 2
            else as_pixels(pixels.image[start * height : stop * height], options.threads)
        )
        if not scenes:
            scenes.append(reduce_scene(part, height, options, loss=loss))
        elif scene := _after_cut(scenes[-1], part, height, options, loss):
            scenes.append(scene)
        else:  # too much stands still, so the last scene runs on to the end
            del cuts[len(scenes) : -1], scenes[-1]
    return scenes
