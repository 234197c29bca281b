"""The recipe that reduces each file's colours."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from quantize.batch.outcome import Outcome
from quantize.batch.plan import NOT_IN_PLACE, Job
from quantize.batch.work import Recipe, Task, deliver, kept_name, output_name, size_of, source_of
from quantize.errors import AccessError, InvalidValueError
from quantize.files.formats import Format
from quantize.files.read import peek, read_pages
from quantize.model import Animation
from quantize.options import Options
from quantize.palettes.survey import Survey, merge_surveys, survey_image
from quantize.pipeline.choice import Choice, choose, whole_palette
from quantize.pipeline.document import reduce_document
from quantize.pipeline.subject import prepare


@dataclass
class Reduction(Recipe):
    learns: bool
    shared: Choice | None = None

    def peek(self, path: str) -> tuple[int, Format]:
        return peek(path)

    def study(self, path: Path, options: Options) -> list[Survey]:
        if whole_palette(options):  # there is nothing to learn
            return []
        pages = (prepare(page, options) for page in read_pages(path, options.threads))
        return [survey_image(page.pixels, options, alone=False) for page in pages]

    def merge(self, notes: Iterable[Survey]) -> Survey | None:
        return merge_surveys(notes)

    def taught(self, note: Survey, options: Options) -> "Reduction":
        return Reduction(False, choose(note, options, repair=True))

    def produce(self, job: Job, task: Task) -> Outcome:
        options, rules, path = task.options, task.rules, task.path(job.source)
        source = source_of(job, path)
        size = size_of(source)
        if (
            rules.in_place
            and options.max_bytes
            and options.quality is None
            and size <= options.max_bytes
        ):
            return Outcome(
                Path(job.source), status="skipped", reason="it is within the size already"
            )
        options = replace(
            options, format=job.extension or rules.format, spare_reduced=rules.in_place
        )
        document = reduce_document(
            read_pages(source, options.threads), options, self.shared, measure=True
        )
        pages, kind = document.pages, document.format
        if rules.in_place and document.source_format != kind.name.upper():
            raise InvalidValueError(
                f"it is really a {document.source_format} file, and {NOT_IN_PLACE}"
            )
        data = document.to_bytes(kind)
        frames = pages[0].frames if isinstance(pages[0], Animation) else pages[:1]
        height, width = pages[0].indices.shape
        outcome = Outcome(
            Path(job.source),
            None,
            "kept",
            width=width,
            height=height,
            pages=len(pages),
            frames=len(frames),
            source_bytes=size,
            output_bytes=size,
        )

        if (rules.only_smaller or rules.in_place) and len(data) >= size:
            name = kept_name(job)
            if name and not rules.in_place:
                deliver(name, source if isinstance(source, bytes) else path.read_bytes(), task)
            return replace(outcome, output=Path(name) if name else None, mse=0.0)
        if rules.in_place and not os.access(path, os.W_OK):
            raise AccessError("is read-only; make it writable, or leave out --in-place")
        name = output_name(job, rules, kind)
        return replace(
            outcome,
            output=Path(name),
            status="written" if deliver(name, data, task) else "unchanged",
            colors=max(len(page.palette) for page in [*pages, *frames]),
            output_bytes=len(data),
            mse=sum(document.errors) / len(pages),
            quality=document.quality,
        )
