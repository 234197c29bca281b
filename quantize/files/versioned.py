"""Our own JSON files, which say what they are and in which version of their format."""

import json
from contextlib import suppress
from typing import Any

import numpy as np

from quantize.errors import BadFileError
from quantize.jit.lanes import Array


def labeled(kind: str, version: int, content: dict[str, Any]) -> dict[str, Any]:
    return {"format": f"quantize-{kind}", "version": version, **content}


def dump(content: dict[str, Any]) -> bytes:
    return json.dumps(content, indent=2, allow_nan=False).encode() + b"\n"


def parse(data: bytes | str) -> Any:
    try:
        return json.loads(data)
    except (ValueError, RecursionError) as error:
        raise BadFileError(f"it is not valid JSON: {error}") from None


def check(content: Any, kind: str, newest: int) -> dict[str, Any]:
    """Parsed `content`, if it is a file of this kind that this release can read."""
    if not isinstance(content, dict) or content.get("format") != f"quantize-{kind}":
        raise BadFileError(f'it is not a {kind} file: it lacks "format": "quantize-{kind}"')
    if (version := content.get("version")) not in range(1, newest + 1):
        raise BadFileError(
            f"its format version is {version!r}, and this release reads up to {newest}; "
            "upgrade quantize"
        )
    return content


def numbers(content: dict[str, Any], name: str, shape: tuple[int | None, ...]) -> Array:
    """A field as finite floats of a shape, in which None stands for any length."""
    with suppress(TypeError, ValueError, OverflowError):
        array = np.array(content.get(name), np.float64)
        fits = all(size in (None, found) for size, found in zip(shape, array.shape, strict=True))
        if fits and array.size and np.isfinite(array).all():
            return array
    raise BadFileError(f'its "{name}" is missing or damaged')
