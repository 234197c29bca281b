import pickle

import numpy as np
import pytest
import sklearn.cluster
from hypothesis import given
from hypothesis import strategies as st
from samples import squared_distances
from sklearn.base import clone

from quantize import QuantizeError
from quantize.cluster import INITS, KMeans, MiniBatchKMeans
from quantize.cluster.breathing import drop_centers
from quantize.cluster.lloyd import Clustering
from quantize.cluster.nearest import nearest_rows
from quantize.cluster.points import from_rows, spatial_order
from quantize.cluster.seeding import add_centers

ESTIMATORS = [KMeans, MiniBatchKMeans]


def blobs(count, dims, centers, seed=0, spread=1.0):
    rng = np.random.default_rng(seed)
    means = rng.uniform(-10, 10, (centers, dims))
    return means[rng.integers(0, centers, count)] + spread * rng.normal(size=(count, dims))


def grid_of_blobs(side):
    means = 10.0 * np.indices((side, side)).reshape(2, -1).T
    offsets = np.random.default_rng(0).normal(size=(len(means), 40, 2))
    best = np.square(offsets - offsets.mean(1, keepdims=True)).sum()
    return (means[:, None] + offsets).reshape(-1, 2), best


@given(st.integers(1, 400), st.sampled_from([2, 3, 7]), st.integers(1, 90), st.integers(0, 999))
def test_assignment_equals_brute_force_ties_included(count, dims, k, seed):
    rng = np.random.default_rng(seed)
    rows = rng.integers(0, 12, (count, dims)).astype(float)
    rows, weights = rows[spatial_order(rows)], rng.integers(0, 4, count).astype(float)
    clustering = Clustering(from_rows(rows, weights), np.zeros((k, dims)))
    for _ in range(3):  # later passes start from the sums and guesses of earlier ones
        clustering.centers = centers = rng.integers(0, 12, (k, dims)).astype(float)
        clustering.assign()
        distances = squared_distances(rows, centers)
        labels = distances.argmin(1)
        np.testing.assert_array_equal(clustering.found.labels.ravel()[:count], labels)
        np.testing.assert_array_equal(nearest_rows(rows, centers), [labels, distances.min(1)])
        assert clustering.inertia == distances.min(1) @ weights
        sums, masses = clustering.cluster_sums()
        np.testing.assert_array_equal(masses, np.bincount(labels, weights, k))
        np.testing.assert_array_equal(sums, (np.eye(k)[labels].T * weights) @ rows)


def test_greedy_seeding_equals_the_plain_version():
    rng, rows = np.random.default_rng(0), blobs(3000, 3, 20)
    rows, weights, draws = rows[spatial_order(rows)], rng.random(3000), rng.random((40, 3))
    expected = [rows[0]]
    for trials in draws:
        distances = squared_distances(rows, np.array(expected)).min(1)
        running = np.cumsum(distances * weights)
        tried = rows[running.searchsorted(trials * running[-1], "right")]
        errors = weights @ np.minimum(squared_distances(rows, tried), distances[:, None])
        expected.append(tried[errors.argmin()])
    clustering = Clustering(from_rows(rows, weights), rows[:1], capacity=41)
    clustering.assign()
    add_centers(clustering, draws)
    np.testing.assert_array_equal(clustering.centers, expected)


def test_the_least_useful_centres_are_dropped_but_not_both_of_a_pair():
    rows = blobs(2000, 2, 30)
    rows = rows[spatial_order(rows)]
    centers = rows[::40].copy()
    centers[7] = centers[45] + 1e-3
    distances = squared_distances(rows, centers)
    best, second = np.sort(distances, 1)[:, :2].T
    ranking = np.bincount(distances.argmin(1), second - best, 50).argsort()
    assert set(ranking[:2]) == {7, 45}
    clustering = Clustering(from_rows(rows), centers)
    clustering.assign()
    drop_centers(clustering, 2)
    assert sorted(clustering.centers.tolist()) == sorted(
        np.delete(centers, ranking[[0, 2]], 0).tolist()
    )


def test_spatial_order_makes_compact_tiles():
    rows = np.random.default_rng(0).random((20000, 2))
    order = spatial_order(rows)
    assert sorted(order) == list(range(20000))
    assert np.median(np.ptp(rows[order].reshape(-1, 32, 2), axis=1)) < 0.1


@pytest.mark.parametrize(("count", "dims"), [(900, 1), (900, 2), (900, 3), (900, 40), (140_000, 3)])
def test_lloyd_matches_scikit_learn_from_the_same_start(count, dims):
    rows, weights = blobs(count, dims, 6, spread=3), np.random.default_rng(1).random(count) + 0.5
    settings = {"n_clusters": 6, "init": rows[:6], "n_init": 1, "max_iter": 25, "tol": 0}
    ours = KMeans(**settings).fit(rows, sample_weight=weights)
    theirs = sklearn.cluster.KMeans(**settings).fit(rows, sample_weight=weights)
    np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-9)
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)
    np.testing.assert_allclose(ours.transform(rows[:9]), theirs.transform(rows[:9]), atol=1e-6)
    assert ours.inertia_ == pytest.approx(theirs.inertia_) and ours.n_iter_ == theirs.n_iter_
    assert ours.score(rows[:99]) == pytest.approx(theirs.score(rows[:99]))


def test_tolerance_stops_where_scikit_learns_does():
    rows = blobs(5000, 2, 3, spread=5)
    ours, theirs = (
        kind(9, init=rows[:9], tol=1e-3).fit(rows) for kind in (KMeans, sklearn.cluster.KMeans)
    )
    assert ours.n_iter_ == theirs.n_iter_ < KMeans(9, init=rows[:9], tol=0).fit(rows).n_iter_


def test_weights_act_like_repetition():
    rows, repeats = blobs(300, 3, 4), np.random.default_rng(0).integers(0, 4, 300)
    weighted = KMeans(4, init=rows[:4]).fit(rows, sample_weight=repeats)
    repeated = KMeans(4, init=rows[:4]).fit(rows.repeat(repeats, 0))
    np.testing.assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_)
    assert weighted.inertia_ == pytest.approx(repeated.inertia_)


@pytest.mark.parametrize("kind", ESTIMATORS)
@pytest.mark.parametrize("init", INITS)
def test_every_start_gives_a_consistent_fit_and_ignores_weightless_points(kind, init):
    rows = np.vstack([blobs(2000, 3, 5), [[1e6, 0, 0]]]).astype(np.float32)
    model = kind(12, init=init).fit(rows, sample_weight=np.arange(2001) < 2000)
    distances = squared_distances(rows, model.cluster_centers_)[:-1]
    assert model.cluster_centers_.dtype == np.float32 and abs(model.cluster_centers_).max() < 20
    assert len(set(model.labels_[:-1])) == 12
    np.testing.assert_array_equal(model.labels_, model.predict(rows))
    assert model.inertia_ == pytest.approx(distances.min(1).sum(), rel=1e-5)


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_empty_clusters_are_repaired(kind):
    model = kind(4, init=np.full((4, 2), 1000.0)).fit(blobs(500, 2, 4))
    assert len(set(model.labels_)) == 4


@pytest.mark.parametrize("init", INITS)
def test_more_clusters_than_distinct_points(init):
    model = KMeans(5, init=init, refine="breathing").fit(np.tile([[0.0], [1.0], [5.0]], (20, 1)))
    assert model.inertia_ == 0 and len(set(model.labels_)) == 3


def test_restarts_keep_the_best():
    rows, _ = grid_of_blobs(5)
    errors = [KMeans(25, init="forgy", n_init=n).fit(rows).inertia_ for n in (1, 3, 30)]
    assert errors[0] >= errors[1] >= errors[2] and errors[2] < errors[0]


@pytest.mark.parametrize("seed", range(5))
def test_breathing_finds_the_optimum_that_lloyd_misses(seed):
    rows, best = grid_of_blobs(8)
    plain, refined = (
        KMeans(64, init="forgy", refine=r, random_state=seed).fit(rows) for r in (None, "breathing")
    )
    assert plain.inertia_ > 1.2 * best and refined.inertia_ == pytest.approx(best, rel=1e-3)


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_threads_do_not_change_the_result(kind):
    rows = blobs(200_000, 3, 9).astype(np.float32)
    one, many = (kind(9, max_iter=5, threads=threads).fit(rows) for threads in (1, 5))
    assert one.cluster_centers_.tobytes() == many.cluster_centers_.tobytes()
    assert one.inertia_ == many.inertia_


@pytest.mark.parametrize(
    ("scale", "offset", "dtype"), [(1, 1e9, float), (1e25, 0, np.float32), (1e-25, 0, np.float32)]
)
def test_extreme_values(scale, offset, dtype):
    rows = blobs(600, 2, 3, seed=3, spread=0.1)
    labels = KMeans(3).fit_predict((rows * scale + offset).astype(dtype))
    assert len(set(zip(labels, KMeans(3).fit_predict(rows), strict=True))) == 3


def test_minibatch_comes_close_to_lloyd():
    rows = blobs(30000, 4, 10)
    assert (
        MiniBatchKMeans(10, n_init=3).fit(rows).inertia_
        < 1.02 * KMeans(10, n_init=3).fit(rows).inertia_
    )


def test_partial_fit_keeps_weighted_running_means():
    model = MiniBatchKMeans(2, init=[[0.0], [100.0]])
    model.partial_fit([[1], [3], [99]]).partial_fit([[10], [105]], sample_weight=[6, 0.5])
    np.testing.assert_allclose(model.cluster_centers_, [[8], [101]])
    assert model.partial_fit([[90]]).labels_.tolist() == [1]


def test_partial_fit_goes_on_from_fit():
    model = MiniBatchKMeans(1).fit(np.zeros((99, 1))).partial_fit([[100.0]])
    assert model.cluster_centers_.item() == pytest.approx(1)


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_scikit_learn_conventions(kind):
    rows = blobs(100, 2, 3)
    model = clone(kind(3, n_init=2)).set_params(random_state=np.random.RandomState(0))
    assert model.get_params()["n_init"] == 2 and repr(kind(3)) == f"{kind.__name__}(n_clusters=3)"
    with pytest.raises(QuantizeError, match="not fitted"):
        model.predict(rows)
    copy = pickle.loads(pickle.dumps(model.fit(rows.tolist())))
    np.testing.assert_array_equal(copy.predict(rows), model.labels_)
    with pytest.raises(ValueError, match="expecting 2"):
        model.predict(np.zeros((1, 3)))


@pytest.mark.parametrize(
    ("settings", "rows", "weights", "message"),
    [
        ({}, [[np.nan], [1]], None, "NaN"),
        ({}, [[np.inf], [1]], None, "infinity"),
        ({}, [[1e200], [1]], None, "rescale"),
        ({}, np.zeros((0, 2)), None, "empty"),
        ({}, [1, 2, 3], None, "reshape"),
        ({}, [["a"], ["b"]], None, "real numbers"),
        ({}, [[1]], None, "as many rows"),
        ({}, [[1], [2]], [1, -1], "negative"),
        ({}, [[1], [2]], [0, 0], "all zero"),
        ({}, [[1], [2]], [1], "shape"),
        ({"init": "best"}, [[1], [2]], None, "forgy"),
        ({"init": [[1]]}, [[1], [2]], None, "1 centres"),
        ({"refine": "more"}, [[1], [2]], None, "breathing"),
        ({"tol": -1}, [[1], [2]], None, "tol"),
    ],
)
def test_bad_input_is_explained(settings, rows, weights, message):
    with pytest.raises(ValueError, match=message) as caught:
        KMeans(2, **settings).fit(rows, sample_weight=weights)
    assert isinstance(caught.value, QuantizeError)


@pytest.mark.parametrize("wide", [False, True])
def test_many_dimensions_are_assigned_exactly_on_any_cpu(monkeypatch, wide):
    monkeypatch.setattr("quantize.cluster.lloyd.has_wide_vectors", lambda: wide)
    rows = np.random.default_rng(0).integers(0, 3, (200, 12)).astype(np.float32)
    clustering = Clustering(from_rows(rows), rows[:11])
    clustering.assign()
    expected = squared_distances(rows, rows[:11]).argmin(1)
    assert np.array_equal(clustering.found.labels.ravel()[:200], expected)
