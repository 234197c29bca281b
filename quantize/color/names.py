"""Colours as people type them."""

import re
from colorsys import hls_to_rgb
from typing import Any

from quantize.errors import InvalidValueError

WORD = re.compile(r"""[^\s,;|"'\[\]()]+(?:\([^()]*\))?""")
LEVEL = re.compile(r"25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9]")
FUNCTION = re.compile(r"(rgb|hsl)a?\(([^-()]*)\)")
MAX_QUOTED = 40


def _part(text: str, whole: float) -> float:
    """A number or a percentage, as a part of `whole`."""
    return float(text[:-1]) / 100 if text.endswith("%") else float(text) / whole


def _from_function(name: str, arguments: str) -> tuple[int, ...]:
    """CSS's rgb() and hsl(), with commas or without. Pillow would take alpha 1 for 1/255."""
    first, second, third, *rest = re.split(r"[\s,/]+", arguments.strip())
    (alpha,) = rest or ["1"]
    if name == "rgb":
        parts = [_part(text, 255) for text in (first, second, third)]
    else:
        hue = float(first.removesuffix("deg")) / 360 % 1
        parts = list(hls_to_rgb(hue, _part(third, 100), _part(second, 100)))
    # Some programs write alpha up to 255.
    parts.append(_part(alpha, 255 if alpha.isdecimal() and alpha != "1" else 1))
    return tuple(bytes(int(part * 255 + 0.5) for part in parts))


def parse_color(text: str) -> tuple[int, ...]:
    """(R, G, B, A) from hex with or without `#`, a CSS name, `rgb(...)` or `hsl(...)`."""
    from PIL import ImageColor

    typed = text.strip().lower().removeprefix("0x")
    if typed == "transparent":
        return 0, 0, 0, 0
    try:
        if found := FUNCTION.fullmatch(typed):
            return _from_function(*found.groups())
        color = ImageColor.getrgb(
            f"#{typed}" if all(digit in "0123456789abcdef" for digit in typed) else typed
        )
        return tuple(bytes((*color, 255)[:4]))
    except (ValueError, OverflowError):
        raise InvalidValueError(
            f"{text[:MAX_QUOTED]!r} is not a colour; write it like #ff8800, f80 or orange"
        ) from None


def color_words(text: str) -> list[str]:
    """The items of a list, without the punctuation between them."""
    return WORD.findall(text)


def parse_colors(text: str) -> list[tuple[int, ...]]:
    """The colours of a typed list. Three or four bare numbers up to 255 are one colour."""
    words = color_words(text)
    if len(words) < 3 or not all(map(LEVEL.fullmatch, words)):
        return list(map(parse_color, words))
    if len(words) > 4:
        raise InvalidValueError(
            f"{text[:MAX_QUOTED]!r} could be levels or short hex; write each colour like "
            "rgb(255,128,0), or put # before it"
        )
    return [(*map(int, words), 255)[:4]]


def opaque_color(name: str, color: Any) -> tuple[int, ...]:
    """(R, G, B) from text or from three numbers, for the option `name`."""
    try:
        channels = parse_color(color) if isinstance(color, str) else tuple(bytes(list(color)))
    except InvalidValueError:
        raise
    except (TypeError, ValueError):
        channels = ()
    if len(channels) < 3 or channels[3:] not in ((), (255,)):
        raise InvalidValueError(
            f"{name} must be an opaque colour, like 'white' or (255, 255, 255), not {color!r}"
        )
    return channels[:3]
