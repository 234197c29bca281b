"""Reduces one page, which may be an animation, with settled options."""

from typing import NamedTuple

from quantize.color.pixels import Pixels
from quantize.mapping.error import mean_squared_error
from quantize.model import Animation, IndexedImage
from quantize.options import Options
from quantize.pipeline.choice import Choice
from quantize.pipeline.scene import Scene, reduce_scene
from quantize.pipeline.subject import Subject


class Page(NamedTuple):
    image: IndexedImage
    scenes: list[Scene]

    def mse(self, threads: int | None, source: Pixels | None = None) -> float:
        """Against the scenes' own pixels, or against a `source` that has all their rows."""
        total, top = 0.0, 0
        for pixels, indices, choice, _ in self.scenes:
            pixels = pixels if source is None else source.rows(top, top + pixels.height)
            total += pixels.height * mean_squared_error(pixels, indices, choice.matched, threads)
            top += pixels.height
        return total / top


def reduce_page(
    subject: Subject, options: Options, choice: Choice | None = None, loss: float = 0.0
) -> Page:
    pixels, dpi, timing, *_ = subject
    if timing is None or choice or options.palette:
        scenes = [reduce_scene(pixels, subject.height, options, choice, loss)]
    else:
        from quantize.pipeline.cuts import reduce_scenes

        scenes = reduce_scenes(subject, options, loss)
    frames = [
        IndexedImage(indices, scene.palette, dpi)
        for scene in scenes
        for indices in scene.indices.reshape(-1, subject.height, pixels.width)
    ]
    return Page(frames[0] if timing is None else Animation(frames, *timing), scenes)
