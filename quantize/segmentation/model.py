"""Colour classes that were fitted once, and can label any number of pictures."""

import os
from typing import Any

import numpy as np

from quantize.cluster.breathing import STRIDE, breathe
from quantize.cluster.lloyd import Clustering
from quantize.cluster.points import from_rows
from quantize.cluster.seeding import Draws, seed
from quantize.errors import BadFileError, InvalidValueError
from quantize.files import versioned
from quantize.files.read import explained
from quantize.files.write import as_path, write_file
from quantize.jit.lanes import Array
from quantize.limits import MAX_COLORS
from quantize.options import SPACES, Options
from quantize.segmentation.features import Frame, standardized
from quantize.segmentation.sample import Sample, thinned

VERSION = 1
SEARCH_POINTS, SEARCH_POINTS_PER_CLASS = 1500, 60
SEARCH_MOVES, FINAL_MOVES, TOLERANCE = 8, 40, 1e-5


class SegmentModel:
    """What `fit_model` returns and `segment` takes. Class i + 1 has the centre `centers[i]`.

    The centres are in working coordinates, from dark to light. `variance` is the mean squared
    distance to them, which `smooth` measures against.
    """

    def __init__(self, frame: Frame, centers: Array, variance: float) -> None:
        self.frame, self.centers, self.variance = frame, centers.astype(np.float32), variance

    def __len__(self) -> int:
        return len(self.centers)

    def __repr__(self) -> str:
        where = self.frame.space or f"{len(self.frame.scale)} bands"
        return f"<SegmentModel of {len(self)} classes in {where}>"

    def to_bytes(self) -> bytes:
        content = {
            "space": self.frame.space or "bands",
            "offset": self.frame.offset.tolist(),
            "scale": self.frame.scale.tolist(),
            "centers": self.centers.tolist(),
            "variance": self.variance,
        }
        return versioned.dump(versioned.labeled("model", VERSION, content))

    def save(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write JSON, atomically. `force` replaces a file that differs."""
        write_file(as_path(path), self.to_bytes(), force)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "SegmentModel":
        with explained(os.fspath(as_path(path))):
            content = versioned.check(versioned.parse(as_path(path).read_bytes()), "model", VERSION)
            centers = versioned.numbers(content, "centers", (None, None))
            space, dims = content.get("space"), centers.shape[1]
            if len(centers) > MAX_COLORS or not (
                space == "bands" or (space in SPACES and dims == 3)
            ):
                raise BadFileError('its "space" and "centers" do not go together')
            offset, scale = (
                versioned.numbers(content, name, (dims,)) for name in ("offset", "scale")
            )
            variance = float(versioned.numbers(content, "variance", ()))
            return cls(Frame(None if space == "bands" else space, offset, scale), centers, variance)


def _k_means(sample: Sample, options: Options) -> Clustering:
    """Search on a part of the sample, then settle on all of it."""
    k, draws = options.colors, Draws(options.seed)
    few = thinned(sample, (SEARCH_POINTS + SEARCH_POINTS_PER_CLASS * k) * options.effort // 5)
    depth = max(k // 4, 2)
    search = Clustering(from_rows(few.rows, few.weights), few.rows[:0], capacity=k + depth)
    seed(search, k, options.init, draws)
    search.run(SEARCH_MOVES, stride=STRIDE)
    breathe(
        search, [max(depth - cycle, 1) for cycle in range(options.effort)], SEARCH_MOVES, 0.0, draws
    )
    whole = Clustering(
        from_rows(sample.rows, sample.weights), search.centers, threads=options.threads
    )
    whole.run(FINAL_MOVES, TOLERANCE * search.inertia)
    return whole


def fit_sample(sample: Sample, options: Options, scale: bool) -> SegmentModel:
    """There are fewer than k classes if the sample has fewer distinct rows."""
    if not len(sample.rows):
        raise InvalidValueError(
            "no pixel is left to fit: all are masked, invisible or without data"
        )
    frame = (
        Frame(sample.space) if sample.space else standardized(sample.rows, sample.weights, scale)
    )
    rows = sample.rows if sample.space else (sample.rows - frame.offset) * frame.scale
    sample = Sample(rows.astype(np.float32), sample.weights / sample.weights.sum(), sample.space)
    found = _k_means(sample, options)
    centers: Any = found.centers[found.cluster_sums()[1] > 0]
    plain = sample.space in (None, "rgb")
    brightness = (centers / frame.scale).sum(1) if plain else centers[:, 0]
    return SegmentModel(frame, centers[np.lexsort([*centers.T, brightness])], found.inertia)
