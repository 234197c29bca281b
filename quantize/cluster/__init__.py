"""Weighted k-means in any number of dimensions, with scikit-learn's conventions."""

from quantize.cluster.kmeans import KMeans
from quantize.cluster.minibatch import MiniBatchKMeans

__all__ = ["KMeans", "MiniBatchKMeans"]
