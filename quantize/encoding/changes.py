"""The part of each frame that differs from what is already on the screen."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from quantize.color.pixels import OPAQUE, TRANSPARENT, pack
from quantize.jit.lanes import Array
from quantize.model import IndexedImage

ABSENT = 0xFFFF  # in place of an index, for a colour that the palette lacks


class Patch(NamedTuple):
    top: int
    left: int
    indices: Array
    colors: Array  # the frame's palette, packed
    unchanged: Array
    wiped: bool  # whether its box is to be made transparent before the next frame

    def can_overlay(self) -> bool:
        """Whether blending it over the screen, less its unchanged pixels, gives the frame."""
        solid = self.colors >= OPAQUE
        return bool(
            self.unchanged.any() and (solid.all() or solid[self.indices[~self.unchanged]].all())
        )


def _box(mask: Array, align: int) -> tuple[slice, slice]:
    """Around the true pixels; one pixel if there are none, since a frame cannot be empty."""
    if not len(rows := np.flatnonzero(mask.any(1))):
        return slice(0, 1), slice(0, 1)
    columns = np.flatnonzero(mask[rows[0] : rows[-1] + 1].any(0))
    top, left = int(rows[0] // align * align), int(columns[0] // align * align)
    return slice(top, rows[-1] + 1), slice(left, columns[-1] + 1)


def _renumbered(indices: Array, old: Array, new: Array) -> Array:
    if np.array_equal(old, new):
        return indices
    same = old[:, None] == new
    return np.where(same.any(1), same.argmax(1), ABSENT).astype(np.uint16)[indices]


def patches(
    frames: Sequence[IndexedImage], *, align: int = 1, wipes: bool = False
) -> Iterator[Patch]:
    """The first is the whole frame. `wipes` is for GIF, which can only paint over what is there."""
    palettes = [pack(frame.palette.colors) for frame in frames]
    box, wiped = (slice(0, None), slice(0, None)), False
    for number, (frame, colors) in enumerate(zip(frames, palettes, strict=True)):
        changed = np.ones(frame.indices.shape, bool)
        if number:
            before = _renumbered(frames[number - 1].indices, palettes[number - 1], colors)
            np.not_equal(frame.indices, before, out=changed)
            if wiped:
                changed[box] = (colors != TRANSPARENT)[frame.indices[box]]
        needed, wiped, after = changed, False, (number + 1) % len(frames)
        if wipes and palettes[after].min() == TRANSPARENT:
            vanishing = (palettes[after] == TRANSPARENT)[frames[after].indices]
            vanishing &= (colors != TRANSPARENT)[frame.indices]
            needed, wiped = changed | vanishing, bool(vanishing.any())
        box = _box(needed, align)
        yield Patch(box[0].start, box[1].start, frame.indices[box], colors, ~changed[box], wiped)
