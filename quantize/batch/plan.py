"""Turns a request into one job for each picture, before anything is written."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from quantize.batch.naming import RealPaths, folder_beside, output_stems
from quantize.batch.rules import Rules
from quantize.errors import InvalidValueError, QuantizeError
from quantize.files.find import Found, find_pictures, is_pattern
from quantize.files.formats import FORMATS, LOSSY, format_of, named_format

STREAM = "-"
NOT_IN_PLACE = "only PNG, GIF, TIFF, BMP and WebP files keep their format; leave out --in-place"

# For files with pages, and for animations.
OTHER_ENDINGS = {".gif": ".gif", ".webp": ".webp"} | dict.fromkeys(
    (".tif", ".tiff", ".heic", ".heif"), ".tif"
)

# What a segmentation writes beside its picture.
SIDE_OUTPUT = re.compile(r"\.(labels|overlay|membership|(mask|layer)-\d+)\.\w+$")


class Job(NamedTuple):
    source: str
    stem: str = ""  # the output's path without its extension, or STREAM
    extension: str | None = None  # None if the rules and the content are to decide it
    error: QuantizeError | None = None
    skip: str | None = None  # why there is nothing to do


def likely_endings(source: str) -> list[str]:
    """The extensions that a source's output can get by default, depending on its content."""
    own = os.path.splitext(source)[1].lower()
    return [".png", *([OTHER_ENDINGS[own]] if own in OTHER_ENDINGS else [])]


def _in_place(item: Found) -> Job:
    stem, extension = os.path.splitext(item.path)
    if extension[1:].lower() in FORMATS:
        return Job(item.path, stem, extension)
    if item.named:
        return Job(item.path, error=InvalidValueError(NOT_IN_PLACE))
    return Job(item.path, skip="its format would change")


def _into_folders(found: list[Found], output: str | None, tag: str, rules: Rules) -> list[Job]:
    extension, real = "." + named_format(rules.format or "png").extensions[0], RealPaths()
    stems = output_stems(found, output, tag, extension)
    jobs = [Job(item.path, stem) for item, stem in zip(found, stems, strict=True)]
    # A second `quantize *.png` also names the outputs of the first.
    makers = {
        real(job.stem + ending): job.source
        for job in jobs
        for ending in ([extension] if rules.format else likely_endings(job.source))
    }
    for position, job in enumerate(jobs):
        own = real(job.source)
        if (
            maker := makers.get(own) or makers.get(SIDE_OUTPUT.sub(".png", own), job.source)
        ) != job.source:
            jobs[position] = Job(job.source, skip=f"it is the output of {maker}")
    return jobs


def _pictures(inputs: list[str], output: str | None, tag: str, rules: Rules) -> list[Found]:
    """Each picture once, leaving out the output folders."""
    folders = {given: os.path.realpath(given) for given in inputs if os.path.isdir(given)}
    if output is not None:
        outputs = {os.path.realpath(output)}
        if outputs & set(folders.values()):
            other_way = "" if rules.takes_arrays else ", or use --in-place"
            raise InvalidValueError(f"{output} is also the input; choose another folder{other_way}")
    else:
        outputs = {
            os.path.realpath(folder_beside(given, tag)) for given in folders if not rules.in_place
        }
        # A second `quantize */` also names the folders that the first made.
        inputs = [given for given in inputs if folders.get(given) not in outputs]
    unique: dict[str, Found] = {}
    real = RealPaths()
    for item in find_pictures(inputs, rules.exclude, outputs, rules.takes_arrays):
        unique.setdefault(real(item.path), item)
    return list(unique.values())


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


def plan_jobs(inputs: list[str], output: str | None, tag: str, rules: Rules) -> list[Job]:
    """One job for each picture, in a fixed order. Raises only if the request makes no sense."""
    if not inputs or "" in (*inputs, output):
        raise InvalidValueError("an input or the output is empty; give a path")
    if rules.in_place and (output is not None or STREAM in inputs):
        raise InvalidValueError("--in-place replaces the input files, so it takes no -o and no -")
    if single := _single(inputs, output, rules):
        return [single]
    listed = _pictures(inputs, output, tag, rules)
    found = [item for item in listed if not item.error]
    jobs = (
        list(map(_in_place, found)) if rules.in_place else _into_folders(found, output, tag, rules)
    )
    return [Job(item.path, error=item.error) for item in listed if item.error] + jobs
