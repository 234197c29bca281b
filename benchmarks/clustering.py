"""`quantize.cluster` against scikit-learn, scikit-fuzzy, kmedoids and jenkspy.

POINTS holds sets of points, each as NAME.txt with NAME.labels.txt, and reference_sse.txt.
"""

from functools import partial
from pathlib import Path

import click
import jenkspy
import kmedoids
import numpy as np
import skfuzzy
from measure import machine, mean, milliseconds, side_by_side, table, timed
from sklearn import cluster as theirs
from sklearn import metrics, mixture

from quantize import cluster, quantize, read_image
from quantize.cluster.kmeans import ALGORITHMS

PHOTO = Path(__file__).parents[1] / "images" / "coffee.jpg"
K, PASSES = 50, 20


def blobs(count, dims, k=K, spread=3.0):
    rng = np.random.default_rng(0)
    rows = rng.uniform(-10, 10, (k, dims))[rng.integers(0, k, count)]
    return (rows + rng.normal(0, spread, (count, dims))).astype(np.float32)


def race(name, ours, peer, repeats=3):
    """Each function returns its objective."""
    us, them = side_by_side(ours, peer, repeats=repeats)
    ours, peer = ours(), peer()
    return [name, milliseconds(us), f"{them / us:.1f}x", f"{(ours - peer) / abs(peer):+.2%}"]


def peers(_points):
    """Against other libraries, on overlapping blobs"""
    rows = []

    def fit(kind, X, *arguments, **settings):
        return lambda: kind(*arguments, **settings).fit(X).inertia_

    for dims in 3, 10, 64:
        X = blobs(200_000, dims)
        pair = (
            fit(kind, X, K, init=X[:K], max_iter=PASSES, tol=0)
            for kind in (cluster.KMeans, theirs.KMeans)
        )
        rows.append(race(f"`KMeans`, 200,000 x {dims}, k={K}, {PASSES} passes", *pair))
    X = blobs(200_000, 10)
    pair = (
        fit(kind, X, K, random_state=0)
        for kind in (cluster.MiniBatchKMeans, theirs.MiniBatchKMeans)
    )
    rows.append(race(f"`MiniBatchKMeans`, 200,000 x 10, k={K}", *pair))
    for dims in 3, 10:
        X = blobs(50_000, dims, 10).astype(float)
        pair = (
            lambda kind=kind, X=X: -kind(10, random_state=0).fit(X).score(X)
            for kind in (cluster.GaussianMixture, mixture.GaussianMixture)
        )
        rows.append(race(f"`GaussianMixture`, 50,000 x {dims}, k=10", *pair))
    X = blobs(10_000, 3, 10).astype(float)
    rows.append(
        race(
            "`FuzzyCMeans`, 10,000 x 3, k=10",
            fit(cluster.FuzzyCMeans, X, 10),
            lambda: skfuzzy.cmeans(X.T, 10, 2, 0.005, 300, seed=0)[4][-1],
        )
    )
    column = X[:, 0].copy()

    def jenks():
        labels = np.searchsorted(jenkspy.jenks_breaks(column, 10)[1:-1], column)
        return sum(column[labels == j].var() * (labels == j).sum() for j in range(10))

    rows.append(race("`Jenks`, 10,000, k=10", fit(cluster.Jenks, column, 10), jenks))
    for count, dims, k in (5000, 3, 15), (3000, 30, K):
        X = blobs(count, dims, k)

        def pam(X=X, k=k):
            return kmedoids.fasterpam(metrics.pairwise_distances(X), k, random_state=0).loss

        rows.append(
            race(f"`KMedoids`, {count:,} x {dims}, k={k}", fit(cluster.KMedoids, X, k), pam)
        )
    return table(["", "Ours", "Speed over the peer", "Objective"], rows)


def algorithms(_points):
    """`KMeans` for 50 passes from one start, on blobs that overlap and on blobs that do not"""
    rows = []
    for dims, k, spread in (
        (2, 50, 3),
        (3, 500, 3),
        (6, 50, 3),
        (10, 10, 3),
        (10, 50, 3),
        (10, 500, 3),
        (64, 50, 1),
        (64, 50, 20),
        (64, 200, 1),
    ):
        X = blobs(100_000, dims, k, spread)
        fits = (
            partial(cluster.KMeans(k, init=X[:k], max_iter=50, tol=0, algorithm=name).fit, X)
            for name in ALGORITHMS
        )
        rows.append(
            [
                dims,
                k,
                spread,
                *map(milliseconds, side_by_side(*fits, repeats=3)),
            ]
        )
    return table(["Dimensions", "k", "Spread", *ALGORITHMS], rows)


def starts(points):
    """Mean error above the best known, over 10 seeds; for breathing, the worst"""
    rows = []
    for line in (points / "reference_sse.txt").read_text().splitlines():
        if not line.startswith(("#", "name")):
            name, _, k, best = line.split()[:4]
            X = np.loadtxt(points / f"{name}.txt")
            settings = [
                *({"init": init} for init in cluster.INITS),
                {"refine": "hartigan"},
                {"refine": "breathing"},
            ]
            excess = (
                np.array(
                    [
                        [
                            cluster.KMeans(int(k), random_state=seed, **each).fit(X).inertia_
                            for seed in range(10)
                        ]
                        for each in settings
                    ]
                )
                / float(best)
                - 1
            )
            rows.append(
                [
                    name,
                    *(f"{value:.1%}" for value in excess[:-1].mean(1)),
                    f"{excess[-1].max():.3%}",
                ]
            )
    return table(["Set", *cluster.INITS, "hartigan", "breathing"], rows)


def failures(points):
    """Agreement with the true classes (adjusted Rand index)"""
    rows = []
    for name in "iris", "mouse":
        X, truth = np.loadtxt(points / f"{name}.txt"), np.loadtxt(points / f"{name}.labels.txt")
        found = (
            kind(3).fit_predict(X)[truth > 0] for kind in (cluster.KMeans, cluster.GaussianMixture)
        )
        rows.append(
            [
                name,
                *(
                    f"{metrics.adjusted_rand_score(truth[truth > 0], labels):.2f}"
                    for labels in found
                ),
            ]
        )
    return table(["Set", "`KMeans`", "`GaussianMixture`"], rows)


def pictures(_points):
    """Each method on one photo at k=16"""
    pixels = read_image(PHOTO)
    peer = mean(
        timed(theirs.KMeans(16, random_state=0).fit, pixels.reshape(-1, 3).astype("f4"))[0]
        for _ in range(3)
    )
    times = side_by_side(*(partial(quantize, pixels, 16, method=name) for name in cluster.METHODS))
    speeds = sorted(zip(peer / times, cluster.METHODS, strict=True))
    return table(
        ["Speed over scikit-learn's `KMeans`", ""],
        [[f"`{name}`", f"{speed:.0f}x"] for speed, name in (speeds[0], speeds[-1])],
    )


SECTIONS = {f.__name__: f for f in (peers, algorithms, starts, failures, pictures)}


@click.command(help=__doc__)
@click.argument("points", type=click.Path(True, False, path_type=Path))
@click.option("--only", multiple=True, type=click.Choice(list(SECTIONS)), help="Run just these.")
def main(points, only):
    print(f"On {machine('scikit-learn', 'scikit-fuzzy', 'kmedoids', 'jenkspy')}\n")
    for section in map(SECTIONS.get, only or SECTIONS):
        print(f"{section.__doc__}:\n\n{section(points)}", flush=True)


if __name__ == "__main__":
    main()
