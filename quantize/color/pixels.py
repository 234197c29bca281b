"""Pixels as kernels read them, and colours packed into 32 bits.

A packed colour has red in its lowest byte and alpha in its highest. Every invisible pixel reads
as TRANSPARENT, whatever lies under it.
"""

from typing import Any, NamedTuple

import numpy as np

from quantize.jit import Static, helper, kernel
from quantize.jit.lanes import (
    WIDTH,
    Array,
    Lanes,
    convert,
    largest,
    load,
    load_quads,
    load_triples,
    maximum,
    minimum,
    select,
    smallest,
    splat,
)
from quantize.jit.pool import bands, parallel_map, spans

TRANSPARENT = 0
VISIBLE = 0x01000000  # packed colours from here up have some alpha
OPAQUE = 0xFF000000  # and from here up, full alpha
HALF_VISIBLE = 0x80000000
BLACK = OPAQUE
WHITE = 0xFFFFFFFF
CHUNK_PIXELS, BAND_PIXELS = 1 << 21, 1 << 18


class Pixels(NamedTuple):
    data: Array  # flat bytes, of at least WIDTH pixels
    channels: int  # 1 (gray), 3 (RGB) or 4 (RGBA)
    height: int
    width: int
    # Packed colours with the picture's lowest and highest alpha.
    faintest: int = OPAQUE
    strongest: int = OPAQUE

    @property
    def size(self) -> int:
        return self.height * self.width

    def rows(self, start: int, stop: int) -> "Pixels":
        """Some of the rows, with the whole picture's extremes of alpha."""
        data = self.image[start:stop].ravel()
        if len(data) < WIDTH * self.channels:
            data = np.resize(data, WIDTH * self.channels)
        return self._replace(data=data, height=stop - start)

    @property
    def image(self) -> Array:
        """An (H, W, channels) view."""
        return self.data[: self.size * self.channels].reshape(self.height, self.width, -1)


def pack(colors: Array) -> Array:
    """(n, 1, 3 or 4) uint8 colours, packed."""
    rgba = np.full((len(colors), 4), 255, np.uint8)
    rgba[:, : max(colors.shape[1], 3)] = colors
    packed = rgba.view(np.uint32).ravel()
    packed[packed < VISIBLE] = TRANSPARENT
    return packed


def is_soft(packed: Array) -> Array:
    """Which colours are neither invisible nor opaque."""
    return (packed >= VISIBLE) & (packed < OPAQUE)


def is_gray(packed: Array) -> bool:
    """Whether all colours are opaque grays."""
    return len(packed) <= 256 and bool((packed == (packed & 255) * 0x010101 | OPAQUE).all())


def hardened(packed: Array) -> Array:
    """Each colour made opaque or invisible, whichever is closer."""
    return (packed | np.uint32(OPAQUE)) * (packed >= HALF_VISIBLE)


def unpack(packed: Array) -> Array:
    """An (n, 4) uint8 view of packed colours."""
    return packed.view(np.uint8).reshape(-1, 4)


@helper
def load_colors(pixels: Pixels, first: int) -> Lanes:
    """WIDTH pixels, packed."""
    if pixels.channels == 1:
        return convert(load(pixels.data, first), np.uint32) * 0x010101 | OPAQUE
    if pixels.channels == 3:
        return load_triples(pixels.data, 3 * first) | OPAQUE
    colors = load_quads(pixels.data, 4 * first)
    return select(colors < VISIBLE, TRANSPARENT, colors)


@helper
def color_at(pixels: Pixels, position: int) -> Any:
    """One pixel, packed."""
    data, at = pixels.data, position * pixels.channels
    first = np.int64(data[at])
    if pixels.channels == 1:
        return first * 0x010101 | OPAQUE
    color = first | np.int64(data[at + 1]) << 8 | np.int64(data[at + 2]) << 16
    if pixels.channels == 3:
        return color | OPAQUE
    return color | np.int64(data[at + 3]) << 24 if data[at + 3] else TRANSPARENT


@kernel
def _extremes(pixels: Pixels, start: int, stop: int, found: Array) -> None:
    low, high = splat(WHITE, np.uint32), splat(TRANSPARENT, np.uint32)
    for at in range(start, stop, WIDTH):
        colors = load_colors(pixels, min(at, stop - WIDTH))
        low, high = minimum(low, colors), maximum(high, colors)
    found[0], found[1] = smallest(low), largest(high)


def copy_channels(image: Array, channels: int, threads: int | None) -> Array:
    """A new array of the image's first channels; a gray one is repeated."""
    height, width, available = image.shape
    copy = np.empty((height, width, channels), image.dtype)

    def copy_band(rows: tuple[int, int]) -> None:
        # NumPy is several times slower when its inner loop covers one pixel.
        for channel in range(channels):
            copy[rows[0] : rows[1], :, channel] = image[rows[0] : rows[1], :, channel % available]

    parallel_map(copy_band, bands(height, width, BAND_PIXELS), threads)
    return copy


def as_pixels(image: Array, threads: int | None = 1) -> Pixels:
    """A view of an (H, W, 1, 3 or 4) uint8 array; a copy if it is strided or tiny."""
    height, width, channels = image.shape
    whole_pixels = channels == 1 or image.strides[1:] == (channels, 1)
    data = (image if whole_pixels else copy_channels(image, channels, threads)).ravel()
    if height * width < WIDTH:
        data = np.resize(data, WIDTH * channels)
    pixels = Pixels(data, Static(channels), height, width)
    if channels < 4:
        return pixels

    def scan(span: tuple[int, int]) -> list[int]:
        _extremes(pixels, *span, found := np.empty(2, np.uint32))
        return found.tolist()

    lows, highs = zip(
        *parallel_map(scan, spans(len(data) // 4, CHUNK_PIXELS), threads), strict=True
    )
    return pixels._replace(faintest=min(lows), strongest=max(highs))


def with_hard_alpha(pixels: Pixels) -> Pixels:
    """The picture cut at half alpha."""
    if pixels.faintest >= OPAQUE:
        return pixels
    cut = hardened(pixels.data.view(np.uint32))
    return pixels._replace(
        data=cut.view(np.uint8), faintest=int(cut.min()), strongest=int(cut.max())
    )
