"""Decides every output's name before anything is written, so that no two inputs share one."""

import os
import unicodedata
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from quantize.batch.find import Found, find_pictures, is_pattern
from quantize.batch.rules import Rules
from quantize.errors import InvalidValueError, QuantizeError
from quantize.files.formats import FORMATS, LOSSY, format_of, named_format

STREAM = "-"
NOT_IN_PLACE = "only PNG, GIF, TIFF, BMP and WebP files keep their format; leave out --in-place"


class Job(NamedTuple):
    source: str
    stem: str = ""  # the output's path without its extension, or STREAM
    extension: str | None = None  # None if the rules and the content are to decide it
    error: QuantizeError | None = None
    skip: str | None = None  # why there is nothing to do


def _on_disk(path: str) -> str:
    """Equal for two names that some disk takes for one file."""
    return unicodedata.normalize("NFC", path).casefold()


def _absolute(paths: list[str]) -> list[str]:
    """With links in the folders resolved, once for each folder."""
    real: dict[str, str] = {}
    split = [os.path.split(path) for path in paths]
    for folder, _ in split:
        if folder not in real:
            real[folder] = os.path.join(os.path.realpath(folder), "")
    return [real[folder] + name for folder, name in split]


def _distinct(sources: list[str], stems: list[str], tags: list[str], extension: str) -> list[str]:
    """Of stems that clash, one whose source has the output's extension stays as it is.

    The others get their source's extension, and a number if that is not enough.
    """
    keys = list(
        map(_on_disk, _absolute([stem + tag for stem, tag in zip(stems, tags, strict=True)]))
    )
    uses, taken = Counter(keys), set(keys)
    result = []
    for source, stem, tag, key in zip(sources, stems, tags, keys, strict=True):
        if uses[key] != 1:
            own = os.path.splitext(source)[1].lower()
            if own == extension and uses[key]:
                uses[key] = 0
            else:
                base = stem = f"{stem}-{own[1:]}" if own else stem
                number = 1
                while (key := _on_disk(_absolute([stem + tag])[0])) in taken:
                    stem = f"{base}-{(number := number + 1)}"
                taken.add(key)
        result.append(stem + tag)
    return result


def _beside(folder: str, tag: str) -> str:
    """The default output folder for an input folder."""
    path = os.path.normpath(folder)
    return (os.path.abspath(path) if os.path.basename(path) in (".", "..") else path) + tag


def _mirrored(found: list[Found]) -> list[str]:
    """Named files go straight into the output folder, unless their names repeat."""
    named = [item for item in found if item.named]
    if len({_on_disk(item.relative) for item in named}) == len(named):
        return [item.relative for item in found]
    top = os.path.commonpath([os.path.dirname(os.path.abspath(item.path)) for item in named])
    return [os.path.relpath(item.path, top) if item.named else item.relative for item in found]


def _in_place(item: Found) -> Job:
    stem, extension = os.path.splitext(item.path)
    if extension[1:].lower() in FORMATS:
        return Job(item.path, stem, extension)
    return (
        Job(item.path, error=InvalidValueError(NOT_IN_PLACE))
        if item.named
        else Job(item.path, skip="its format would change")
    )


def _into_folders(found: list[Found], output: str | None, tag: str, extension: str) -> list[Job]:
    if output is not None:
        paths, tags = (
            [os.path.join(output, relative) for relative in _mirrored(found)],
            [""] * len(found),
        )
    else:
        homes = {
            folder: _beside(folder, tag) for folder in {item.folder for item in found} if folder
        }
        paths = [
            os.path.join(homes[item.folder], item.path[len(item.folder) :].lstrip(os.sep))
            if item.folder
            else item.path
            for item in found
        ]
        tags = ["" if item.folder else tag for item in found]
    sources = [item.path for item in found]
    stems = _distinct(sources, [os.path.splitext(path)[0] for path in paths], tags, extension)

    # A second `quantize *.png` also names the outputs of the first.
    makers = dict(zip(_absolute([stem + extension for stem in stems]), sources, strict=True))
    return [
        Job(source, stem)
        if makers.get(real, source) == source
        else Job(source, skip=f"it is the output of {makers[real]}")
        for source, stem, real in zip(sources, stems, _absolute(sources), strict=True)
    ]


def _single(inputs: list[str], output: str | None, rules: Rules) -> Job | None:
    """The job, if the output is one named file or a stream."""
    one_file = len(inputs) == 1 and not os.path.isdir(inputs[0]) and not is_pattern(inputs[0])
    if output == STREAM or (output is None and STREAM in inputs):
        if not one_file:
            raise InvalidValueError(
                "standard output takes one picture; give one file, or -o FOLDER"
            )
        return Job(inputs[0], STREAM, "")
    if output is not None and not (output.endswith(("/", os.sep)) or os.path.isdir(output)):
        stem, extension = os.path.splitext(output)
        if one_file and extension:
            if format_of(Path(output)) != named_format(rules.format or extension):
                raise InvalidValueError(f"--format {rules.format} contradicts the name {output}")
            return Job(inputs[0], stem, extension)
        if one_file and os.path.exists(output):  # such as /dev/null
            return Job(inputs[0], output, "")
        if extension[1:].lower() in FORMATS | LOSSY or os.path.exists(output):
            raise InvalidValueError(
                f"{output} is one file, but the input is many; give -o a folder"
            )
    if STREAM in inputs:
        raise InvalidValueError(
            "standard input has no name to put in a folder; give -o a file's name"
        )
    return None


def plan_jobs(inputs: list[str], output: str | None, k: int, rules: Rules) -> list[Job]:
    """One job for each picture, in a fixed order. Raises only if the request makes no sense."""
    if not inputs or "" in (*inputs, output):
        raise InvalidValueError("an input or the output is empty; give a path")
    if rules.in_place and (output is not None or STREAM in inputs):
        raise InvalidValueError("--in-place replaces the input files, so it takes no -o and no -")
    if single := _single(inputs, output, rules):
        return [single]
    tag, folders = f"-k{k}", [given for given in inputs if os.path.isdir(given)]
    if output is not None and os.path.realpath(output) in map(os.path.realpath, folders):
        raise InvalidValueError(
            f"{output} is also the input; choose another folder, or use --in-place"
        )
    outputs = [output] if output is not None else [_beside(folder, tag) for folder in folders]
    if (
        output is None and not rules.in_place
    ):  # `quantize */` again would name the first run's folders
        inputs = (
            [
                given
                for given in inputs
                if os.path.realpath(given) not in map(os.path.realpath, outputs)
            ]
            if folders
            else inputs
        )

    listed = list(find_pictures(inputs, rules.exclude, outputs))
    # The first mention of a file counts.
    unique = dict(
        zip(_absolute([item.path for item in listed[::-1]]), range(len(listed))[::-1], strict=True)
    )
    listed = [listed[position] for position in sorted(unique.values())]
    found = [item for item in listed if not item.error]
    failed = [Job(item.path, error=item.error) for item in listed if item.error]
    if rules.in_place:
        return failed + list(map(_in_place, found))
    return failed + _into_folders(
        found, output, tag, "." + named_format(rules.format or "png").extensions[0]
    )
