"""The other members of the k-means family, against outside implementations and brute force."""

import pickle
from itertools import combinations, pairwise

import jenkspy
import kmedoids
import numpy as np
import pytest
import skfuzzy
from hypothesis import given
from hypothesis import strategies as st
from samples import squared_distances
from scipy.spatial.distance import cdist
from sklearn import metrics, mixture
from sklearn.base import ClusterMixin, clone
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import estimator_checks_generator

from quantize import QuantizeError, cluster
from quantize.cluster import (
    CoresetKMeans,
    FuzzyCMeans,
    GaussianMixture,
    Jenks,
    KHarmonicMeans,
    KMeans,
    KMedians,
    KMedoids,
    MacQueenKMeans,
    MinkowskiKMeans,
    SphericalKMeans,
    choose_k,
    coreset,
)
from quantize.cluster.breaks import optimal_centers

CLASSES = sorted({name for name, _ in cluster.METHODS.values()})
every_class = pytest.mark.parametrize("kind", [getattr(cluster, name) for name in CLASSES])
IRIS = load_iris().data


def blobs(count=300, dims=3, k=4, seed=0, spread=1.0):
    rng = np.random.default_rng(seed)
    return rng.uniform(-10, 10, (k, dims))[np.arange(count) % k] + rng.normal(
        0, spread, (count, dims)
    )


def usable(kind, X):
    return X[:, :1] if kind is Jenks else X


@pytest.mark.parametrize("algorithm", ["auto", "lloyd", "hamerly", "elkan", "kdtree"])
def test_the_worked_case(algorithm):
    X = [(185, 72), (170, 56), (168, 60), (179, 68), (182, 72), (188, 77), (186, 73), (168, 60)]
    assert KMeans(2, init=X[:2], algorithm=algorithm).fit(X).labels_.tolist() == [
        0,
        1,
        1,
        0,
        0,
        0,
        0,
        1,
    ]


@given(
    st.sampled_from([3, 40, 900, 3000, 70_000]),
    st.sampled_from([(2, "f4"), (3, "f8"), (40, "f4")]),
    st.sampled_from([1, 3, 33, 70]),
    st.sampled_from(["k-means++", "random-partition"]),
    st.integers(0, 99),
)
def test_accelerations_give_lloyd_s_result_to_the_bit(count, kind, k, init, seed):
    X = blobs(max(count, k), kind[0], 9, seed, 3).round(seed % 3).astype(kind[1])
    weights = np.arange(len(X)) % 4 + 0.0 if seed % 2 else None
    first, *others = (
        KMeans(k, init=init, algorithm=name, max_iter=12, tol=0).fit(X, sample_weight=weights)
        for name in ("lloyd", "hamerly", "elkan", "kdtree", "auto")
    )
    for other in others:
        assert np.array_equal(other.labels_, first.labels_) and other.n_iter_ == first.n_iter_
        assert np.array_equal(other.cluster_centers_, first.cluster_centers_)
        assert other.objective_history_ == pytest.approx(
            first.objective_history_, abs=1e-5 * float(X.var()) * X.size
        )


def test_after_hartigan_no_single_move_helps():
    X = blobs(60, 5, spread=8)
    plain, model = KMeans(7).fit(X), KMeans(7, refine="hartigan").fit(X)
    assert model.inertia_ < plain.inertia_

    def error(labels):
        return sum(X[labels == j].var(0).sum() * (labels == j).sum() for j in set(labels))

    for row, target in np.ndindex(60, 7):
        assert error(np.where(np.arange(60) == row, target, model.labels_)) >= model.inertia_ - 1e-6


def test_macqueen_s_updates_are_running_means():
    X, weights = blobs(80), np.arange(80) % 3 + 0.5
    centers, masses = X[:4].copy(), np.zeros(4)
    for row, weight in zip(X, weights, strict=True):
        nearest = squared_distances(row[None], centers).argmin()
        masses[nearest] += weight
        centers[nearest] += (row - centers[nearest]) * weight / masses[nearest]
    model = MacQueenKMeans(4, init=X[:4]).partial_fit(X[:30], None, weights[:30])
    assert model.partial_fit(X[30:], None, weights[30:]).cluster_centers_ == pytest.approx(centers)


def test_a_coreset_prices_any_centres_and_keeps_a_small_far_cluster():
    X = np.vstack([blobs(40_000), blobs(5, k=1) + 500])
    small = coreset(X[:20_000], 5, 600).merge(coreset(X[20_000:], 5, 600))
    assert len(small.points) <= 1200 and small.weights.sum() == pytest.approx(len(X))
    for centers in blobs(5, seed=1), X[:3], X[-6:]:
        cost = squared_distances(small.points, centers).min(1) @ small.weights
        assert cost == pytest.approx(squared_distances(X, centers).min(1).sum(), 0.1)
    stream = CoresetKMeans(5)
    for batch in np.array_split(X, 20):
        stream.partial_fit(batch)
    assert (
        -stream.score(X) < 1.05 * KMeans(5).fit(X).inertia_ and len(stream.coreset_.points) < 4000
    )


def test_medians_are_those_of_the_repeated_rows():
    X, weights = blobs(90), np.arange(90) % 3
    model = KMedians(4).fit(X, sample_weight=weights)
    distances = cdist(X, model.cluster_centers_, "cityblock")
    assert np.array_equal(model.labels_, distances.argmin(1)) and model.inertia_ == pytest.approx(
        distances.min(1) @ weights
    )
    for label, center in enumerate(model.cluster_centers_):
        assert center == pytest.approx(
            np.median(X.repeat(weights * (model.labels_ == label), 0), 0)
        )


@pytest.mark.parametrize(
    "metric",
    [
        "euclidean",
        "cityblock",
        "sqeuclidean",
        "cosine",
        "precomputed",
        lambda a, b: abs(a - b).max(),
    ],
)
def test_medoids_are_as_good_as_pam_s(metric):
    X = blobs(120, spread=3)
    distances = cdist(X, X, "canberra" if metric == "precomputed" else metric).clip(0)
    data = distances if metric == "precomputed" else X
    model = KMedoids(5, metric=metric, n_init=4).fit(data)
    own = distances[:, model.medoid_indices_]
    assert model.inertia_ == pytest.approx(own.min(1).sum()) and np.array_equal(
        model.predict(data), own.argmin(1)
    )
    assert model.inertia_ <= 1.005 * kmedoids.pam(distances, 5).loss


def test_sampled_medoids_come_close():
    X = blobs(3000)
    assert KMedoids(4, max_points=400).fit(X).inertia_ < 1.03 * KMedoids(4).fit(X).inertia_


@pytest.mark.parametrize("m", [2, 1.4, 3])
def test_fuzzy_c_means_agrees_with_scikit_fuzzy(m):
    model = FuzzyCMeans(3, m=m, tol=1e-13).fit(IRIS)
    centers, shares, _, _, history, _, _ = skfuzzy.cmeans(IRIS.T, 3, m, 1e-9, 500, seed=0)
    ours, theirs = model.cluster_centers_[:, 0].argsort(), centers[:, 0].argsort()
    assert model.cluster_centers_[ours] == pytest.approx(centers[theirs], abs=1e-4)
    assert model.predict_proba(IRIS)[:, ours] == pytest.approx(shares.T[:, theirs], abs=1e-4)
    assert model.inertia_ == pytest.approx(history[-1], 1e-5)


@pytest.mark.parametrize("p", [2, 3.5])
def test_harmonic_means_ends_at_a_minimum_of_its_objective(p):
    def objective(centers):
        return (3 / (squared_distances(IRIS, centers) ** (-p / 2)).sum(1)).sum()

    model = KHarmonicMeans(3, p=p, tol=1e-12).fit(IRIS)
    assert model.inertia_ == pytest.approx(lowest := objective(model.cluster_centers_), 1e-5)
    nudges = np.random.default_rng(0).normal(0, 0.003, (30, 3, 4))
    assert all(objective(model.cluster_centers_ + nudge) > lowest for nudge in nudges)


@pytest.mark.parametrize("kind", ["full", "diag", "spherical"])
@pytest.mark.parametrize("X", [IRIS, blobs(dims=6, k=3, spread=4)], ids=["iris", "blobs"])
def test_the_mixture_agrees_with_scikit_learn(kind, X):
    model = GaussianMixture(3, covariance_type=kind, tol=1e-9).fit(X)
    precisions = np.linalg.inv(model.covariances_) if kind == "full" else 1 / model.covariances_
    start = {
        "means_init": model.means_,
        "weights_init": model.weights_,
        "precisions_init": precisions,
    }
    peer = mixture.GaussianMixture(3, covariance_type=kind, tol=1e-9, max_iter=999, **start).fit(X)
    assert model.covariances_ == pytest.approx(peer.covariances_, rel=0.01, abs=0.01)
    assert model.predict_proba(X) == pytest.approx(peer.predict_proba(X), abs=0.005)
    assert (model.score(X), model.bic(X), model.aic(X)) == pytest.approx(
        (peer.score(X), peer.bic(X), peer.aic(X)), 1e-5
    )


def test_spherical_centres_are_mean_directions_whatever_the_lengths():
    X = blobs()
    model = SphericalKMeans(4, tol=0).fit(X * np.random.default_rng(0).uniform(0.01, 9, (300, 1)))
    cosines = cdist(X, model.cluster_centers_, "cosine")
    assert model.transform(X) == pytest.approx(
        cosines, abs=1e-9
    ) and model.inertia_ == pytest.approx(cosines.min(1).sum())
    sums = np.eye(4)[model.labels_].T @ (X / np.linalg.norm(X, axis=1)[:, None])
    assert model.cluster_centers_ == pytest.approx(sums / np.linalg.norm(sums, axis=1)[:, None])


@pytest.mark.parametrize("p", [1.3, 2, 3])
def test_minkowski_weights_play_down_a_noisy_feature(p):
    X = np.column_stack(
        [blobs(dims=2, k=2, spread=0.5), np.random.default_rng(0).normal(0, 3, 300)]
    )
    model = MinkowskiKMeans(2, p=p, tol=1e-12).fit(X)
    weights, offsets = model.feature_weights_, np.abs(X[:, None] - model.cluster_centers_)
    assert model.inertia_ == pytest.approx(((weights * offsets) ** p).sum(2).min(1).sum(), 1e-5)
    assert weights.sum(1) == pytest.approx([1, 1]) and (weights[:, 2] < weights[:, 0] / 5).all()
    own = X[model.labels_ == 0] - model.cluster_centers_[0]
    assert (np.sign(own) * np.abs(own) ** (p - 1)).mean(0) == pytest.approx([0, 0, 0], abs=0.02)


@given(
    st.lists(st.integers(0, 30), min_size=4, max_size=9, unique=True),
    st.integers(1, 4),
    st.booleans(),
)
def test_breaks_are_the_optimum_by_brute_force(values, k, whole):
    values = np.sort(values).astype(float)
    weights = values % 3 + 1

    def error(part):
        mean = np.average(values[part], weights=weights[part])
        return weights[part] @ (values[part] - (round(mean) if whole else mean)) ** 2

    splits = combinations(range(1, len(values)), k - 1)
    best = min(
        sum(error(slice(*ends)) for ends in pairwise([0, *cuts, len(values)])) for cuts in splits
    )
    centers = optimal_centers(values, weights, k, np.arange(31) if whole else None)
    assert weights @ np.square(values[:, None] - centers).min(1) == pytest.approx(best)


def test_jenks_agrees_with_jenkspy():
    values = np.random.default_rng(0).gamma(2, size=800)
    assert Jenks(7).fit(values).breaks_.tolist() == jenkspy.jenks_breaks(values, 7)


@pytest.mark.parametrize("name", ["silhouette", "calinski_harabasz", "davies_bouldin"])
def test_indices_agree_with_scikit_learn_on_repeated_rows(name):
    X, weights = blobs(90, spread=4), np.arange(90) % 4
    labels = np.append(KMeans(5).fit_predict(X[:-1]), 9)
    expected = getattr(metrics, f"{name}_score")(X.repeat(weights, 0), labels.repeat(weights))
    assert getattr(cluster, name)(X, labels, weights) == pytest.approx(expected)


@pytest.mark.parametrize(
    "criterion", ["silhouette", "calinski-harabasz", "davies-bouldin", "elbow", "gap"]
)
def test_each_criterion_finds_clear_clusters(criterion):
    assert choose_k(blobs(k=5, dims=4, spread=0.5), range(1, 12), criterion).k == 5


def test_the_gap_finds_no_clusters_in_even_noise():
    noises = np.random.default_rng(0).random((6, 300, 2)) * [1, 3]
    assert [choose_k(noise, range(1, 7), "gap").k for noise in noises].count(1) >= 4


@every_class
def test_every_estimator_is_consistent_with_itself(kind):
    X, weights = usable(kind, blobs(spread=2)), np.arange(300) % 3
    model = pickle.loads(pickle.dumps(kind(4).fit(X, sample_weight=weights)))
    assert np.array_equal(model.labels_, model.predict(X)) and np.array_equal(
        model.labels_, model.costs(X).argmin(1)
    )
    assert -model.score(X, sample_weight=weights) * (
        300 if kind is GaussianMixture else 1
    ) == pytest.approx(model.inertia_)
    history = model.objective_history_
    assert history[-1] == model.inertia_ and model.transform(X).shape == (300, 4)
    if kind not in (cluster.MiniBatchKMeans, MacQueenKMeans, CoresetKMeans):
        assert (np.diff(history) <= 1e-4 * abs(history[0])).all()


@pytest.mark.parametrize(
    "kind",
    [KMedians, FuzzyCMeans, KHarmonicMeans, GaussianMixture, SphericalKMeans, MinkowskiKMeans],
)
def test_weights_act_like_repetition(kind):
    X, weights = blobs(spread=3), np.arange(300) % 3
    first = kind(4, init=X[:4], max_iter=5, tol=0).fit(X, sample_weight=weights)
    second = kind(4, init=X[:4], max_iter=5, tol=0).fit(X.repeat(weights, 0))
    assert first.cluster_centers_ == pytest.approx(second.cluster_centers_, abs=1e-5)


@every_class
def test_odd_data_gives_the_right_result(kind):
    few = usable(kind, np.array([[1.0, 9], [5, 1]]).repeat(20, 0))
    model = kind(5).fit(few)
    assert np.isfinite(model.cluster_centers_).all()
    assert len(set(model.labels_)) == (1 if kind is Jenks and not np.ptp(few) else 2)
    if kind is not SphericalKMeans:
        X = usable(kind, blobs(k=3, spread=0.1, seed=3))
        assert metrics.adjusted_rand_score(kind(3).fit_predict(X + 1e11), np.arange(300) % 3) == 1


@every_class
def test_threads_change_nothing(kind):
    X = usable(kind, blobs(80_000, spread=3)).astype("f4")
    settings = (
        {}
        if kind is Jenks
        else {"max_iter": 3} | ({"max_points": 1500} if kind is KMedoids else {})
    )
    first, second = (kind(9, threads=n, **settings).fit(X) for n in (1, 3))
    assert (
        np.array_equal(first.cluster_centers_, second.cluster_centers_)
        and first.inertia_ == second.inertia_
    )


@every_class
@pytest.mark.parametrize(
    ("X", "weights"),
    [
        ([[1], [np.nan]], None),
        (np.empty((0, 1)), None),
        ([[1], [2]], [1, -1]),
        ([[1]], None),
        (np.ones((2, 2, 2)), None),
        ([[1], [2]], [1]),
    ],
)
def test_bad_data_is_refused(kind, X, weights):
    with pytest.raises(QuantizeError):
        kind(2).fit(X, sample_weight=weights)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", sorted(set(CLASSES) - {"Jenks"}))
def test_scikit_learn_s_estimator_checks(name):
    adapted = globals()[f"Checked{name}"] = type(
        f"Checked{name}", (getattr(cluster, name), ClusterMixin), {"__module__": __name__}
    )
    # A random start differs between weighted and repeated rows, as in scikit-learn's own k-means.
    checks = {
        check.func.__name__ + repr(check.keywords): (estimator, check)
        for estimator, check in estimator_checks_generator(adapted(2))
        if "sample_weight_equivalence" not in check.func.__name__
        and "array_api" not in check.func.__name__
    }
    assert "check_clustering{}" in checks
    for estimator, check in checks.values():
        check(estimator)


@every_class
def test_pipelines_and_searches(kind):
    pipeline = make_pipeline(StandardScaler(), clone(kind(2)))
    grid = {f"{kind.__name__.lower()}__n_clusters": [1, 3]}
    X = usable(kind, blobs(k=3))
    assert len(set(GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(X).predict(X))) == 3


@pytest.mark.parametrize("metric", ["mahalanobis", "seuclidean", "cosine"])
def test_a_medoid_does_not_depend_on_the_other_rows_of_a_call(metric):
    rows = np.random.default_rng(0).normal(size=(80, 3)) * [1, 10, 100]
    rows[0] = 0
    model = KMedoids(5, metric=metric).fit(rows)
    assert [model.predict(row[None])[0] for row in rows] == model.labels_.tolist()


def test_a_search_cuts_precomputed_distances_on_both_axes():
    search = GridSearchCV(KMedoids(metric="precomputed"), {"n_clusters": [1, 3]}, cv=2)
    assert search.fit(cdist(IRIS, IRIS)).best_params_ == {"n_clusters": 3}


@pytest.mark.parametrize("far", [-1e9, 1e9])
def test_far_values_do_not_blur_the_breaks(far):
    near = np.random.default_rng(0).normal(np.repeat([0, 1, 2], 300), 0.1)
    inertia = Jenks(4).fit(np.append(near, [far] * 50)).inertia_
    assert inertia == pytest.approx(Jenks(3).fit(near).inertia_)


def test_macqueen_takes_one_point_at_a_time_from_the_start():
    model = MacQueenKMeans(2)
    for value in 0, 10, 2, 12:
        model.partial_fit([[value]])
    assert sorted(model.cluster_centers_[:, 0]) == [1, 11]


def test_masked_values_are_refused():
    with pytest.raises(QuantizeError, match="masked"):
        KMeans(2).fit(np.ma.masked_equal([[1.0], [2], [-9999]], -9999))


@pytest.mark.parametrize("kind", [MinkowskiKMeans, KHarmonicMeans])
def test_high_powers_do_not_overflow(kind):
    plain, scaled = (kind(3, p=6).fit(np.float32(IRIS * size)) for size in (1, 1e10))
    assert scaled.inertia_ == pytest.approx(plain.inertia_ * 1e60, rel=0.01)
    with pytest.raises(QuantizeError, match="rescale"):
        kind(3, p=6).fit(IRIS * 1e100)
