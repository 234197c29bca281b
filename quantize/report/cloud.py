"""A picture's colours, its palettes and Lloyd's passes, flattened to the plane that shows most."""

from typing import Any

import numpy as np

from quantize.cluster.lloyd import Clustering
from quantize.cluster.points import from_rows
from quantize.cluster.seeding import Draws, draw_evenly, seed
from quantize.color.pixels import TRANSPARENT, Pixels, unpack
from quantize.color.spaces import named_space, to_space
from quantize.jit.lanes import Array
from quantize.options import Options
from quantize.palettes.survey import survey_image

POINTS, MAX_PASSES = 3000, 30


class Cloud:
    def __init__(self, pixels: Pixels, options: Options) -> None:
        _, colors, counts = survey_image(pixels, options, alone=True).histogram
        if colors.max() != TRANSPARENT:
            counts = counts * (colors != TRANSPARENT)
        drawn, self.weights = draw_evenly(counts, POINTS, Draws(0))
        self.options, self.colors, self.space = options, colors[drawn], named_space(options.space)
        self.rows = to_space(self.colors, self.space)
        offsets = self.rows - np.average(self.rows, 0, self.weights)
        axes = np.linalg.eigh((offsets.T * self.weights) @ offsets)[1][:, :0:-1]
        self.axes = axes * np.where(axes[0] < 0, -1, 1)  # so that light is to the right
        flat = self.rows @ self.axes
        self.corner, self.side = flat.min(0), float(np.ptp(flat, axis=0).max()) or 1.0

    def _flat(self, rows: Array) -> list[list[float]]:
        """From 0 to 1 along the longer side."""
        return ((rows @ self.axes - self.corner) / self.side).round(3).tolist()

    def points(self) -> dict[str, Any]:
        return {
            "places": self._flat(self.rows),
            "colors": ["#" + rgba[:3].tobytes().hex() for rgba in unpack(self.colors)],
        }

    def places_of(self, palette: Array) -> list[list[float]]:
        return self._flat(to_space(palette, self.space))

    def passes(self, k: int) -> list[dict[str, Any]]:
        """The centres and the error, at the start and after each pass."""
        k, passes = min(k, len(self.rows)), list[dict[str, Any]]()
        search = Clustering(from_rows(self.rows, self.weights), self.rows[:0], capacity=k)
        seed(search, k, self.options.init, Draws(self.options.seed))
        while len(passes) <= MAX_PASSES:
            search.assign()
            passes.append({"places": self._flat(search.centers), "error": search.inertia})
            if search.move(0.0):
                break
        return passes
