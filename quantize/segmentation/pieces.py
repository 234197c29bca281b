"""The connected pieces of a label picture, and the absorbing of small ones.

Pieces are found by union-find over runs of equal labels, and touch along sides, not at corners.
Small ones join the neighbour of the most similar colour, the smallest first. Cost: about one step
for each run, and for each pixel of a small piece.
"""

from typing import NamedTuple

import numpy as np

from quantize.jit import helper, kernel
from quantize.jit.lanes import WIDTH, Array, bits, load, lowest_bit, splat, store
from quantize.segmentation.field import Field


class Runs(NamedTuple):
    starts: Array  # with the number of pixels at the end
    labels: Array
    rows: Array  # the first run of each row, and the number of runs
    pieces: Array  # the piece of each run


class Pieces(NamedTuple):
    parents: Array  # a piece that was absorbed points to its host
    labels: Array
    sizes: Array


@kernel
def _find_runs(labels: Array, width: int, runs: Runs) -> int:
    """Only counts them if `runs` has no room."""
    count, room = 0, len(runs.labels)
    for row in range(0, len(labels), width):
        runs.rows[row // width], x = count, 0
        while x < width:
            if x and x + WIDTH <= width:
                changes, taken = bits(load(labels, row + x) != load(labels, row + x - 1)), WIDTH
            elif width > WIDTH and x:
                last = row + width - WIDTH
                changes = bits(load(labels, last) != load(labels, last - 1)) >> WIDTH - (width - x)
                taken = WIDTH
            else:
                changes, taken = int(x == 0 or labels[row + x] != labels[row + x - 1]), 1
            while changes:
                if count < room:
                    at = row + x + lowest_bit(changes)
                    runs.starts[count], runs.labels[count] = at, labels[at]
                changes, count = changes & changes - 1, count + 1
            x += taken
    return count


@helper
def _root(parents: Array, member: int) -> int:
    while parents[member] != member:
        parents[member] = parents[parents[member]]
        member = parents[member]
    return member


@kernel
def _connect(runs: Runs, width: int, pieces: Pieces) -> int:
    """Number the pieces in reading order. Returns how many there are."""
    starts, labels, rows, parents = runs
    for y in range(1, len(rows) - 1):
        upper, lower = rows[y - 1], rows[y]
        while lower < rows[y + 1]:
            if labels[upper] == labels[lower]:
                first, second = _root(parents, upper), _root(parents, lower)
                parents[max(first, second)] = min(first, second)
            lead = starts[upper + 1] + width - starts[lower + 1]
            upper, lower = upper + (lead <= 0), lower + (lead >= 0)
    count = 0
    for run in range(len(labels)):
        if parents[run] == run:
            parents[run], pieces.labels[count], pieces.sizes[count] = count, labels[run], 0
            count += 1
        else:  # its parent comes earlier, and has its number by now
            parents[run] = parents[parents[run]]
        pieces.sizes[parents[run]] += starts[run + 1] - starts[run]
    return count


@helper
def _note(runs: Runs, small: Array, first: int, second: int, contacts: Array, count: int) -> int:
    one, other = runs.pieces[first], runs.pieces[second]
    contacts[count, 0], contacts[count, 1] = one, other
    labeled = (runs.labels[first] != 0) & (runs.labels[second] != 0)
    return count + ((one != other) & (small[one] | small[other]) & labeled)


@kernel
def _find_contacts(runs: Runs, width: int, small: Array, contacts: Array) -> int:
    starts, rows, count = runs.starts, runs.rows, 0
    for y in range(len(rows) - 1):
        for run in range(rows[y] + 1, rows[y + 1]):
            count = _note(runs, small, run - 1, run, contacts, count)
        upper, lower = rows[max(y - 1, 0)], rows[y]
        while y and lower < rows[y + 1]:
            count = _note(runs, small, upper, lower, contacts, count)
            lead = starts[upper + 1] + width - starts[lower + 1]
            upper, lower = upper + (lead <= 0), lower + (lead >= 0)
    return count


@kernel
def _add_colors(
    runs: Runs, first: int, stop: int, small: Array, values: Array, step: int, sums: Array
) -> None:
    for run in range(first, stop):
        if small[runs.pieces[run]]:
            for at in range(
                runs.starts[run] - runs.starts[first], runs.starts[run + 1] - runs.starts[first]
            ):
                for band in range(sums.shape[1]):
                    sums[runs.pieces[run], band] += values[at * step + band]


@kernel
def _absorb(
    pieces: Pieces,
    contacts: Array,
    limit: int,
    sums: Array,
    centers: Array,
    costs: Array,
    hosts: Array,
    small: Array,
) -> int:
    """Each small piece under `limit` joins a neighbour. Returns the contacts that still matter."""
    parents, labels, sizes = pieces
    kept = 0
    for contact in range(len(contacts)):
        one, other = _root(parents, contacts[contact, 0]), _root(parents, contacts[contact, 1])
        if one == other or not (small[one] or small[other]):
            continue
        contacts[kept, 0], contacts[kept, 1] = one, other
        kept += 1
        for _ in range(2):
            if small[one] and sizes[one] < limit:
                cost = 0.0
                for band in range(sums.shape[1] * (labels[one] != labels[other])):
                    offset = sums[one, band] - sizes[one] * centers[labels[other], band]
                    cost += offset * offset
                if hosts[one] < 0 or cost < costs[one]:
                    costs[one], hosts[one] = cost, other
            one, other = other, one
    for piece in range(len(parents)):
        if hosts[piece] >= 0:
            host, hosts[piece] = _root(parents, hosts[piece]), -1
            if host != piece and sizes[piece] < limit:
                parents[piece] = host
                sizes[host] += sizes[piece]
                for band in range(sums.shape[1]):
                    sums[host, band] += sums[piece, band]
    return kept


@kernel
def _paint(runs: Runs, parents: Array, numbers: Array, labels: Array) -> None:
    for run in range(len(runs.labels)):
        number, at = numbers[_root(parents, runs.pieces[run])], int(runs.starts[run])
        # A vector may overshoot, since the next run paints over it.
        while at < runs.starts[run + 1] and at + WIDTH <= len(labels):
            store(labels, at, splat(number, labels.dtype))
            at += WIDTH
        for rest in range(at, runs.starts[run + 1]):
            labels[rest] = number


class Patchwork:
    """The pieces of (H, W) labels. Those of label 0 neither absorb nor are absorbed."""

    def __init__(self, labels: Array) -> None:
        self.shape, flat = labels.shape, labels.ravel()
        index = np.int32 if labels.size < 2**31 - labels.shape[1] else np.int64
        rows, nothing = np.empty(len(labels) + 1, index), np.empty(0, index)
        count = _find_runs(flat, self.shape[1], Runs(nothing, flat[:0], rows, nothing))
        self.runs = Runs(
            np.empty(count + 1, index),
            np.empty(count, flat.dtype),
            rows,
            np.arange(count, dtype=index),
        )
        _find_runs(flat, self.shape[1], self.runs)
        self.runs.starts[-1], rows[-1] = labels.size, count
        room = Pieces(nothing, np.empty(count, flat.dtype), np.empty(count, index))
        found = _connect(self.runs, self.shape[1], room)
        self.pieces = Pieces(np.arange(found, dtype=index), room.labels[:found], room.sizes[:found])

    def absorb(self, small: Array, least: int, field: Field, centers: Array) -> None:
        """`small` pieces join neighbours until they have `least` pixels, or no neighbour.

        `centers[label]` is a label's colour in the field's own units.
        """
        runs, pieces, small = self.runs, self.pieces, small & (self.pieces.labels != 0)
        contacts = np.empty((3 * len(runs.labels) + 1, 2), runs.pieces.dtype)
        count, sums = (
            _find_contacts(runs, self.shape[1], small, contacts),
            np.zeros((len(small), field.bands)),
        )
        for top, bottom in field.chunks():
            part = field.part(slice(top, bottom))
            _add_colors(
                runs, int(runs.rows[top]), int(runs.rows[bottom]), small, *part.flat(), sums
            )
        scratch, limit = (np.empty(len(small)), np.full(len(small), -1, runs.pieces.dtype)), 1
        while count:
            limit = min(4 * limit, least) if least <= self.runs.starts[-1] else least
            count = _absorb(pieces, contacts[:count], limit, sums, centers, *scratch, small)
            small &= pieces.sizes < least

    def standing(self) -> Array:
        """Which pieces have a label and were not absorbed."""
        return (self.pieces.parents == np.arange(len(self.pieces.parents))) & (
            self.pieces.labels != 0
        )

    def paint(self, numbers: Array) -> Array:
        """Labels in which each piece has the number of its host."""
        labels = np.empty(self.shape, numbers.dtype)
        _paint(self.runs, self.pieces.parents, numbers, labels.ravel())
        return labels
