"""The recipe that segments each file, and writes the outputs that were asked for."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from quantize.batch.outcome import Outcome, Status
from quantize.batch.plan import Job
from quantize.batch.work import Recipe, Task, deliver, output_name, source_of
from quantize.errors import InvalidValueError
from quantize.files.formats import PNG, Format
from quantize.files.raster import peek_raster
from quantize.options import Options
from quantize.segmentation.fitting import fit_sample
from quantize.segmentation.model import SegmentModel
from quantize.segmentation.request import Request
from quantize.segmentation.result import Segmentation, picture_bytes
from quantize.segmentation.sample import Sample, merge_samples

MAX_FILES_PER_PICTURE = 256


@dataclass
class Segmenting(Recipe):
    request: Request
    learns: bool
    # By kind of further output: its file, or else "" or a format for one beside the picture.
    extras: dict[str, str] = field(default_factory=dict)
    picture: bool = True
    model_file: str | None = None
    force: bool = False

    def peek(self, path: str) -> tuple[int, Format]:
        return peek_raster(path), PNG

    def study(self, path: Path, options: Options) -> list[Sample]:
        return [self.request.sample(self.request.field(path, options.threads), options)]

    def merge(self, notes: Iterable[Sample]) -> Sample | None:
        return merge_samples(notes)

    def _keep(self, model: SegmentModel | None, folder: str) -> None:
        if self.model_file and model:
            model.save(Path(folder, self.model_file), force=self.force)

    def taught(self, note: Sample, options: Options) -> "Segmenting":
        self._keep(model := fit_sample(note, options, self.request.scale), os.curdir)
        request = replace(self.request, model=model, k=None, space=None, scale=False)
        return replace(self, request=request, learns=False, model_file=None)

    def _extra_files(self, parts: Segmentation, stem: str) -> Iterator[tuple[str, bytes]]:
        endings = {
            "svg": "svg",
            "membership": "tif",
            "labels": "tif" if parts.is_georeferenced else "png",
        }
        # Memberships go first: a method that has none is refused before anything is written.
        for kind, given in sorted(self.extras.items(), key=lambda item: item[0] != "membership"):
            if kind in ("mask", "layer"):
                for label in range(1, len(parts) + 1):
                    picture = parts.mask(label) if kind == "mask" else parts.layer(label)
                    yield f"{stem}.{kind}-{label}.png", picture_bytes(picture, "png")
                continue
            usual = endings.get(kind, "png")
            name = (
                given if "." in given else f"{stem}{f'.{kind}' * (kind != 'svg')}.{given or usual}"
            )
            if kind == "labels":
                yield name, parts.label_bytes(Path(name).suffix)
            elif kind == "overlay":
                yield name, picture_bytes(parts.overlay(), Path(name).suffix)
            elif kind == "membership":
                yield name, parts.membership_bytes()
            else:
                yield name, parts.to_bytes("svg")

    def produce(self, job: Job, task: Task) -> Outcome:
        parts = self.request.run(source_of(job, task.path(job.source)), task.options)
        if len(parts) > MAX_FILES_PER_PICTURE and {"mask", "layer"} & set(self.extras):
            raise InvalidValueError(
                f"--masks and --layers write up to {MAX_FILES_PER_PICTURE} files, and it has "
                f"{len(parts)} labels; use --labels"
            )
        name, written = output_name(job, task.rules, PNG), False
        for extra, data in self._extra_files(parts, job.stem):
            written |= deliver(extra, data, task)
        self._keep(parts.model, task.folder)
        # Last, since --skip-existing takes the picture as the sign that all is done.
        if self.picture:
            written |= deliver(
                name, parts.to_bytes(job.extension or task.rules.format or "png"), task
            )
        output, (height, width) = (
            Path(name if self.picture else self.extras["svg"]),
            parts.labels.shape,
        )
        status: Status = "written" if written else "unchanged"
        return Outcome(
            Path(job.source),
            output,
            status,
            colors=len(parts),
            width=width,
            height=height,
            table=parts.table(),
        )
