"""Colours as people type them."""

import re
from typing import Any

from quantize.errors import InvalidValueError

WORD = re.compile(r"""[^\s,;|"'\[\]()]+(?:\([^()]*\))?""")
LEVEL = re.compile(r"25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9]")
MAX_QUOTED = 40


def parse_color(text: str) -> tuple[int, ...]:
    """(R, G, B, A) from hex with or without `#`, a CSS name, or `rgb(...)`."""
    from PIL import ImageColor

    typed = text.strip().lower().removeprefix("0x")
    if typed == "transparent":
        return 0, 0, 0, 0
    try:
        color = ImageColor.getrgb(
            f"#{typed}" if all(digit in "0123456789abcdef" for digit in typed) else typed
        )
        return tuple(bytes((*color, 255)[:4]))
    except ValueError:
        raise InvalidValueError(
            f"{text[:MAX_QUOTED]!r} is not a colour; write it like #ff8800, f80 or orange"
        ) from None


def color_words(text: str) -> list[str]:
    """The items of a list, without the punctuation between them."""
    return WORD.findall(text)


def parse_colors(text: str) -> list[tuple[int, ...]]:
    """The colours of a typed list. Three bare numbers up to 255 are one colour."""
    words = color_words(text)
    if len(words) == 3 and all(map(LEVEL.fullmatch, words)):
        return [(*map(int, words), 255)]
    return list(map(parse_color, words))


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
