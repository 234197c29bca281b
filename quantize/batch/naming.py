"""Output names for many pictures: the tree mirrored, and no name used twice on any disk."""

import os
import unicodedata
from collections import Counter
from functools import cache
from typing import NamedTuple

from quantize.files.find import Found


class RealPaths:
    """Absolute paths with the links in their folders resolved, once for each folder."""

    def __init__(self) -> None:
        self._folder = cache(lambda folder: os.path.join(os.path.realpath(folder), ""))

    def __call__(self, path: str) -> str:
        folder, name = os.path.split(path)
        return self._folder(folder) + name


class _Wish(NamedTuple):
    stem: str
    own_extension: str
    tag: str


def _on_disk(path: str) -> str:
    """Equal for two names that some disk takes for one file."""
    return unicodedata.normalize("NFC", path).casefold()


def folder_beside(folder: str, tag: str) -> str:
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


def _wishes(found: list[Found], output: str | None, tag: str) -> list[_Wish]:
    if output is not None:
        return [
            _Wish(*os.path.splitext(os.path.join(output, path)), "") for path in _mirrored(found)
        ]
    wishes, home = [], cache(folder_beside)
    for item in found:
        path = item.path
        if item.folder:
            path = os.path.join(
                home(item.folder, tag), path.removeprefix(item.folder).lstrip(os.sep)
            )
        wishes.append(_Wish(*os.path.splitext(path), "" if item.folder else tag))
    return wishes


def output_stems(found: list[Found], output: str | None, tag: str, extension: str) -> list[str]:
    """Each output's path without its extension. `tag` marks what goes beside an input.

    Of names that clash, one whose source has the output's `extension` stays as it is. The others
    get their source's extension, and a number if that is not enough.
    """
    wishes, real = _wishes(found, output, tag), RealPaths()
    keys = [_on_disk(real(wish.stem + wish.tag)) for wish in wishes]
    clashing = {key for key, uses in Counter(keys).items() if uses > 1}
    stems, taken, unclaimed = [], set(keys), set(clashing)
    for (stem, own, mark), key in zip(wishes, keys, strict=True):
        if key in unclaimed and own.lower() == extension:
            unclaimed.remove(key)
        elif key in clashing:
            base = stem = stem + own.lower().replace(".", "-")
            number = 1
            while (key := _on_disk(real(stem + mark))) in taken:
                number += 1
                stem = f"{base}-{number}"
            taken.add(key)
        stems.append(stem + mark)
    return stems
