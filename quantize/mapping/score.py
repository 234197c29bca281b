"""How close a result looks to its source, on a scale that follows SSIMULACRA2.

Errors in Oklab are averaged over blocks of 1, 2, 4 and 8 pixels a side, so that grain counts less
than bands. They are divided by the contrast around them, which hides them. The root mean square
over the picture lets the worst places count most. Cost: fixed, since patches are sampled.
"""

import numpy as np

from quantize.color.pixels import Pixels, pack
from quantize.color.spaces import named_space, to_space
from quantize.jit.lanes import Array

SIDE, PATCHES = 32, 256
# Fitted to SSIMULACRA2 on photos and graphics, plain, dithered and mapped lossily.
LIGHTNESS_WEIGHTS, CHROMA_WEIGHTS = (0.25, 5.5, 1.0, 3.0), (0.03, 0.1, 0.5, 4.5)
HIDING_CONTRAST, EXPONENT = 0.08, 0.42
GOLDEN_RATIO = (1 + 5**0.5) / 2


def _halved(values: Array) -> Array:
    values = values[..., ::2, :] + values[..., 1::2, :]
    return (values[..., ::2] + values[..., 1::2]) * np.float32(0.25)


def _grouped(values: Array) -> Array:
    return _halved(_halved(values))


class Judge:
    """Rates results for one picture."""

    def __init__(self, pixels: Pixels) -> None:
        down, across = -(-pixels.height // SIDE), -(-pixels.width // SIDE)
        count = min(down * across, PATCHES)
        numbers = np.arange(count)
        patches = ((numbers + numbers * GOLDEN_RATIO % 1) * (down * across / count)).astype(int)
        ys = np.minimum(patches[:, None] // across * SIDE + np.arange(SIDE), pixels.height - 1)
        xs = np.minimum(patches[:, None] % across * SIDE + np.arange(SIDE), pixels.width - 1)
        self.places = ys[:, :, None] * pixels.width + xs[:, None]
        rows = pixels.data.reshape(-1, pixels.channels).take(self.places.ravel(), 0)
        self.source = self._planes(pack(rows))
        self.source = self.source.reshape(4, *self.places.shape)
        self.hiding, tones = [], self.source[[0, 3]]
        for _ in LIGHTNESS_WEIGHTS:
            variance = (_grouped(tones * tones) - _grouped(tones) ** 2).sum(0)
            self.hiding.append(HIDING_CONTRAST**2 + variance)
            tones = _halved(tones)

    @staticmethod
    def _planes(colors: Array) -> Array:
        return to_space(colors, named_space("oklab"), 4).T.copy()

    def damage(self, indices: Array, palette: Array) -> float:
        """Zero for no visible change. It can be averaged over pictures."""
        errors = self._planes(palette).take(indices.take(self.places), 1) - self.source
        result = 0.0
        for lightness, chroma, hiding in zip(
            LIGHTNESS_WEIGHTS, CHROMA_WEIGHTS, self.hiding, strict=True
        ):
            seen = _grouped(errors * errors) / hiding
            result += lightness * np.square(seen[0] + seen[3]).mean() ** 0.5
            result += chroma * np.square(seen[1] + seen[2]).mean() ** 0.5
            errors = _halved(errors)
        return float(result)


def score(damage: float) -> float:
    """100 for no damage. It goes below 0 for a ruined picture."""
    return 100 - 100 * damage**EXPONENT
