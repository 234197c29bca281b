"""Centres for a palette by any other method than the tuned k-means."""

import numpy as np

from quantize.cluster.breaks import optimal_centers
from quantize.cluster.methods import class_name, fitted
from quantize.cluster.nearest import nearest_rows
from quantize.cluster.points import Points, means_by_label
from quantize.color.pixels import OPAQUE, TRANSPARENT, unpack
from quantize.color.spaces import Space, from_space, lightness_of, to_space
from quantize.jit.lanes import Array
from quantize.options import Options
from quantize.palettes.alpha import lifted
from quantize.palettes.histogram import Histogram

GRAYS = np.arange(256, dtype=np.uint32) * 0x010101 | np.uint32(OPAQUE)


def best_grays(histogram: Histogram, k: int, space: Space) -> Array:
    """The coordinates of the k grays with the least error there is, for a gray picture."""
    places = to_space(GRAYS, space)
    centers = optimal_centers(places[histogram.colors & 255, 0], histogram.counts, k, places[:, 0])
    return places[np.abs(places[:, 0] - centers[:, None]).argmin(1)]


def centers_by_method(
    colors: Points, cells: Points, k: int, space: Space, options: Options
) -> Array:
    """k rows; some are repeats if the method leaves clusters empty."""
    name = class_name(options.method)
    points = colors if name == "KMedoids" else cells
    used = np.flatnonzero(points.weights)
    rows, weights = points.rows(used), points.weights.ravel()[used]
    seen = rows
    if name == "SphericalKMeans":  # shading scales R, G and B alike
        seen = unpack(from_space(rows, space))[:, :3].astype(np.float32)
    elif name == "Jenks":
        seen = lightness_of(rows, options.space)
    model = fitted(options.method, seen, weights, k, options.init, options.seed, options.threads)
    centers = np.asarray(model.cluster_centers_)
    if seen is not rows:
        means, masses = means_by_label(rows, weights, model.labels_, k)
        centers = means[masses > 0]
    return np.resize(centers, (k, rows.shape[1]))


def as_occurring(palette: Array, occurring: Array, space: Space, dims: int) -> Array:
    """Each packed entry as the nearest colour that the picture has."""
    occurring = occurring[occurring != TRANSPARENT]
    return occurring[nearest_rows(lifted(palette, space, dims), lifted(occurring, space, dims))[0]]
