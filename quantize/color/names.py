"""Colours as people type them."""

from typing import Any

from quantize.errors import InvalidValueError


def parse_color(text: str) -> tuple[int, ...]:
    """(R, G, B, A) from hex with or without `#`, a CSS name, or `rgb(...)`."""
    from PIL import ImageColor

    typed = text.strip().lower()
    if typed == "transparent":
        return 0, 0, 0, 0
    try:
        color = ImageColor.getrgb(
            f"#{typed}" if all(digit in "0123456789abcdef" for digit in typed) else typed
        )
        return tuple(bytes((*color, 255)[:4]))
    except ValueError:
        raise InvalidValueError(
            f"{text!r} is not a colour; write it like #ff8800, f80 or orange"
        ) from None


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
