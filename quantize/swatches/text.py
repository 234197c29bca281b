"""The palette formats with a colour to a line: GIMP, JASC, Paint.NET, CSS and plain lists."""

import re
from collections.abc import Callable, Iterable
from functools import partial

from quantize.color.names import color_words, parse_color, parse_colors
from quantize.errors import BadPaletteError, InvalidValueError
from quantize.swatches.swatch import Swatch

Lines = list[tuple[int, str]]  # those that are not blank, with their numbers

COMMENT = re.compile(r";|//|#(\s|#|$)")
TRAILING_COMMENT = re.compile(r"\s(//|;\s*[g-z]|#\s).*", re.IGNORECASE)
GIMP_HEADING = re.compile(r"#|(Name|Columns|Channels):", re.IGNORECASE)
CERTAIN_HEX = re.compile(r"(#|0x)\w*|[0-9a-f]{6}([0-9a-f]{2})?|\w+\(.*", re.IGNORECASE)
EIGHT_DIGITS = re.compile(r"[0-9a-f]{8}\b", re.IGNORECASE)
CSS_PROPERTY = re.compile(r"(?<![\w-])--([\w-]+)\s*:\s*(#\w*|(?:rgb|hsl)a?\([^()]*\))")


def _each(lines: Lines, parse: Callable[[str], Iterable[Swatch]]) -> list[Swatch]:
    swatches: list[Swatch] = []
    for number, line in lines:
        try:
            swatches += parse(line)
        except InvalidValueError as error:
            raise BadPaletteError(f"line {number}: {error}") from None
    return swatches


def _decimal(line: str, channels: int) -> list[Swatch]:
    words = line.split(None, channels)
    levels = [int(word) for word in words[:channels] if word.isdecimal() and len(word) <= 3]
    if len(levels) < channels or max(levels) > 255:
        raise InvalidValueError(f"{line[:40]!r} is not {channels} whole numbers from 0 to 255")
    return [Swatch((*levels, 255)[:4], "".join(words[channels:]))]


def _read_gimp(lines: Lines) -> list[Swatch]:
    has_alpha = any(line.lower().split() == ["channels:", "rgba"] for _, line in lines)
    rows = [(number, line) for number, line in lines[1:] if not GIMP_HEADING.match(line)]
    return _each(rows, partial(_decimal, channels=3 + has_alpha))


def _read_jasc(lines: Lines) -> list[Swatch]:
    swatches = _each(lines[3:], lambda line: _decimal(line, 4 if len(line.split()) > 3 else 3))
    number, stated = lines[:3][-1]
    if stated.lstrip("0") != str(len(swatches)):
        raise BadPaletteError(
            f"line {number} announces {stated[:20]!r} colours, but {len(swatches)} follow"
        )
    return swatches


def _alpha_comes_first(lines: Lines, extension: str) -> bool:
    """Paint.NET writes AARRGGBB, and everyone else RRGGBBAA."""
    words = [found[0].lower() for _, line in lines if (found := EIGHT_DIGITS.match(line))]
    if any(line.startswith(";") and "paint.net" in line.lower() for _, line in lines):
        return True
    if extension == "hex" or all(word.endswith("ff") for word in words):
        return False
    if all(word.startswith("ff") for word in words):
        return True
    raise BadPaletteError(
        "its eight-digit colours could be AARRGGBB or RRGGBBAA; for the first, start the file "
        "with the line ';paint.net', and for the second, put # before each colour"
    )


def _listed(line: str, alpha_first: bool, alone: bool) -> list[Swatch]:
    """Several colours, or one with its name."""
    line = TRAILING_COMMENT.sub("", line)
    if alpha_first and EIGHT_DIGITS.match(line):
        line = line[2:8] + line[:2] + line[8:]
    words = color_words(line)
    certain = [word for word in words if CERTAIN_HEX.fullmatch(word)]
    if len(certain) == 1 and not (alone and "," in line):
        name = " ".join(word for word in words if word != certain[0])
        return [Swatch(parse_color(certain[0]), name)]
    return [Swatch(color) for color in parse_colors(line)]


def read_text(text: str, extension: str) -> list[Swatch]:
    numbered = enumerate(map(str.strip, text.splitlines()), 1)
    lines = [(number, line) for number, line in numbered if line.strip("\x1a")]
    first = lines[0][1].lower().split() if lines else []
    if first == ["gimp", "palette"]:
        return _read_gimp(lines)
    if first == ["jasc-pal"]:
        return _read_jasc(lines)
    if extension == "css":
        return _each(
            lines,
            lambda line: (Swatch(parse_color(v), name) for name, v in CSS_PROPERTY.findall(line)),
        )
    rows = [(number, line) for number, line in lines if not COMMENT.match(line)]
    alpha_first = _alpha_comes_first(lines, extension)
    return _each(rows, partial(_listed, alpha_first=alpha_first, alone=len(rows) == 1))


def _joined(lines: Iterable[str], ending: str = "\n") -> bytes:
    return "".join(line + ending for line in lines).encode(errors="replace")


def write_gimp(swatches: list[Swatch]) -> bytes:
    rows = (
        "{:3} {:3} {:3}\t".format(*swatch.color) + (" ".join(swatch.name.split()) or swatch.hex)
        for swatch in swatches
    )
    return _joined(["GIMP Palette", "#", *rows])


def write_jasc(swatches: list[Swatch]) -> bytes:
    rows = ("{} {} {}".format(*swatch.color) for swatch in swatches)
    return _joined(["JASC-PAL", "0100", str(len(swatches)), *rows], "\r\n")


def write_list(swatches: list[Swatch], prefix: str) -> bytes:
    return _joined(prefix + swatch.hex[1:] for swatch in swatches)


def write_css(swatches: list[Swatch]) -> bytes:
    rows = (f"  --color-{number}: {swatch.hex};" for number, swatch in enumerate(swatches, 1))
    return _joined([":root {", *rows, "}"])
