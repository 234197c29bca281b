"""The k-means family for weighted points in any number of dimensions, as scikit-learn has it."""

from typing import TYPE_CHECKING

from quantize.lazy import lazy_exports

if TYPE_CHECKING:
    from quantize.cluster.choosing import choose_k
    from quantize.cluster.coresets import Coreset, CoresetKMeans, coreset
    from quantize.cluster.indices import calinski_harabasz, davies_bouldin, silhouette
    from quantize.cluster.jenks import Jenks
    from quantize.cluster.kmeans import KMeans
    from quantize.cluster.macqueen import MacQueenKMeans
    from quantize.cluster.medians import KMedians
    from quantize.cluster.medoids import KMedoids
    from quantize.cluster.minibatch import MiniBatchKMeans
    from quantize.cluster.minkowski import MinkowskiKMeans
    from quantize.cluster.mixture import GaussianMixture
    from quantize.cluster.soft import FuzzyCMeans, KHarmonicMeans
    from quantize.cluster.spherical import SphericalKMeans

__all__ = [
    "Coreset",
    "CoresetKMeans",
    "FuzzyCMeans",
    "GaussianMixture",
    "Jenks",
    "KHarmonicMeans",
    "KMeans",
    "KMedians",
    "KMedoids",
    "MacQueenKMeans",
    "MiniBatchKMeans",
    "MinkowskiKMeans",
    "SphericalKMeans",
    "calinski_harabasz",
    "choose_k",
    "coreset",
    "davies_bouldin",
    "silhouette",
]

INITS = ("k-means++", "forgy", "random-partition")
# What `method=` can name: an estimator, and its parameters.
METHODS: dict[str, tuple[str, dict[str, str]]] = {
    "lloyd": ("KMeans", {"algorithm": "lloyd"}),
    "minibatch": ("MiniBatchKMeans", {}),
    **{name: ("KMeans", {"algorithm": name}) for name in ("hamerly", "elkan", "kdtree")},
    **{name: ("KMeans", {"refine": name}) for name in ("hartigan", "breathing")},
    "macqueen": ("MacQueenKMeans", {}),
    "coreset": ("CoresetKMeans", {}),
    "kmedians": ("KMedians", {}),
    "kmedoids": ("KMedoids", {}),
    "fuzzy": ("FuzzyCMeans", {}),
    "harmonic": ("KHarmonicMeans", {}),
    "gmm": ("GaussianMixture", {}),
    "spherical": ("SphericalKMeans", {}),
    "minkowski": ("MinkowskiKMeans", {}),
    "jenks": ("Jenks", {}),
}

__getattr__, __dir__ = lazy_exports(
    __name__,
    {
        **dict.fromkeys(("Coreset", "CoresetKMeans", "coreset"), "coresets"),
        **dict.fromkeys(("FuzzyCMeans", "KHarmonicMeans"), "soft"),
        **dict.fromkeys(("calinski_harabasz", "davies_bouldin", "silhouette"), "indices"),
        "GaussianMixture": "mixture",
        "Jenks": "jenks",
        "KMeans": "kmeans",
        "KMedians": "medians",
        "KMedoids": "medoids",
        "MacQueenKMeans": "macqueen",
        "MiniBatchKMeans": "minibatch",
        "MinkowskiKMeans": "minkowski",
        "SphericalKMeans": "spherical",
        "choose_k": "choosing",
    },
)
