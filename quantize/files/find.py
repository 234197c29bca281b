"""Turns files, folders and glob patterns into the pictures that they name."""

import glob
import os
import re
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path, PurePath
from typing import NamedTuple

from quantize.errors import MissingFileError, QuantizeError, file_error

PICTURE_NAME = (
    r"\.(a?png|avif|bmp|dib|gif|hei[cf]|ico|j2k|jfif|jp[2efgx]|jpeg|mpo|p[bgnp]m|pcx|qoi|tga"
    r"|tiff?|webp)$"
)


Pattern = tuple[str, ...]  # one part for each level of folders


class Found(NamedTuple):
    path: str
    relative: str  # its place in a mirrored tree
    named: bool = False  # by the user, and not by a folder or a pattern
    folder: str | None = None  # the input folder that it lies in
    error: QuantizeError | None = None


def is_pattern(text: str) -> bool:
    """A name that exists is taken as it is, whatever characters it has."""
    return glob.escape(text) != text and not os.path.lexists(text)


def _is_excluded(relative: str, patterns: tuple[str, ...]) -> bool:
    """Whether a pattern matches the path's name, or any trailing part of the path."""
    if not patterns:
        return False
    parts = PurePath(relative).parts
    tails = ["/".join(parts[first:]) for first in range(len(parts))]
    cleaned = [PurePath(pattern).as_posix().removeprefix("**/") for pattern in patterns]
    return any(fnmatch(tail, pattern) for tail in tails for pattern in cleaned)


def _after(name: str, pattern: Pattern) -> set[Pattern]:
    """What can be left of a pattern once it has matched `name`."""
    if not pattern:  # everything in a folder that matched is taken
        return {pattern}
    if pattern[0] == "**":
        return {pattern} | _after(name, pattern[1:])
    return {pattern[1:]} if fnmatch(name, pattern[0]) else set()


def _walk(
    folder: str,
    relative: str,
    patterns: set[Pattern],
    exclude: tuple[str, ...],
    wanted: re.Pattern[str],
    avoid: frozenset[str],
) -> Iterator[Found]:
    """`avoid` holds the real paths of output folders, and of those that lead here.

    Patterns are matched here too, because Python's own `glob` follows link loops.
    """
    try:
        with os.scandir(folder or os.curdir) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
    except OSError as cause:
        yield Found(folder, relative, error=file_error(cause, "cannot be listed"))
        return
    for entry in entries:
        path, inside = os.path.join(folder, entry.name), relative + entry.name
        left = {rest for pattern in patterns for rest in _after(entry.name, pattern)}
        if not left or entry.name.startswith(".") or _is_excluded(path, exclude):
            continue
        linked = entry.is_symlink()
        if os.path.isdir(path) if linked else entry.is_dir():
            if (real := os.path.realpath(path)) not in avoid:
                yield from _walk(path, inside + os.sep, left, exclude, wanted, avoid | {real})
        # A broken link to a picture is kept, so that it is reported.
        elif () in left and wanted.search(entry.name) and (linked or entry.is_file()):
            yield Found(path, inside)


def _search(
    given: str, prefix: str, exclude: tuple[str, ...], outputs: set[str], wanted: re.Pattern[str]
) -> list[Found]:
    base, pattern, is_folder = given, PurePath().parts, os.path.isdir(given)
    if not is_folder:
        parts = PurePath(given).parts
        depth = next(
            (n for n in range(len(parts)) if is_pattern(os.path.join(*parts[: n + 1]))), -1
        )
        base, pattern, prefix = os.path.join("", *parts[:depth]), parts[depth:], ""
    real = Path(os.path.realpath(base))
    avoid = frozenset([*outputs, *map(str, [real, *real.parents])])
    found = _walk(base, prefix, {pattern}, exclude, wanted, avoid)
    return [item._replace(folder=given) for item in found] if is_folder else list(found)


def find_pictures(
    inputs: list[str], exclude: tuple[str, ...], outputs: set[str], arrays: bool = False
) -> Iterator[Found]:
    """Pictures in a fixed order, leaving out whatever lies in `outputs`, which are real paths."""
    wanted = re.compile(PICTURE_NAME + r"|\.npy$" * arrays, re.IGNORECASE)
    for given in inputs:
        name = os.path.basename(os.path.abspath(given))
        if os.path.isdir(given) or is_pattern(given):
            found = _search(
                given, name + os.sep if len(inputs) > 1 else "", exclude, outputs, wanted
            )
            yield from found or [
                Found(given, name, error=MissingFileError("no pictures were found"))
            ]
        elif not _is_excluded(given, exclude):
            yield Found(given, name, named=True)
