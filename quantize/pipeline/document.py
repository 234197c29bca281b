"""Reduces all the pages of one file, with whatever search the options ask for."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from quantize.encoding.encode import encode
from quantize.errors import OverBudgetError
from quantize.files.formats import PNG, TIFF, Format
from quantize.files.read import Picture
from quantize.model import IndexedImage
from quantize.options import Options
from quantize.pipeline.choice import Choice
from quantize.pipeline.page import Page, reduce_page
from quantize.pipeline.subject import Subject, prepare


@dataclass
class Document:
    """Reduced pages, without their sources."""

    effort: int
    threads: int | None
    max_bytes: int | None
    format: Format = PNG  # that it is meant for
    source_format: str | None = None
    pages: list[IndexedImage] = field(default_factory=list)
    errors: list[float] = field(default_factory=list)
    quality: float | None = None
    data: bytes | None = None  # in `format`, if a search has made them already

    def to_bytes(self, kind: Format) -> bytes:
        if self.data and kind == self.format:
            return self.data
        data = encode(self.pages, kind, self.effort, self.threads)
        if self.max_bytes and len(data) > self.max_bytes:
            raise OverBudgetError(
                f"as {kind.name} it takes {len(data):,} bytes, which is over max_bytes; "
                f"pass format={kind.extensions[0]!r} together with max_bytes"
            )
        return data


def _searched(subjects: list[Subject], options: Options, document: Document) -> list[Page]:
    from quantize.pipeline.budget import within_budget
    from quantize.pipeline.quality import Jury, most_colors, reach_quality

    if options.quality is not None:
        pages = [reach_quality(subject, options) for subject in subjects]
        if options.max_bytes:
            images = [page.image for page in pages]
            document.data = encode(images, document.format, options.effort, options.threads)
            options = replace(options, k=min(most_colors(pages), options.colors))
    if options.max_bytes and not (document.data and len(document.data) <= options.max_bytes):
        found = within_budget(subjects, options, document.format)
        pages, document.data = found.pages, found.data
    document.quality = max(Jury().rate(pages), 0)
    return pages


def reduce_document(
    pictures: Iterable[Picture],
    options: Options,
    shared: Choice | None = None,
    *,
    measure: bool = False,
) -> Document:
    """Without a search, only one page's pixels are in memory at a time."""
    document = Document(options.effort, options.threads, options.max_bytes)

    def add(page: Page, subject: Subject) -> None:
        document.pages.append(page.image)
        if measure:
            document.errors.append(page.mse(options.threads, subject.uncut))

    waiting: list[Subject] = []
    for picture in pictures:
        options.tick()
        subject, document.source_format = prepare(picture, options), picture.format
        document.format = (
            TIFF if (waiting or document.pages) and not options.format else subject.format
        )
        if options.max_bytes or options.quality is not None:
            waiting.append(subject)
        else:
            add(reduce_page(subject, options, shared), subject)
        del picture, subject
    if waiting:
        for page, subject in zip(_searched(waiting, options, document), waiting, strict=True):
            add(page, subject)
    return document
