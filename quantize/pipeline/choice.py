"""Chooses a palette: fitted freely or within constraints, or given."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from quantize.color.pixels import OPAQUE, TRANSPARENT, Pixels, pack, unpack
from quantize.color.spaces import named_space
from quantize.errors import InvalidValueError
from quantize.jit.lanes import Array
from quantize.model import Palette
from quantize.options import Options
from quantize.palettes.fit import fit_palette, kept_colors
from quantize.palettes.repair import idle_entries, use_every_entry
from quantize.palettes.survey import Survey

Mapped = TypeVar("Mapped")


class Choice(NamedTuple):
    matched: Array  # the packed colours that pixels are compared with
    given: Palette | None = None  # what is written for them, unless they were fitted

    def for_pixels(self, pixels: Pixels) -> "Choice":
        """With a transparent entry at the end, if a given palette lacks one that is needed."""
        if self.given is None:
            return self
        if pixels.strongest >= OPAQUE > self.matched.max():
            raise InvalidValueError(
                "the picture has opaque pixels, but the palette has no opaque colour"
            )
        if pixels.faintest != TRANSPARENT or self.matched.min() == TRANSPARENT:
            return self
        given = Palette([*self.given.colors, (0, 0, 0, 0)], names=[*self.given.names, ""])
        return Choice(np.append(self.matched, np.uint32(TRANSPARENT)), given)

    def written(self, counts: Array, options: Options) -> Palette:
        visible = counts * (self.matched != TRANSPARENT)
        shares = visible / max(visible.sum(), 1)
        if self.given is None:
            palette = Palette(unpack(self.matched), shares)
        else:
            palette = Palette(self.given.colors, shares, self.given.names)
        if options.transparent_color is not None:
            palette.colors[self.matched == TRANSPARENT, :3] = options.transparent_color
        return palette


def whole_palette(options: Options) -> Choice | None:
    """The given palette, unless k asks for a part of it."""
    if options.palette is None or options.colors < len(options.palette):
        return None
    return Choice(pack(options.matched), options.palette)


def _as_choice(palette: Array, options: Options) -> Choice:
    """Entries from a catalogue go back into its order."""
    if (catalogue := options.palette) is None:
        return Choice(palette)
    colors, first = np.unique(pack(options.matched), return_index=True)
    places = np.sort(first[np.isin(colors, palette)])
    if not len(places):  # nothing is visible
        places = first[:1]
    picked = Palette(catalogue.colors[places], names=[catalogue.names[place] for place in places])
    return Choice(pack(options.matched[places]), picked)


def _repaired(palette: Array, survey: Survey, options: Options) -> Array:
    return use_every_entry(
        palette, survey.histogram, named_space(options.space), kept_colors(options)
    )


def choose(survey: Survey, options: Options, *, repair: bool) -> Choice:
    """A palette for the surveyed pictures. With `repair`, they use every freely fitted entry."""
    palette = fit_palette(survey, options)
    if repair and not options.restricted:
        palette = _repaired(palette, survey, options)
    return _as_choice(palette, options)


def choose_and_map(
    survey: Survey,
    options: Options,
    map_to: Callable[[Choice], tuple[Mapped, Array]],
    *,
    true_colors: bool = False,
) -> tuple[Choice, Mapped, Array]:
    """The same, with what `map_to` makes of it and each entry's pixels. Repairs only if need be."""
    palette = fit_palette(survey, options)
    if true_colors and not options.restricted:
        from quantize.palettes.dominant import with_dominant_colors

        palette = with_dominant_colors(
            palette, survey.histogram, named_space(options.space), kept_colors(options)
        )
    choice = _as_choice(palette, options)
    mapped, counts = map_to(choice)
    if (
        options.palette
        or counts.all()
        or not len(idle := idle_entries(palette, counts, kept_colors(options)))
    ):
        return choice, mapped, counts
    choice = Choice(
        np.delete(palette, idle) if options.bits else _repaired(palette, survey, options)
    )
    del mapped
    return choice, *map_to(choice)
