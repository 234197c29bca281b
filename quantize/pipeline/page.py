"""Reduces one page, which may be an animation, with settled options."""

from typing import NamedTuple

from quantize.mapping.error import mean_squared_error
from quantize.model import Animation, IndexedImage
from quantize.options import Options
from quantize.pipeline.choice import Choice
from quantize.pipeline.scene import Scene, reduce_scene
from quantize.pipeline.subject import Subject


class Page(NamedTuple):
    image: IndexedImage
    scenes: list[Scene]

    def mse(self, threads: int | None) -> float:
        sizes = [scene.pixels.size for scene in self.scenes]
        errors = (
            mean_squared_error(scene.pixels, scene.indices, scene.choice.matched, threads)
            for scene in self.scenes
        )
        return sum(error * size for error, size in zip(errors, sizes, strict=True)) / sum(sizes)


def reduce_page(
    subject: Subject, options: Options, choice: Choice | None = None, loss: float = 0.0
) -> Page:
    pixels, dpi, timing, _ = subject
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
