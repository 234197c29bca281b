"""Exactly n connected regions, by merging superpixels, the cheapest pair of neighbours first.

A merge costs the chi-squared distance between the two histograms of colour and texture, times
the squared edge strength along their boundary, and more for large regions that barely touch.
Cost: for each merge, a vector scan of the boundaries.
"""

import math
from typing import NamedTuple

import numpy as np

from quantize.errors import InvalidValueError
from quantize.jit import helper, kernel
from quantize.jit.lanes import (
    WIDTH,
    Array,
    bits,
    load,
    lowest_bit,
    minimum,
    padded,
    smallest,
    splat,
    square_root,
    store,
    total,
)
from quantize.mapping.nearest import count_entries
from quantize.segmentation.classes import label_type
from quantize.segmentation.features import planes_of
from quantize.segmentation.field import Field
from quantize.segmentation.pieces import Patchwork
from quantize.segmentation.slic import (
    DEFAULT_COMPACTNESS,
    OKLAB_WEIGHTS,
    coarse,
    find_superpixels,
    frame_and_unit,
)
from quantize.segmentation.words import blurred, describe

SUPERPIXELS, SUPERPIXELS_PER_REGION = 400, 4
# Texture and edges are judged at about this size, so a larger picture gives like regions.
WORKING_PIXELS = 200_000
# In units of the mean edge strength. It keeps a boundary without any edge from being free.
EDGE_FLOOR = 0.5
# Among equal histograms, sizes and edges still decide.
LEAST_DISTANCE = 1e-3


class Graph(NamedTuple):
    histograms: Array  # (regions, words in whole vectors)
    sizes: Array
    hosts: Array
    ones: Array  # of each boundary: its two regions; -1 once it is gone
    others: Array
    lengths: Array
    strengths: Array  # summed along it
    costs: Array


@helper
def _root_of(value: float) -> float:
    return square_root(splat(value, np.float32))[0]


@helper
def _cost(graph: Graph, edge: int) -> float:
    one, other = graph.ones[edge], graph.others[edge]
    first, second, distances = graph.sizes[one], graph.sizes[other], splat(0, np.float32)
    for word in range(0, graph.histograms.shape[1], WIDTH):
        ours = load(graph.histograms, (one, word)) * (1 / first)
        theirs = load(graph.histograms, (other, word)) * (1 / second)
        distances += (ours - theirs) * (ours - theirs) / (ours + theirs + 1e-9)
    span = _root_of(first * second / (first + second))
    strength = EDGE_FLOOR + graph.strengths[edge] / graph.lengths[edge]
    return (
        (total(distances) + LEAST_DISTANCE)
        * strength
        * strength
        * span
        * _root_of(span / graph.lengths[edge])
    )


@helper
def _cheapest(costs: Array) -> int:
    lowest = splat(np.inf, np.float32)
    for block in range(0, len(costs), WIDTH):
        lowest = minimum(lowest, load(costs, block))
    least, block = smallest(lowest), 0
    while not bits(load(costs, block) == least):
        block += WIDTH
    return block + lowest_bit(bits(load(costs, block) == least))


@kernel
def _merge(graph: Graph, merges: int, edge_to: Array, touched: Array) -> None:
    """`edge_to` starts at -1."""
    histograms, sizes, hosts, ones, others, lengths, strengths, costs = graph
    for edge in range(len(costs)):
        costs[edge] = _cost(graph, edge) if ones[edge] >= 0 else np.inf
    for _ in range(merges):
        edge = _cheapest(costs)
        host, guest, count = ones[edge], others[edge], 0
        ones[edge], others[edge], costs[edge], hosts[guest] = -1, -1, np.inf, host
        sizes[host] += sizes[guest]
        for word in range(0, histograms.shape[1], WIDTH):
            store(
                histograms,
                (host, word),
                load(histograms, (host, word)) + load(histograms, (guest, word)),
            )
        for block in range(0, len(costs), WIDTH):
            firsts, seconds = load(ones, block), load(others, block)
            found = bits(
                (firsts == host) | (firsts == guest) | (seconds == host) | (seconds == guest)
            )
            while found:
                edge, found = block + lowest_bit(found), found & found - 1
                neighbor = (
                    others[edge] if (ones[edge] == host) | (ones[edge] == guest) else ones[edge]
                )
                if edge_to[neighbor] < 0:
                    edge_to[neighbor], ones[edge], others[edge], touched[count] = (
                        edge,
                        host,
                        neighbor,
                        edge,
                    )
                    count += 1
                else:  # both bordered on it
                    lengths[edge_to[neighbor]] += lengths[edge]
                    strengths[edge_to[neighbor]] += strengths[edge]
                    ones[edge], others[edge], costs[edge] = -1, -1, np.inf
        for at in range(count):
            costs[touched[at]], edge_to[others[touched[at]]] = _cost(graph, touched[at]), -1


def _boundaries(labels: Array, count: int, gradient: Array, step: int) -> tuple[Array, ...]:
    """For each pair of labels that touch: both, their boundary's length and its summed strength."""
    flat, width, pairs, places = labels.ravel(), labels.shape[1], [], []
    for shift in 1, width:
        at = np.flatnonzero(flat[shift:] != flat[:-shift])
        one, other = flat[at].astype(np.int64), flat[at + shift]
        real = (one != 0) & (other != 0) & ((shift == width) | (at % width != width - 1))
        pairs.append((np.minimum(one, other) * (count + 1) + np.maximum(one, other))[real])
        places.append(at[real])
    keys, edges = np.unique(np.concatenate(pairs), return_inverse=True)
    ys, xs = np.divmod(np.concatenate(places), width)
    strengths = gradient[ys // step, xs // step]
    strengths /= strengths.mean() if strengths.any() else 1
    return *np.divmod(keys, count + 1), np.bincount(edges), np.bincount(edges, strengths)


def _graph(field: Field, labels: Array, count: int, space: str | None) -> Graph:
    frame, unit = frame_and_unit(field, space)
    step = max(round(math.sqrt(labels.size / WORKING_PIXELS)), 1)
    part, _ = coarse(field, step)
    colors = planes_of(part, frame)[:, : math.prod(part.shape)].reshape(-1, *part.shape)
    lightness = (colors[0] if space in ("oklab", "lab") else colors.mean(0)) / np.float32(unit)
    if space == "oklab":
        colors = colors * np.sqrt(OKLAB_WEIGHTS[..., None])
    wide = np.pad(blurred(colors, 1), ((0, 0), (1, 1), (1, 1)), "edge")
    slopes = wide[:, 2:, 1:-1] - wide[:, :-2, 1:-1], wide[:, 1:-1, 2:] - wide[:, 1:-1, :-2]
    gradient = np.sqrt(np.square(slopes[0]).sum(0) + np.square(slopes[1]).sum(0))

    counts = describe(colors, lightness, labels[::step, ::step], count)
    histograms = np.zeros((count + 1, padded(counts.shape[1])), np.float32)
    histograms[:, : counts.shape[1]] = counts
    edges = _boundaries(labels, count, gradient, step)
    room = padded(len(edges[0]) + 1) - len(edges[0])
    ones, others, lengths, strengths = (np.append(column, [-1] * room) for column in edges)
    return Graph(
        histograms,
        np.maximum(counts.sum(1) / 2, 0.5),
        np.arange(count + 1),
        ones.astype(np.int32),
        others.astype(np.int32),
        lengths.astype(np.float64),
        strengths.astype(np.float64),
        np.empty(len(ones), np.float32),
    )


def find_regions(field: Field, n: int, space: str | None, threads: int | None) -> tuple[Array, int]:
    """Labels 1 to n, from the largest region to the smallest; and n."""
    if n > field.area:
        raise InvalidValueError(f"{n} regions need as many pixels, but there are {field.area}")
    if (
        field.valid is not None
        and (islands := Patchwork(field.valid.view(np.uint8)).standing().sum()) > n
    ):
        raise InvalidValueError(
            f"its valid pixels lie in {islands} separate areas, so n must be at least that"
        )
    wanted, count = max(SUPERPIXELS, SUPERPIXELS_PER_REGION * n), 0
    while count < n and wanted < field.area:
        labels, count = find_superpixels(field, wanted, space, DEFAULT_COMPACTNESS, threads)
        wanted *= 2
    if count < n:  # so few pixels that each can start alone
        valid = np.ones(field.shape, bool) if field.valid is None else field.valid
        labels, count = valid.cumsum().reshape(field.shape) * valid, field.area

    graph = _graph(field, labels, count, space)
    _merge(graph, count - n, np.full(count + 1, -1), np.empty(count + 1, np.int64))
    hosts = graph.hosts
    for _ in range(count.bit_length()):
        hosts = hosts[hosts]
    standing = np.unique(hosts[1:])
    numbers: Array = np.zeros(count + 1, label_type(n))
    areas = np.bincount(hosts, count_entries(labels, count + 1, threads))
    numbers[standing[np.argsort(-areas[standing], kind="stable")]] = np.arange(1, n + 1)
    return numbers[hosts][labels], n
