"""What a palette file holds, and the colour models that files state it in."""

import math
from typing import NamedTuple

from quantize.errors import BadPaletteError

D50 = 0.96422, 1.0, 0.82521
# CIE XYZ under D50 to linear sRGB, adapted by the Bradford transform.
RGB_FROM_D50_XYZ = (
    (3.1338561, -1.6168667, -0.4906146),
    (-0.9787684, 1.9161415, 0.0334540),
    (0.0719453, -0.2289914, 1.4052427),
)


class Swatch(NamedTuple):
    color: tuple[int, ...]  # R, G, B, A
    name: str = ""
    share: float | None = None

    @property
    def hex(self) -> str:
        return "#" + bytes(self.color if self.color[3] < 255 else self.color[:3]).hex()


def from_rgb(*parts: float) -> tuple[int, ...]:
    """An opaque colour from channels that run from 0 to 1."""
    if not all(map(math.isfinite, parts)):
        raise BadPaletteError("a colour in it is not a number; the file is damaged")
    return *(int(min(max(part, 0), 1) * 255 + 0.5) for part in parts), 255


def from_cmyk(cyan: float, magenta: float, yellow: float, black: float) -> tuple[int, ...]:
    """By the plain formula, since palette files carry no profile."""
    return from_rgb(*((1 - ink) * (1 - black) for ink in (cyan, magenta, yellow)))


def from_lab(lightness: float, a: float, b: float) -> tuple[int, ...]:
    """From CIELAB under D50, as Adobe's programs use it."""
    middle = (lightness + 16) / 116
    xyz = [
        white * (root**3 if root > 6 / 29 else (root - 4 / 29) * 108 / 841)
        for white, root in zip(D50, (middle + a / 500, middle, middle - b / 200), strict=True)
    ]
    linear = [sum(x * y for x, y in zip(row, xyz, strict=True)) for row in RGB_FROM_D50_XYZ]
    return from_rgb(
        *(1.055 * x ** (1 / 2.4) - 0.055 if x > 0.0031308 else 12.92 * x for x in linear)
    )
