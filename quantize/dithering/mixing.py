"""Finds shares of palette entries whose light, mixed, comes closest to a colour.

It minimises the squared distance in linear light, where hue can count extra, by pairwise
Frank-Wolfe steps. A step moves weight from the worst entry in the mix to the one that can take
most of it, which is a close neighbour, so patterns stay calm. Cost: two passes over the entries.
"""

from typing import NamedTuple

import numpy as np

from quantize.cluster.nearest import as_columns
from quantize.color.pixels import OPAQUE
from quantize.color.spaces import Space, convert_tile, to_space
from quantize.jit import helper
from quantize.jit.lanes import (
    WIDTH,
    Array,
    Lanes,
    gather,
    largest,
    load,
    maximum,
    minimum,
    multiply_add,
    select,
    splat,
    square_root,
    store,
)

# Below about this chroma, a colour has no hue to keep.
GRAY_CHROMA = 0.005
# Puts every entry that is not opaque out of an opaque pixel's reach.
OPAQUE_ALPHA_WEIGHT, OPAQUE_BARRIER = 1e12, 1e3
# After these, a step goes to the entry that gains most, however far: that converges sooner.
CLOSE_STEPS = 4
SETTLED = 1e-9
# Where stray dots are left out, dots of another tint cost extra too, or gray gets stripes.
SHYNESS = 4.0


class Mixer(NamedTuple):
    """Entries in linear light, and one thread's working storage."""

    light: Space
    axes: tuple[Array, ...]  # the entries' four coordinates
    chosen: Array  # the entries that may be used for this tile
    shares: Array  # (entries, WIDTH), in the order of `chosen`
    tile: Array  # (1, 4, WIDTH): the colours that are wanted, and after `mix` those reached
    least: float  # a step is this much shorter, so that no entry is just a few stray dots
    hue_weight: float


def new_mixer(
    palette: Array, light: Space, *, least: float = 0.0, hue_weight: float = 0.0
) -> Mixer:
    k = len(palette)
    axes = tuple(as_columns(to_space(palette, light, 4), np.float32))
    tile = np.empty((1, 4, WIDTH), np.float32)
    return Mixer(
        light,
        axes,
        np.arange(k, dtype=np.int32),
        np.empty((k, WIDTH), np.float32),
        tile,
        least,
        hue_weight,
    )


@helper
def _tint(red: Lanes, yellow: Lanes, other_red: Lanes, other_yellow: Lanes) -> Lanes:
    red, yellow = red - other_red, yellow - other_yellow
    return multiply_add(red, red, yellow * yellow)


@helper
def mix(mixer: Mixer, count: int, colors: Lanes, start: Lanes, gain: Lanes, steps: int) -> None:
    """Fill `shares` for the first `count` chosen entries, among which the entries `start` are.

    The aim is `gain` of the way from those to the colours.
    """
    light, (ys, reds, yellows, alphas), chosen, shares, tile, least, hue_weight = mixer
    convert_tile(colors, light, 4, tile, 0)
    red, yellow = load(tile, (0, 1, 0)), load(tile, (0, 2, 0))
    aim_red, aim_yellow, shyness = red, yellow, least * SHYNESS
    scale = hue_weight / square_root(red * red + yellow * yellow + GRAY_CHROMA * GRAY_CHROMA)
    hue_red, hue_yellow = 0 - yellow * scale, red * scale
    alpha_weight = select(colors >= OPAQUE, splat(OPAQUE_ALPHA_WEIGHT, np.float32), 1)
    # What the mix still lacks, on each axis.
    y = (load(tile, (0, 0, 0)) - gather(ys, start)) * gain
    red, yellow = (red - gather(reds, start)) * gain, (yellow - gather(yellows, start)) * gain
    alpha = (load(tile, (0, 3, 0)) - gather(alphas, start)) * gain
    for slot in range(count):
        store(shares, (slot, 0), select(start == chosen[slot], splat(1, np.float32), 0))

    for step in range(steps):
        turn = red * hue_red + yellow * hue_yellow
        red_pull, yellow_pull = red + turn * hue_red, yellow + turn * hue_yellow
        lowest, giver, spare = splat(np.inf, np.float32), start, splat(0, np.float32)
        for slot in range(count):
            entry, share = chosen[slot], load(shares, (slot, 0))
            use = multiply_add(y, ys[entry], alpha * alphas[entry])
            use = multiply_add(red_pull, reds[entry], use)
            use = multiply_add(yellow_pull, yellows[entry], use)
            worse = (share > 0) & (use < lowest)
            lowest, spare = select(worse, use, lowest), select(worse, share, spare)
            giver = select(worse, entry, giver)
        from_y, from_alpha = gather(ys, giver), gather(alphas, giver)
        from_red, from_yellow = gather(reds, giver), gather(yellows, giver)

        from_tint = _tint(aim_red, aim_yellow, from_red, from_yellow)

        # The best step so far is `pull / cost`; cross-multiplying spares a division.
        pull, cost, taker = splat(0, np.float32), splat(1, np.float32), giver
        for slot in range(count):
            entry = chosen[slot]
            d_y, d_alpha = ys[entry] - from_y, alphas[entry] - from_alpha
            d_red, d_yellow = reds[entry] - from_red, yellows[entry] - from_yellow
            d_hue = multiply_add(d_red, hue_red, d_yellow * hue_yellow)
            its_pull = multiply_add(d_y, y, multiply_add(d_red, red_pull, d_alpha * alpha))
            its_pull = multiply_add(d_yellow, yellow_pull, its_pull)
            if shyness:
                its_tint = _tint(aim_red, aim_yellow, reds[entry], yellows[entry])
                its_pull -= (its_tint - from_tint) * shyness
            its_cost = multiply_add(d_alpha * alpha_weight, d_alpha, d_y * d_y)
            its_cost = multiply_add(d_red, d_red, multiply_add(d_hue, d_hue, its_cost))
            its_cost = multiply_add(d_yellow, d_yellow, its_cost)
            if step < CLOSE_STEPS:
                better = its_pull * cost > pull * its_cost
            else:
                better = its_pull * maximum(its_pull, 0) * cost > pull * pull * its_cost
            better &= its_cost < OPAQUE_BARRIER
            pull, cost = select(better, its_pull, pull), select(better, its_cost, cost)
            taker = select(better, entry, taker)

        moved = minimum(maximum(pull / cost - least, 0) * (1 / (1 - 2 * least)), spare)
        for slot in range(count):
            share = load(shares, (slot, 0)) - select(giver == chosen[slot], moved, 0)
            store(shares, (slot, 0), share + select(taker == chosen[slot], moved, 0))
        y -= moved * (gather(ys, taker) - from_y)
        red -= moved * (gather(reds, taker) - from_red)
        yellow -= moved * (gather(yellows, taker) - from_yellow)
        alpha -= moved * (gather(alphas, taker) - from_alpha)
        if largest(pull * pull / cost) < SETTLED:
            break

    store(tile, (0, 0, 0), load(tile, (0, 0, 0)) - y)
    store(tile, (0, 1, 0), load(tile, (0, 1, 0)) - red)
    store(tile, (0, 2, 0), load(tile, (0, 2, 0)) - yellow)
