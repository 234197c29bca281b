"""From a survey to a palette: k-means on coarse cells, then a few passes on single colours."""

from itertools import islice

import numpy as np

from quantize.cluster.breathing import STRIDE, breathe
from quantize.cluster.lloyd import Clustering
from quantize.cluster.methods import class_name
from quantize.cluster.points import Points, bound_tiles, empty_points
from quantize.cluster.seeding import Draws, seed
from quantize.color.pixels import OPAQUE, TRANSPARENT, is_gray, pack, unpack
from quantize.color.spaces import Space, convert_into, from_space, named_space
from quantize.errors import InvalidValueError
from quantize.jit.lanes import Array
from quantize.options import Options
from quantize.palettes import alpha
from quantize.palettes.cells import merge_cells
from quantize.palettes.effort import Effort, plan
from quantize.palettes.histogram import Histogram, thinned
from quantize.palettes.protect import protect
from quantize.palettes.survey import Survey

# The first cycle of breathing replaces one centre in this many; later ones replace fewer.
CENTERS_PER_BREATH = 7
# A random start, or one that no breathing follows, gets this many times the usual passes.
ROUGH_START_FACTOR = 4
# More points than this in the last passes gain nothing. Thinning pays once it halves them.
FINAL_POINTS_PER_CELL = 9
# Early batches were assigned to poor centres, so their weight fades by this much a step.
BATCH_MEMORY = 0.7
# Sorts by alpha first, then by lightness.
LUMA = np.array([299, 587, 114, 256_000])


def _lloyd(search: Clustering, options: Options, effort: Effort, draws: Draws) -> None:
    rough = options.init != "k-means++" or not effort.cycles
    search.run(effort.moves * (ROUGH_START_FACTOR if rough else 1), stride=STRIDE)
    deepest = (search.k - search.fixed) / CENTERS_PER_BREATH
    depths = [
        max(1, round(deepest * (1 - cycle / effort.cycles))) for cycle in range(effort.cycles)
    ]
    breathe(search, depths, effort.moves, 0.0, draws)


def _minibatch(search: Clustering, colors: Points, effort: Effort, draws: Draws) -> None:
    from quantize.cluster.minibatch import RunningMeans, batches

    means = RunningMeans(search.centers, search.fixed)
    weights = colors.weights.ravel()
    stream = batches(colors.rows(np.arange(len(weights))), weights, effort.cells, draws)
    for batch in islice(stream, effort.moves * (1 + effort.cycles) + effort.final_moves):
        means.step(batch)
        means.weights *= BATCH_MEMORY
    search.centers = means.centers
    search.assign()


def _points(histogram: Histogram, space: Space, k: int, effort: Effort) -> tuple[Points, Points]:
    """The visible colours as points, and the same merged into cells."""
    dims = 4 if histogram.colors.min() < OPAQUE else 3
    if len(histogram.colors) > 2 * (budget := FINAL_POINTS_PER_CELL * effort.cells):
        histogram = thinned(histogram, budget)
    first_opaque = len(histogram.colors)
    if dims == 4:
        histogram, first_opaque = alpha.split_by_opacity(histogram, k)
    points = empty_points(len(histogram.colors), dims)
    convert_into(histogram.colors, space, points.values)
    points.weights.ravel()[: len(histogram.counts)] = histogram.counts
    if first_opaque < len(histogram.colors):
        alpha.lift(points.values, first_opaque, space)
    bound_tiles(points)
    return points, merge_cells(histogram.codes, points, effort.cells)


def kept_colors(options: Options) -> Array:
    """The entries that `keep` asks for, packed, as they are matched."""
    kept = np.array(options.keep, np.uint8).reshape(-1, 4).view(np.uint32).ravel()
    if options.measured and options.palette:
        places = (pack(options.palette.colors) == kept[:, None]).argmax(1)
        return np.unique(pack(options.matched)[places])
    return kept


def _search(
    search: Clustering, colors: Points, histogram: Histogram, effort: Effort, options: Options
) -> bool:
    """Bring a clustering of cells up to k centres, and assign it. Whether that is the optimum."""
    k, space, tuned = options.colors, named_space(options.space), options.method == "lloyd"
    exact = (
        tuned and not search.fixed and options.init == Options.init and is_gray(histogram.colors)
    )
    if not exact and options.method in ("lloyd", "minibatch"):
        seed(search, k, options.init, draws := Draws(options.seed))
        if tuned:
            _lloyd(search, options, effort, draws)
        else:
            _minibatch(search, colors, effort, draws)
        return False
    from quantize.palettes.methods import best_grays, centers_by_method

    if exact:
        search.centers = best_grays(histogram, k, space)
    else:
        found = centers_by_method(colors, search.points, k - search.fixed, space, options)
        search.centers = np.vstack([search.centers, found])
    search.assign()
    return exact


def _as_colors(search: Clustering, survey: Survey, given: Array, options: Options) -> Array:
    """The centres as packed entries, of which the first are `given`."""
    space, histogram = named_space(options.space), survey.histogram
    if options.restricted:
        from quantize.palettes.allowed import best_allowed, nearest_allowed

        palette = best_allowed(search, space, options)
    else:
        palette = from_space(search.centers, space)
        if class_name(options.method) == "KMedoids":
            from quantize.palettes.methods import as_occurring

            occurring = np.append(histogram.colors, survey.landmarks.colors)
            palette = as_occurring(palette, occurring, space, int(search.points.dims))
        palette[: len(given)] = given
    if palette.max() < OPAQUE <= histogram.colors.max():
        # Opaque pixels were too few to win an entry, but must have one.
        solid = histogram.colors >= OPAQUE
        commonest = histogram.colors[solid][[histogram.counts[solid].argmax()]]
        if options.restricted:
            return np.append(palette[: options.colors - 1], nearest_allowed(commonest, options))
        palette[len(given) + search.cluster_sums()[1][len(given) :].argmin()] = commonest[0]
    return palette


def _cluster(survey: Survey, options: Options, kept: Array) -> Array:
    histogram, k, space = survey.histogram, options.colors, named_space(options.space)
    given = np.append(np.uint32(TRANSPARENT), kept) if histogram.colors[0] == TRANSPARENT else kept
    if k < (needed := len(given) + (not len(kept))):
        also = " and these kept colours" if len(kept) else ""
        raise InvalidValueError(
            f"k must be at least {needed} for a picture with transparent areas{also}"
        )
    if (fixed := len(given)) == k:
        return given
    effort = plan(options.effort, k, survey.pixels, len(histogram.colors))
    colors, cells = _points(histogram, space, k, effort)
    start = alpha.lifted(given, space, int(colors.dims)) if fixed else np.zeros((0, colors.dims))
    capacity = k + k // CENTERS_PER_BREATH + 2
    search = Clustering(cells, start, capacity=capacity, fixed=fixed, threads=options.threads)
    optimal, tuned = _search(search, colors, histogram, effort, options), options.method == "lloyd"
    protect(search, survey.landmarks, survey.pixels, space, settle=tuned)
    if tuned and not (options.restricted or (optimal and not search.fixed)):
        search = Clustering(colors, search.centers, fixed=search.fixed, threads=options.threads)
        search.run(effort.final_moves, stride=STRIDE)
    return _as_colors(search, survey, given, options)


def in_order(palette: Array) -> Array:
    """Entries from dark to light, with the opaque ones last: PNG need not store their alpha."""
    return palette[(unpack(palette) @ LUMA << 32 | palette).argsort()]


def fit_palette(survey: Survey, options: Options) -> Array:
    """At most k packed entries. Rounding can leave some unused; see `repair`."""
    colors, kept = survey.histogram.colors, kept_colors(options)
    if len(kept) and len(colors) <= options.colors:
        colors = np.union1d(colors, kept)
    if len(colors) > options.colors:
        return in_order(_cluster(survey, options, kept))
    if options.restricted:
        from quantize.palettes.allowed import nearest_allowed

        colors = nearest_allowed(colors, options)
    return in_order(colors)
