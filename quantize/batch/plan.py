"""Decides every output's name before anything is written, so that no two inputs share one."""

import os
import unicodedata
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from quantize.errors import InvalidValueError
from quantize.files.formats import FORMATS, Format, format_of, named_format

STREAM = "-"


class Job(NamedTuple):
    source: str
    stem: str  # the output's path without its extension, or STREAM
    extension: str | None  # None until the content decides: PNG, or TIFF for several pages
    format: Format | None


def _on_disk(path: str) -> str:
    """Equal for two names that some disk takes for one file."""
    return unicodedata.normalize("NFC", os.path.abspath(path)).casefold()


def _distinct(sources: list[str], stems: list[str], tag: str) -> list[str]:
    """Stems that clash get their source's extension, and a number if that is not enough."""
    uses = Counter(map(_on_disk, stems))
    taken, result = {key for key, count in uses.items() if count == 1}, []
    for source, stem in zip(sources, stems, strict=True):
        if uses[_on_disk(stem)] > 1:
            base = stem = f"{stem}-{Path(source).suffix[1:].lower()}".rstrip("-")
            number = 1
            while _on_disk(stem) in taken:
                number += 1
                stem = f"{base}-{number}"
            taken.add(_on_disk(stem))
        result.append(stem + tag)
    return result


def plan_jobs(sources: list[str], output: str | None, k: int, format_name: str | None) -> list[Job]:
    sources = list(dict.fromkeys(sources))
    kind = named_format(format_name) if format_name else None
    if output == STREAM or (output is None and STREAM in sources):
        if len(sources) > 1:
            raise InvalidValueError(
                "standard output takes one picture; give one input, or -o FOLDER"
            )
        return [Job(sources[0], STREAM, "", kind)]
    if output is not None and not (output.endswith(("/", os.sep)) or os.path.isdir(output)):
        stem, extension = os.path.splitext(output)
        if len(sources) == 1 and extension:
            if kind not in (None, named := format_of(Path(output))):
                raise InvalidValueError(f"--format {format_name} contradicts the name {output}")
            return [Job(sources[0], stem, extension, named)]
        if extension[1:].lower() in FORMATS:
            raise InvalidValueError(
                f"{output} is one file, but there are {len(sources)} inputs; give a folder"
            )
    if STREAM in sources:
        raise InvalidValueError(
            "standard input has no name to put in a folder; give -o a file's name"
        )
    stems = [os.path.splitext(source)[0] for source in sources]
    if output is not None:
        stems = [os.path.join(output, os.path.basename(stem)) for stem in stems]
    stems = _distinct(sources, stems, f"-k{k}" if output is None else "")
    return [
        Job(source, stem, kind and f".{kind.extensions[0]}", kind)
        for source, stem in zip(sources, stems, strict=True)
    ]
