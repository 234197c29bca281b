"""Our JSON palette, the one format that holds alpha, names and shares together."""

from typing import Any

from quantize.color.names import parse_color
from quantize.errors import BadPaletteError, InvalidValueError
from quantize.files import versioned
from quantize.swatches.swatch import Swatch

VERSION = 1


def _swatch(number: int, entry: Any) -> Swatch:
    if isinstance(entry, list) and all(isinstance(level, int) for level in entry):
        entry = f"rgb({','.join(map(str, entry))})"
    entry = entry if isinstance(entry, dict) else {"hex": entry}
    color, name, share = entry.get("hex"), entry.get("name", ""), entry.get("share")
    try:
        if not (isinstance(color, str) and isinstance(name, str)):
            raise InvalidValueError('"hex" and "name" must be text, like "#ff8800"')
        if share is not None and not (isinstance(share, int | float) and 0 <= share <= 1):
            raise InvalidValueError('"share" must be a number from 0 to 1')
        return Swatch(parse_color(color), name, share)
    except InvalidValueError as error:
        raise BadPaletteError(f"colour {number}: {error}") from None


def read_json(text: str) -> list[Swatch]:
    """Our own file, or a bare list of colours."""
    entries = versioned.parse(text)
    if not isinstance(entries, list):
        entries = versioned.check(entries, "palette", VERSION).get("colors")
    if not isinstance(entries, list):
        raise BadPaletteError('it lacks the list "colors"')
    return [_swatch(number, entry) for number, entry in enumerate(entries, 1)]


def as_content(swatches: list[Swatch]) -> dict[str, Any]:
    entries = [{"hex": s.hex, "name": s.name or None, "share": s.share} for s in swatches]
    colors = [
        {key: value for key, value in entry.items() if value is not None} for entry in entries
    ]
    return versioned.labeled("palette", VERSION, {"colors": colors})


def write_json(swatches: list[Swatch]) -> bytes:
    return versioned.dump(as_content(swatches))
