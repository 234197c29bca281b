"""Fits a palette whose entries must come from a catalogue, or lie on a hardware's grid.

Rounding free centres would merge some and leave all in the wrong places for each other. So
Lloyd's algorithm goes on with rounded centres, lost ones are replaced, and then entries are
swapped for other allowed colours while that lowers the error.
"""

import numpy as np

from quantize.cluster.lloyd import Clustering
from quantize.cluster.nearest import nearest_rows
from quantize.cluster.swaps import improve, squared_costs
from quantize.color.grid import grid_around
from quantize.color.pixels import OPAQUE, TRANSPARENT, pack
from quantize.color.spaces import Space, from_space, named_space
from quantize.jit.lanes import Array
from quantize.options import Options
from quantize.palettes.alpha import lifted

ROUNDS, SWEEPS = 4, 6
# Points times candidates. Beyond it only the likelier candidates take part in swaps.
MAX_SWAP_COSTS = 6_000_000


def _allowed(near: Array, options: Options) -> Array:
    """Packed colours to choose from. Of a grid, only those around `near`."""
    if options.bits:
        return grid_around(near, options.bits)
    return np.unique(np.concatenate([pack(options.matched), near[near == TRANSPARENT]]))


def _first_of_each(numbers: Array) -> Array:
    return numbers[np.sort(np.unique(numbers, return_index=True)[1])]


def nearest_allowed(colors: Array, options: Options) -> Array:
    """The distinct allowed colours that are nearest to packed colours."""
    allowed, space = _allowed(colors, options), named_space(options.space)
    dims = 4 if min(colors.min(), allowed.min()) < OPAQUE else 3
    nearest, _ = nearest_rows(lifted(colors, space, dims), lifted(allowed, space, dims))
    return allowed[np.unique(nearest)]


def _refilled(search: Clustering, chosen: Array, k: int, best: Array, floor: Array) -> Array:
    """Add the candidates that would gain most for the points whose `best` they are."""
    gains = (search.found.distances.ravel() - floor) * search.points.weights.ravel()
    by_candidate = np.bincount(best, gains, chosen.max() + 1)
    by_candidate[chosen] = 0
    added = np.argsort(-by_candidate, kind="stable")[: k - len(chosen)]
    return np.append(chosen, added[by_candidate[added] > 0])


def best_allowed(free: Clustering, space: Space, options: Options) -> Array:
    """Packed entries in place of a clustering's centres. Its fixed ones just get rounded."""
    cells, k = free.points, free.k
    rows, weights = cells.rows(np.arange(cells.weights.size)), cells.weights.ravel()
    centers = from_space(free.centers, space)
    allowed = _allowed(np.append(centers, from_space(rows, space)), options)
    if cells.dims == 3:  # all pixels are opaque, and no axis would keep other entries away
        allowed = allowed[allowed >= min(allowed.max(), OPAQUE)]
    places = lifted(allowed, space, int(cells.dims))
    best, floor = nearest_rows(rows, places)
    rounded, _ = nearest_rows(free.centers, places)
    chosen, fixed = _first_of_each(rounded), len(np.unique(rounded[: free.fixed]))

    search = Clustering(cells, places[chosen], capacity=k, threads=options.threads)
    for _ in range(ROUNDS):
        search.assign()
        sums, mass = search.cluster_sums()
        moving = fixed + np.flatnonzero(mass[fixed:])
        if len(moving):
            means = (sums[moving] / mass[moving, None]).astype(np.float32)
            chosen = _first_of_each(np.append(chosen[:fixed], nearest_rows(means, places)[0]))
        search.centers = places[chosen]
        search.assign()
        chosen = _refilled(search, chosen, k, best, floor)
        search.centers = places[chosen]

    if (room := MAX_SWAP_COSTS // len(rows)) >= 2 * k:
        popular = np.argsort(-np.bincount(best, weights, len(allowed)), kind="stable")
        pool = _first_of_each(np.append(chosen, popular))[:room]
        costs = squared_costs(rows, places[pool])
        picks, _ = improve(costs, weights, np.arange(len(chosen)), fixed, SWEEPS)
        chosen = _first_of_each(pool[np.minimum(picks, len(pool) - 1)])
    return allowed[chosen]
