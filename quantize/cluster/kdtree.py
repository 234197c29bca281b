"""Lloyd's assignment by filtering centres down a tree of boxes (Kanungo and others).

Points are in Z-order, so halving a range of tiles is a kd-tree's split. At each box, a centre is
dropped if even the corner that favours it is nearer to the centre closest to the box's middle.
A box with one centre left needs no distances at all.
"""

from typing import NamedTuple

import numpy as np

from quantize.cluster.lloyd import Assignment, Clustering, relabel
from quantize.cluster.nearest import tile_distances
from quantize.cluster.points import Points
from quantize.jit import helper, kernel
from quantize.jit.lanes import (
    WIDTH,
    Array,
    bits,
    load,
    lowest_bit,
    minimum,
    multiply_add,
    positions,
    select,
    smallest,
    splat,
)
from quantize.jit.pool import parallel_map

ROUNDINGS = 8


class Boxes(NamedTuple):
    """Node 1 is the root, node n has the children 2n and 2n + 1, and the second half are tiles."""

    low: Array  # (nodes, dims)
    high: Array
    safe: float  # just under 1


@helper
def _closest(boxes: Boxes, node: int, centers: Array, alive: Array, depth: int) -> int:
    best, labels = splat(np.inf, centers.dtype), splat(0, np.int32)
    for block in range(alive.shape[1]):
        if alive[depth, block]:
            distances = splat(0, centers.dtype)
            for axis in range(len(centers)):
                offset = (
                    load(centers, (axis, block * WIDTH))
                    - (boxes.low[node, axis] + boxes.high[node, axis]) / 2
                )
                distances = multiply_add(offset, offset, distances)
            closer = (splat(alive[depth, block], np.int32) >> positions() & 1 != 0) & (
                distances < best
            )
            labels, best = (
                select(closer, positions() + block * WIDTH, labels),
                select(closer, distances, best),
            )
    return labels[lowest_bit(bits(best == smallest(best)))]


@helper
def _filter(boxes: Boxes, node: int, centers: Array, alive: Array, depth: int) -> int:
    """Fill the next row of `alive`, a bit for each centre. Returns the only one left, or -1."""
    closest, rivals = _closest(boxes, node, centers, alive, depth), 0
    for block in range(alive.shape[1]):
        kept = alive[depth, block]
        if kept:
            theirs = ours = splat(0, centers.dtype)
            widest = 0.0
            for axis in range(len(centers)):
                along, own = load(centers, (axis, block * WIDTH)), centers[axis, closest]
                low, high = boxes.low[node, axis], boxes.high[node, axis]
                corner = select(along > own, splat(high, centers.dtype), low)
                theirs = multiply_add(along - corner, along - corner, theirs)
                ours = multiply_add(corner - own, corner - own, ours)
                widest += max(own - low, high - own) * max(own - low, high - own)
            # The margin covers the rounding of distances anywhere in the box.
            kept &= bits(theirs * boxes.safe <= ours + widest * (1 - boxes.safe))
        alive[depth + 1, block] = kept
        rivals |= kept & ~(1 << closest % WIDTH) if block == closest // WIDTH else kept
    return -1 if rivals else closest


@kernel
def _assign(
    points: Points, found: Assignment, centers: Array, chunk: int, boxes: Boxes, alive: Array
) -> None:
    """The first row of `alive` has every centre."""
    start, stop, leaves = (
        found.chunk_edges[chunk],
        found.chunk_edges[chunk + 1],
        len(boxes.low) // 2,
    )
    node, depth = 1, 0
    while node:
        span = leaves >> depth
        first = node * span - leaves
        if first < stop and first + span > start:
            only = _filter(boxes, node, centers, alive, depth)
            if only >= 0:
                for tile in range(max(first, start), min(first + span, stop)):
                    relabel(points, found, centers, chunk, tile, splat(only, np.int32))
            elif span > 1:
                node, depth = 2 * node, depth + 1
                continue
            else:
                labels, best = splat(0, np.int32), splat(np.inf, centers.dtype)
                for block in range(alive.shape[1]):
                    left = alive[depth + 1, block]
                    while left:
                        center, left = block * WIDTH + lowest_bit(left), left & left - 1
                        distances = tile_distances(points, first, centers, center)
                        labels, best = (
                            select(distances < best, center, labels),
                            minimum(distances, best),
                        )
                relabel(points, found, centers, chunk, first, labels)
        while node & 1:
            node, depth = node >> 1, depth - 1
        node += node != 0


class Tree:
    """For a clustering that is assigned. `assign` keeps its labels and sums, not its distances."""

    def __init__(self, clustering: Clustering) -> None:
        points, self.clustering = clustering.points, clustering
        tiles, dims, _ = points.values.shape
        self.depth = (tiles - 1).bit_length()
        corners = []
        for corner, outer in (points.low, np.minimum), (points.high, np.maximum):
            levels = [corner.T[np.minimum(np.arange(1 << self.depth), tiles - 1)]]
            while len(levels[0]) > 1:
                levels.insert(0, outer(levels[0][::2], levels[0][1::2]))
            corners.append(np.ascontiguousarray(np.vstack([levels[0], *levels])))
        self.boxes = Boxes(
            corners[0],
            corners[1],
            1 - float(np.finfo(points.values.dtype).eps) * (ROUNDINGS + 2 * dims),
        )

    def assign(self) -> None:
        clustering = self.clustering
        every = (1 << (clustering.k - np.arange(0, clustering.k, WIDTH)).clip(0, WIDTH)) - 1

        def assign(chunk: int) -> None:
            alive = np.tile(every, (self.depth + 2, 1))
            _assign(
                clustering.points, clustering.found, clustering.columns, chunk, self.boxes, alive
            )

        parallel_map(assign, range(len(clustering.chunks)), clustering.threads)
