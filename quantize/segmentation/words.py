"""Describes each superpixel by histograms of colour and texture "words", which k-means finds."""

from functools import reduce

import numpy as np

from quantize.cluster.breathing import STRIDE
from quantize.cluster.lloyd import Clustering
from quantize.cluster.points import from_rows
from quantize.cluster.seeding import Draws, seed
from quantize.jit.lanes import WIDTH, Array, padded
from quantize.segmentation.classes import nearest_classes

COLOR_WORDS, TEXTURE_WORDS = 32, 16
SAMPLES, MOVES = 2500, 6
# Texture is the contrast at one and at three pixels, pooled over a square of twice this radius.
COARSE_SHIFT, POOLING = 3, 2
# In units of CIELAB: less contrast than this is no texture.
FAINTEST = 0.4


def blurred(planes: Array, radius: int) -> Array:
    """Box-filtered along the last two axes."""
    (height, width), side = planes.shape[-2:], 2 * radius + 1
    wide = np.pad(planes, [(0, 0)] * (planes.ndim - 2) + [(radius, radius)] * 2, "edge")
    rows = reduce(np.add, (wide[..., shift : shift + height, :] for shift in range(side)))
    sums = reduce(np.add, (rows[..., shift : shift + width] for shift in range(side)))
    return sums / np.float32(side * side)


def _contrasts(plane: Array, shift: int) -> list[Array]:
    wide = np.pad(plane, ((shift, 0), (shift, 0)), "edge")
    return [np.abs(plane - wide[:-shift, shift:]), np.abs(plane - wide[shift:, :-shift])]


def _histograms(features: Array, labels: Array, count: int, k: int) -> Array:
    """Of (dims, H, W) features, on every other row and column. Like words share their counts."""
    labels, dims = labels[::2, ::2].ravel(), len(features)
    planes = np.zeros((dims, padded(len(labels)) + WIDTH), np.float32)
    planes[:, : len(labels)] = features[:, ::2, ::2].reshape(dims, -1)
    valid = np.flatnonzero(labels)
    if not len(valid):
        return np.zeros((count + 1, k))
    rows = planes[:, valid[:: 1 + len(valid) // SAMPLES]].T
    search = Clustering(from_rows(rows), rows[:0], capacity=k)
    seed(search, k, "k-means++", Draws(0))
    search.run(MOVES, stride=STRIDE)
    words = nearest_classes(planes, search.centers)[: len(labels)] - 1
    counts = np.bincount(labels.astype(np.intp) * k + words, minlength=(count + 1) * k)
    distances = np.square(search.centers[:, None] - search.centers).sum(2, dtype=np.float64)
    likeness = np.exp(-distances / max(2 * search.inertia / len(rows), 1e-30))
    return np.einsum("lw,wv->lv", counts.reshape(-1, k), likeness / likeness.sum(1, keepdims=True))


def describe(colors: Array, lightness: Array, labels: Array, count: int) -> Array:
    """A row of word counts for label 0 and each other. `lightness` is in units of CIELAB."""
    contrasts = _contrasts(lightness, 1) + _contrasts(blurred(lightness, 1), COARSE_SHIFT)
    texture = np.log(blurred(np.array(contrasts), POOLING) + np.float32(FAINTEST))
    parts = (colors, COLOR_WORDS), (texture, TEXTURE_WORDS)
    return np.hstack([_histograms(features, labels, count, k) for features, k in parts])
