"""The weighted points that stand for one field or many when classes are fitted."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from quantize.cluster.seeding import Draws, draw_evenly
from quantize.color.pixels import TRANSPARENT, as_pixels, copy_channels
from quantize.color.spaces import named_space, to_space
from quantize.errors import InvalidValueError
from quantize.jit.lanes import Array
from quantize.options import Options
from quantize.palettes.effort import sample_size
from quantize.palettes.survey import sampled
from quantize.segmentation.features import Frame, eight_bit_pixels, planes_of
from quantize.segmentation.field import Field

SAMPLES_PER_EFFORT, MAX_SAMPLED_VALUES = 30_000, 4_000_000
MERGED_ROWS = 200_000
LEAST_STRIDE = 16


class Sample(NamedTuple):
    rows: Array  # coordinates in `space`, or else values as they are
    weights: Array  # in pixels
    space: str | None
    white: int | None = None  # of values as they are, if they have one


def spread_pixels(field: Field, count: int) -> Array:
    """The (n, bands) values of about `count` valid pixels, one from each even share of them."""
    area = field.area
    count = min(count, area)
    ranks = (
        np.arange(count)
        if count == area
        else ((np.arange(count) + Draws(0).take(count)) * (area / count)).astype(np.intp)
    )
    if field.valid is None:
        return field.values[np.divmod(ranks, field.shape[1])]
    parts, passed = [], 0
    for top, bottom in field.chunks():
        places = np.flatnonzero(field.valid[top:bottom])
        chosen = ranks[slice(*ranks.searchsorted([passed, passed + len(places)]))] - passed
        parts.append(field.values[top:bottom][np.divmod(places[chosen], field.shape[1])])
        passed += len(places)
    return np.concatenate(parts)


def _colors(field: Field, space: str, options: Options) -> Sample | None:
    if (pixels := eight_bit_pixels(field)) is None:
        return None
    if field.valid is not None:
        rgba = copy_channels(pixels.image, 4, options.threads)
        np.multiply(field.valid, np.uint8(255), out=rgba[..., 3])
        pixels = as_pixels(rgba, options.threads)
    usual = sample_size(options.effort, options.colors, pixels.size)
    samples = max(usual, min(pixels.size // LEAST_STRIDE, SAMPLES_PER_EFFORT * options.effort))
    _, colors, counts = sampled(pixels, replace(options, protect=False), samples)
    visible = slice(int(colors[0] == TRANSPARENT), None)
    return Sample(to_space(colors[visible], named_space(space)), counts[visible], space)


def _levels(field: Field) -> Sample:
    """Every value of one band of small integers."""
    lowest, counts = np.iinfo(field.values.dtype).min, np.zeros(256**field.values.itemsize)
    for rows in field.chunks():
        part = field.part(slice(*rows))
        values = part.values if part.valid is None else part.values[part.valid]
        counts += np.bincount(values.ravel().astype(np.intp) - lowest, minlength=len(counts))
    levels = np.flatnonzero(counts)
    return Sample((levels + float(lowest))[:, None], counts[levels], None, field.full_scale)


def sample_of(field: Field, space: str | None, options: Options) -> Sample:
    """A histogram where the values allow it, and else a sample of bounded size."""
    if not (area := field.area):
        return Sample(np.empty((0, 3 if space else field.bands)), np.empty(0), space)
    if space and (sample := _colors(field, space, options)):
        return sample
    if (
        not space
        and field.bands == 1
        and field.values.dtype.kind in "iu"
        and field.values.itemsize <= 2
    ):
        return _levels(field)
    rows = spread_pixels(
        field, min(SAMPLES_PER_EFFORT * options.effort, MAX_SAMPLED_VALUES // field.bands)
    )
    weights = np.full(len(rows), area / len(rows))
    if not space:
        return Sample(rows.astype(np.float64), weights, None, field.full_scale)
    line = field._replace(raster=field.raster._replace(values=rows[None]), valid=None)
    return Sample(planes_of(line, Frame(space))[:, : len(rows)].T.copy(), weights, space)


def _joined(samples: list[Sample]) -> Sample:
    rows, weights, spaces, whites = zip(*samples, strict=True)
    if len({part.shape[1] for part in rows}) > 1 or len(known := set(whites) - {None}) > 1:
        raise InvalidValueError(
            "one model cannot fit pictures with different bands or depths; if they are gray or "
            "colour photos, give the space oklab"
        )
    if len(set(spaces)) > 1:
        raise InvalidValueError(
            "one model cannot fit RGB pictures together with data that is not RGB, or not from "
            "0 to 1; give the space bands"
        )
    kept, shares = draw_evenly(np.concatenate(weights), MERGED_ROWS, Draws(0))
    return Sample(np.concatenate(rows)[kept], shares, spaces[0], min(known, default=None))


def merge_samples(samples: Iterable[Sample]) -> Sample | None:
    """One sample for any number of fields, in bounded memory."""
    held: list[Sample] = []
    for sample in samples:
        held.append(sample)
        if len(held) > 1 and sum(len(part.rows) for part in held) > 4 * MERGED_ROWS:
            held = [_joined(held)]
    return _joined(held) if len(held) > 1 else next(iter(held), None)
