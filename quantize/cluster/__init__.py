"""Weighted k-means in any number of dimensions, with scikit-learn's conventions."""

from typing import TYPE_CHECKING

from quantize.lazy import lazy_exports

if TYPE_CHECKING:
    from quantize.cluster.kmeans import KMeans
    from quantize.cluster.minibatch import MiniBatchKMeans

__all__ = ["KMeans", "MiniBatchKMeans"]

INITS = ("k-means++", "forgy", "random-partition")

__getattr__, __dir__ = lazy_exports(__name__, {"KMeans": "kmeans", "MiniBatchKMeans": "minibatch"})
