"""Gives flat white, flat black and lost vivid areas an entry each, where the picture allows.

Squared error ignores small areas, but viewers do not. Each such colour is pinned in place of the
least useful centre, and the change is undone if a main colour of the picture suffers. Whatever
the working space, these judgements are made in Oklab, where pure red has a chroma of 0.25.
"""

from functools import cached_property

import numpy as np

from quantize.cluster.breathing import STRIDE, drop_centers
from quantize.cluster.lloyd import Clustering
from quantize.cluster.nearest import nearest_rows
from quantize.color.pixels import BLACK, OPAQUE, WHITE, is_soft
from quantize.color.spaces import GRAY, OKLAB_GLARE, Space, from_space, oklab, to_space
from quantize.jit.lanes import Array
from quantize.palettes.alpha import lifted
from quantize.palettes.landmarks import Landmarks

MIN_VIVID_CHROMA = 0.1
# A vivid colour's loss is the change in its hue and chroma. Any area is protected from a severe
# loss. From a clear one, an area is if it is large, or if a gap parts it from colours that fare
# better; what is left are the fringes of areas that have entries.
SEVERE_LOSS, CLEAR_LOSS = 0.18, 0.09
LARGE_SHARE = 0.003
GAP, FARES_BETTER = 0.1, 0.75
# Those losses hold up to this many entries. With more, an entry is cheap, and they shrink to half.
SCARCE_ENTRIES = 16
ENTRIES_PER_ACCENT = 8
# How far a main colour may move, on top of the palette's typical error.
MAX_LIGHTNESS_SHIFT, MAX_CHROMA_SHIFT = 0.11, 0.03
# A pale one must not turn vivid, however cheap that is.
MAX_PALE_CHROMA = 0.06
# If the error grows by less, the centres only moved within a continuous range of colours.
HARMLESS_GROWTH = 1.4
# Beyond that, vivid areas may add only this much, as a root mean square over the picture.
MAX_ADDED_ERROR = 0.04
# A cluster is a main colour if it has this part of an equal share.
MAIN_SHARE = 0.25
SETTLING_MOVES = 8


def _looks(colors: Array) -> Array:
    return to_space(colors, oklab(OKLAB_GLARE))


def _chroma(looks: Array) -> Array:
    return np.hypot(looks[:, 1], looks[:, 2])


class Guard:
    """Pins colours into an assigned clustering, one at a time."""

    def __init__(self, clustering: Clustering, space: Space, moves: int) -> None:
        self.clustering, self.space, self.moves = clustering, space, moves
        self.palette = from_space(clustering.centers, space)

    @cached_property
    def _limits(self) -> tuple[Array, Array, float, float]:
        """From before any pin: the main colours, their leeway, a harmless error, and the most."""
        weights = self.clustering.cluster_sums()[1]
        units = oklab(OKLAB_GLARE).numbers[GRAY, 3] / self.space.numbers[GRAY, 3]
        sideways = MAX_CHROMA_SHIFT + (self.clustering.inertia / weights.sum()) ** 0.5 * units
        allowed = np.array([max(MAX_LIGHTNESS_SHIFT, sideways), sideways, sideways], np.float32)
        main = self.palette[weights >= MAIN_SHARE * weights.mean()]
        cheap, most = (
            HARMLESS_GROWTH * self.clustering.inertia,
            weights.sum() * (MAX_ADDED_ERROR / units) ** 2,
        )
        return main, allowed, cheap, max(cheap, self.clustering.inertia + most)

    def pin(self, color: int) -> bool:
        """Give `color` a fixed entry, unless a main colour would suffer."""
        clustering, (main, allowed, cheap, most) = self.clustering, self._limits
        before, fixed = clustering.centers, clustering.fixed
        if fixed == clustering.k:
            return False
        center = lifted(np.array([color], np.uint32), self.space, before.shape[1])
        clustering.centers = np.concatenate([before[:fixed], center, before[fixed:]])
        clustering.fixed += 1
        clustering.assign()
        drop_centers(clustering, 1)
        clustering.run(self.moves, stride=STRIDE)

        palette = from_space(clustering.centers, self.space)
        harmless = is_soft(palette).any() or not is_soft(main).any()
        vivid, costly = color not in (WHITE, BLACK), clustering.inertia > cheap
        harmless &= not vivid or clustering.inertia <= most
        if harmless and main.max() >= OPAQUE and (vivid or costly):
            old, new = (_looks(colors[colors >= OPAQUE]) for colors in (main, palette))
            heirs, shifts = nearest_rows(old / allowed, new / allowed)
            tinted = (_chroma(old) < MAX_PALE_CHROMA) & (_chroma(new[heirs]) >= MIN_VIVID_CHROMA)
            harmless = not (costly and shifts.max() > 1) and not tinted.any()
        if harmless:
            self.palette = palette
        else:
            clustering.centers, clustering.fixed = before, fixed
            clustering.assign()
        return bool(harmless)


def _most_needed(looks: Array, shares: Array, palette: Array, strictness: float) -> int | None:
    """The colour that would do most for a vivid area that the palette loses, if there is one."""
    entries = _looks(palette[palette >= OPAQUE] if palette.max() >= OPAQUE else palette)
    offsets = looks - entries[nearest_rows(looks, entries)[0]]
    losses = _chroma(offsets) / strictness
    lost = (losses >= CLEAR_LOSS).nonzero()[0]
    lost = lost[_chroma(looks[lost]) >= MIN_VIVID_CHROMA]
    while len(lost):
        worst = lost[losses[lost].argmax()]
        near = np.square(looks - looks[worst]).sum(1) < GAP**2
        area = lost[near[lost]]
        apart = losses[near].min() > FARES_BETTER * losses[worst]
        if losses[worst] >= SEVERE_LOSS or apart or shares[area].sum() >= LARGE_SHARE:
            # The middle of the lost colours serves their area better than the most extreme one.
            area = area[losses[area] > FARES_BETTER * losses[worst]]
            middle = (shares[area] @ looks[area] / shares[area].sum())[None]
            return int(from_space(middle, oklab(OKLAB_GLARE))[0])
        lost = lost[~near[lost]]
    return None


def protect(
    clustering: Clustering, landmarks: Landmarks, pixels: int, space: Space, *, settle: bool
) -> None:
    """Adjust an assigned clustering, which needs room for one more centre.

    With `settle`, the other centres then move to their means.
    """
    if not len(landmarks.colors) or clustering.k - clustering.fixed < 2:
        return
    guard = Guard(clustering, space, SETTLING_MOVES * settle)
    for pure in WHITE, BLACK:
        if pure in landmarks.colors and pure not in guard.palette[: clustering.fixed]:
            guard.pin(pure)
    looks, shares = _looks(landmarks.colors), landmarks.areas / pixels
    strictness = min(max((SCARCE_ENTRIES / clustering.k) ** 0.25, 0.5), 1)
    for _ in range(max(3, clustering.k // ENTRIES_PER_ACCENT)):
        color = _most_needed(looks, shares, guard.palette, strictness)
        if color is None or color in guard.palette or not guard.pin(color):
            return
