"""Choosing the number of clusters, by fitting each candidate and rating it."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from quantize.cluster.checks import check_rows, check_seed, check_weights
from quantize.cluster.indices import calinski_harabasz, davies_bouldin, silhouette
from quantize.cluster.kmeans import KMeans
from quantize.cluster.seeding import Draws, draw_evenly
from quantize.errors import InvalidValueError, check_choice, check_integer
from quantize.jit.lanes import Array

INDICES = {
    "silhouette": silhouette,
    "calinski-harabasz": calinski_harabasz,
    "davies-bouldin": davies_bouldin,
}
CRITERIA = *INDICES, "elbow", "gap"
SILHOUETTE_POINTS, REFERENCE_POINTS, REFERENCES = 2000, 2000, 8
# For pictures: the candidates, their points, and the silhouette of clusters that stand apart.
NATURAL_KS, NATURAL_POINTS, CLEAR_SILHOUETTE = range(1, 21), 600, 0.75
# Fewer clusters win if they are nearly as clear, unless they lump flat colours together.
AS_CLEAR, FLAT_SHARE, CLOSE = 0.02, 0.004, 0.15


class Choice(NamedTuple):
    k: int
    scores: dict[int, float]  # for the elbow, the sums of squared distances


def _elbow(ks: Array, inertias: Array) -> int:
    """The point furthest below the line between the ends, on a logarithmic scale."""
    if not inertias.all():
        return int(ks[inertias.argmin()])
    logs = np.log(inertias)
    return int(ks[(np.interp(ks, ks[[0, -1]], logs[[0, -1]]) - logs).argmax()])


def _gap(rows: Array, weights: Array, ks: Array, inertias: Array, draws: Draws) -> Choice:
    """Tibshirani's statistic, against even noise in the data's box, upright or turned."""
    offsets = (rows - np.average(rows, 0, weights))[weights > 0]
    _, axes = np.linalg.eigh((offsets.T * weights[weights > 0]) @ offsets)
    boxes = np.ptp(offsets, axis=0), np.ptp(offsets @ axes, axis=0)
    sides = min(boxes, key=lambda box: np.log(box + 1e-300).sum())
    count = max(int(min(max(len(offsets), weights.sum()), REFERENCE_POINTS)), 2 * int(ks[-1]))
    noises = (draws.take(count * len(sides)).reshape(count, -1) * sides for _ in range(REFERENCES))
    tiny = np.finfo(float).tiny
    expected = np.log(
        [
            [KMeans(int(k), refine="breathing").fit(noise).inertia_ / count + tiny for k in ks]
            for noise in noises
        ]
    )
    gaps = expected.mean(0) - np.log(inertias / weights.sum() + tiny)
    errors = expected.std(0) * (1 + 1 / REFERENCES) ** 0.5
    # The smallest k that is within two standard errors of the best.
    best = ks[(gaps >= gaps.max() - 2 * errors[gaps.argmax()]).argmax()]
    return Choice(int(best), dict(zip(ks.tolist(), gaps.tolist(), strict=True)))


def choose_k(
    X: Any,
    ks: Iterable[int] = range(1, 11),
    criterion: str = "silhouette",
    *,
    sample_weight: Any = None,
    random_state: Any = 0,
) -> Choice:
    """The best of `ks` by "silhouette", "calinski-harabasz", "davies-bouldin", "elbow" or "gap".

    Only the last two can choose 1. Candidates beyond the number of distinct rows are left out.
    """
    check_choice("criterion", criterion, CRITERIA)
    rows, seed = check_rows(X), check_seed(random_state)
    weights, scale = check_weights(sample_weight, len(rows))
    weights, draws, models = weights * scale, Draws(seed), {}
    for k in sorted({check_integer("each of ks", k, 1) for k in ks}):
        if k <= len(rows) and (k > 1 or criterion not in INDICES):
            model = KMeans(k, refine="breathing", random_state=seed).fit(
                rows, sample_weight=weights
            )
            if len(np.unique(model.labels_[weights > 0])) == k:
                models[k] = model
    if not models:
        raise InvalidValueError(f"none of ks can be rated by {criterion} on these rows")
    tried, inertias = (
        np.array(list(models)),
        np.array([model.inertia_ for model in models.values()]),
    )
    if criterion == "gap":
        return _gap(rows, weights, tried, inertias, draws)
    if criterion == "elbow":
        return Choice(_elbow(tried, inertias), dict(zip(models, inertias.tolist(), strict=True)))
    some = np.arange(len(rows))
    if criterion == "silhouette" and len(rows) > SILHOUETTE_POINTS:
        some, weights = draw_evenly(weights, SILHOUETTE_POINTS, draws)
    scores = {
        k: INDICES[criterion](rows[some], model.labels_[some], weights)
        for k, model in models.items()
    }
    return Choice(
        (min if criterion == "davies-bouldin" else max)(scores, key=scores.__getitem__), scores
    )


def _keeps_flats(rows: Array, weights: Array, k: int, seed: int) -> bool:
    """Whether each common colour is close to one of k centres, compared with the next."""
    if not len(flats := rows[weights >= FLAT_SHARE * weights.sum()]):
        return True
    model = KMeans(k, refine="breathing", random_state=seed).fit(rows, sample_weight=weights)
    distances = np.sort(model.transform(flats))
    return bool((distances[:, 0] <= CLOSE * distances[:, 1]).all())


def natural_k(rows: Array, weights: Array, seed: int) -> int:
    """For a picture's colours: the clusters that stand apart, if there are such; else the elbow."""
    some, weights = draw_evenly(weights, NATURAL_POINTS, Draws(seed))
    rows, weights = rows[some], weights / weights.sum() * 1e6
    if not np.ptp(rows, axis=0).any():
        return 1
    k, scores = choose_k(rows, NATURAL_KS, sample_weight=weights, random_state=seed)
    if scores[k] >= CLEAR_SILHOUETTE:
        rivals = (fewer for fewer in sorted(scores) if scores[fewer] >= scores[k] - AS_CLEAR)
        return next(n for n in rivals if n == k or _keeps_flats(rows, weights, n, seed))
    return choose_k(rows, NATURAL_KS, "elbow", sample_weight=weights, random_state=seed).k
