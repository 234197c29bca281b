"""Superpixels by SLIC (Achanta and others): k-means on colour and place, among nearby centres.

It runs on a lattice of about a hundred pixels for each superpixel. Stray pieces then join a
neighbour, and the boundaries are followed down to single pixels. So most pixels are never read.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from quantize.color.pixels import copy_channels
from quantize.color.spaces import GRAY, named_space
from quantize.jit import Static, kernel
from quantize.jit.lanes import (
    WIDTH,
    Array,
    convert,
    load,
    minimum,
    multiply_add,
    positions,
    select,
    splat,
    store,
)
from quantize.segmentation.classes import label_type
from quantize.segmentation.doubling import at_every_pixel
from quantize.segmentation.features import Frame, planes_of, standardized
from quantize.segmentation.field import Field
from quantize.segmentation.measure import means_and_areas
from quantize.segmentation.pieces import Patchwork
from quantize.segmentation.sample import spread_pixels

LATTICE_PER_SIDE, PASSES, SKIP = 9, 4, 3
# Lightness varies within things, as texture and shading; colour varies between them.
OKLAB_WEIGHTS = np.array([[0.4], [2.5], [2.5]], np.float32)
# A centre does not reach a row that is further off than this many sides.
REACH = 1.3
# Under a mask, a cell needs this part of its pixels to get a centre.
MIN_COVER, SIZINGS = 0.3, 8
# A superpixel under this part of the mean area is absorbed.
MIN_SHARE = 1 / 16
# Noise breaks them into crumbs. If fewer than this part are left, they are made more compact.
ENOUGH, STIFFENINGS = 0.9, (1, 2, 4, 8, 32, 256, 4096)
# `compactness` is in CIELAB's units: black to white is 100, and a picture's spread about this.
WHITE, SPREAD = 100, 30
DEFAULT_COMPACTNESS = 10.0
FRAME_PIXELS = 4000


class Grid(NamedTuple):
    """Rows of cells, which need not all have as many. Label i is the centre of cell i - 1."""

    firsts: Array  # each row's first cell, and the number of cells
    height: int
    width: int
    reach: float


class Lattice(NamedTuple):
    """Which pixels some planes hold."""

    step: int
    rows: int
    columns: int


def _grid(height: int, width: int, cells: int) -> Grid:
    cells = min(cells, height * width)
    rows = min(max(round(math.sqrt(cells * height / width)), -(-cells // width)), height, cells)
    reach = REACH * max(height / rows, math.sqrt(height * width / cells))
    return Grid(np.arange(rows + 1) * cells // rows, height, width, reach)


def _cells(grid: Grid, lattice: Lattice) -> Array:
    """The label of each lattice point's cell."""
    rows = (np.arange(lattice.rows) * lattice.step) * (len(grid.firsts) - 1) // grid.height
    xs = np.arange(lattice.columns) * lattice.step
    by_row = 1 + grid.firsts[:-1, None] + xs * np.diff(grid.firsts)[:, None] // grid.width
    return by_row.astype(np.int32)[rows]


@kernel
def _assign(
    planes: Array,
    dims: int,
    lattice: Lattice,
    first_line: int,
    skip: int,
    grid: Grid,
    centers: Array,
    pull: float,
    labels: Array,
) -> None:
    """`centers[label]` is y, x and the colour. `labels` has a vector to spare."""
    rows = len(grid.firsts) - 1
    for line in range(first_line, lattice.rows, skip):
        y = line * lattice.step
        home = y * rows // grid.height
        for column in range(0, lattice.columns, WIDTH):
            at, left = line * lattice.columns + column, column * lattice.step
            xs = convert(positions() * lattice.step + left, np.float32)
            lowest, best = splat(np.inf, np.float32), splat(len(centers) - 1, np.int32)
            for row in range(max(home - 1, 0), min(home + 2, rows)):
                first, count = grid.firsts[row], grid.firsts[row + 1] - grid.firsts[row]
                scale = count / grid.width
                stop = min(int((left + WIDTH * lattice.step) * scale + 0.8) + 1, count)
                for label in range(1 + first + max(int(left * scale - 0.8), 0), 1 + first + stop):
                    down = centers[label, 0] - y
                    if abs(down) <= grid.reach:
                        across = xs - centers[label, 1]
                        cost = multiply_add(across, across, down * down) * pull
                        for axis in range(dims):
                            offset = load(planes, (axis, at)) - centers[label, 2 + axis]
                            cost = multiply_add(offset, offset, cost)
                        best, lowest = select(cost < lowest, label, best), minimum(cost, lowest)
            store(labels, at, best)


@kernel
def _move(
    planes: Array,
    dims: int,
    lattice: Lattice,
    first_line: int,
    skip: int,
    labels: Array,
    sums: Array,
    centers: Array,
) -> None:
    """A centre with no pixels goes out of everyone's reach. `sums` starts at zero."""
    for line in range(first_line, lattice.rows, skip):
        for column in range(lattice.columns):
            at = line * lattice.columns + column
            label = labels[at]
            sums[label, 0] += line
            sums[label, 1] += column
            for axis in range(dims):
                sums[label, 2 + axis] += planes[axis, at]
            sums[label, 2 + dims] += 1
    for label in range(len(centers)):
        size = sums[label, 2 + dims]
        for axis in range(2 + dims):
            centers[label, axis] = sums[label, axis] / size if size else np.inf
        centers[label, 0] = centers[label, 0] * lattice.step
        centers[label, 1] = centers[label, 1] * lattice.step


def frame_and_unit(field: Field, space: str | None) -> tuple[Frame, float]:
    """Coordinates for a field, and how long one unit of CIELAB is in them."""
    if space:
        return Frame(space), 2 * float(named_space(space).numbers[GRAY, 3]) / WHITE
    rows = spread_pixels(field, FRAME_PIXELS).astype(np.float64)
    return standardized(rows, np.ones(len(rows)), False), 1 / SPREAD


def coarse(field: Field, step: int) -> tuple[Field, Lattice]:
    part = field.part(slice(None, None, step), slice(None, None, step))
    if step > 1:
        part = part._replace(
            raster=part.raster._replace(values=copy_channels(part.values, field.bands, 1))
        )
    return part, Lattice(step, *part.shape)


def _seeds(part: Field, lattice: Lattice, shape: tuple[int, int], n: int) -> tuple[Grid, Array]:
    """A grid with about `n` cells in use, and the lattice's first labels."""
    if part.valid is None:
        grid = _grid(*shape, n)
        return grid, _cells(grid, lattice)
    cells: float = n * part.valid.size / max(part.area, 1)
    for _ in range(SIZINGS):
        grid = _grid(*shape, max(round(cells), 1))
        labels = _cells(grid, lattice) * part.valid
        cover = np.bincount(labels.ravel())
        cover[0] = 0
        used: Any = np.count_nonzero(
            cover >= MIN_COVER * np.sort(cover)[-min(1 + n // 2, len(cover))].clip(1)
        )
        if n <= used <= 1.05 * n + 1:
            break
        cells *= 1.02 * n / (used or 1)
    cover[np.argsort(-cover, kind="stable")[n:]] = 0
    return grid, labels * (cover[labels] > 0)


def _connected(field: Field, labels: Array, colors: Array, least: float) -> tuple[Array, Array]:
    """Each label keeps its largest piece, and what no neighbour can absorb gets a label too.

    Returns the new labels, and the old label of each.
    """
    patchwork = Patchwork(labels)
    _, owners, sizes = patchwork.pieces
    largest = np.zeros(len(colors), sizes.dtype)
    np.maximum.at(largest, owners, sizes)
    main = np.full(len(colors), len(sizes))
    tied = np.flatnonzero((sizes == largest[owners]) & (sizes >= least))
    main[owners[tied]] = tied
    stray = np.ones(len(sizes) + 1, bool)
    stray[main[:-1]] = False
    patchwork.absorb(stray[:-1], labels.size + 1, field, colors)
    standing = patchwork.standing()
    numbers = (standing.cumsum() * standing).astype(label_type(int(standing.sum()) + 1))
    return patchwork.paint(numbers), np.append(0, owners[standing])


def _settled(
    field: Field, step: int, n: int, frame: Frame, pull: float
) -> tuple[Field, Array, int]:
    """The lattice's pixels, their labels, and the highest there can be: that of unreached ones."""
    part, lattice = coarse(field, step)
    grid, seeds = _seeds(part, lattice, field.shape, n)
    planes = planes_of(part, frame)
    if frame.space == "oklab":
        planes *= OKLAB_WEIGHTS
    dims = Static(len(planes)) if len(planes) <= 4 else len(planes)
    centers = np.empty((grid.firsts[-1] + 2, 2 + dims), np.float32)
    labels = np.append(seeds, np.zeros(WIDTH, np.int32))
    skip = SKIP if lattice.rows >= 2 * SKIP * len(grid.firsts) else 1
    rows = 0, skip
    for number in range(PASSES):
        _move(planes, dims, lattice, *rows, labels, np.zeros((len(centers), 3 + dims)), centers)
        # All passes but the last take turns at the rows.
        rows = (number % skip, skip) if number < PASSES - 1 else (0, 1)
        _assign(planes, dims, lattice, *rows, grid, centers, pull, labels)
        if part.valid is not None:
            labels[: seeds.size] *= part.valid.ravel()
    return part, labels[: seeds.size].reshape(seeds.shape), len(centers) - 1


def find_superpixels(
    field: Field, n: int, space: str | None, compactness: float, threads: int | None
) -> tuple[Array, int]:
    """Labels from 1, each connected, and how many there are."""
    frame, unit = frame_and_unit(field, space)
    side = math.sqrt(field.area / n)
    step = 1 << (max(min(int(side), *field.shape) // LATTICE_PER_SIDE, 1).bit_length() - 1)
    # A mask of thin lines could slip through the lattice.
    while step > 1 and field.part(*[slice(None, None, step)] * 2).area * step**2 < field.area / 2:
        step //= 2
    for stiffening in STIFFENINGS:
        pull = (stiffening * compactness * unit / side) ** 2
        part, labels, count = _settled(field, step, n, frame, pull)
        means = means_and_areas(part, labels, count, threads)[0]
        colors = np.vstack([np.zeros(field.bands), means])
        labels, old = _connected(part, labels, colors, MIN_SHARE * (side / step) ** 2)
        if len(old) - 1 >= ENOUGH * min(n, part.area):
            break
    labels = at_every_pixel(field, labels, step, colors[old], threads)
    if field.valid is not None and step > 1:
        # The mask may cut between lattice points, or have parts that none of them met.
        labels[labels == 0] = len(old)
        labels *= field.valid
        labels, old = _connected(field, labels, colors[np.append(old, 0)], MIN_SHARE * side**2)
    return labels, len(old) - 1
