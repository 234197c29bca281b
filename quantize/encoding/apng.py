"""Animated PNG output. All frames share one palette, or are not indexed if they need over 256."""

import struct
from fractions import Fraction
from itertools import count

import numpy as np

from quantize.color.pixels import TRANSPARENT, pack, unpack
from quantize.encoding.changes import Patch, patches
from quantize.encoding.png import Layout, assemble, pieces
from quantize.files.apng import BLEND_OVER, BLEND_SOURCE
from quantize.files.chunks import png_chunk
from quantize.jit.lanes import Array
from quantize.jit.pool import parallel_map
from quantize.limits import MAX_INDEXED
from quantize.model import Animation, IndexedImage, Palette

MAX_FIELD = 0xFFFF


def _delay(duration: float) -> tuple[int, int]:
    seconds = min(duration / 1000, MAX_FIELD)
    return Fraction(seconds).limit_denominator(int(MAX_FIELD / max(seconds, 1))).as_integer_ratio()


def _file(
    movie: Animation, changes: list[Patch], colors: Array, effort: int, threads: int | None
) -> bytes:
    """With `colors`, which has every colour of the frames, as the palette."""
    table, layout = pack(colors), Layout(8)  # ffmpeg garbles frames of fewer bits
    numbers = {color: number for number, color in reversed(list(enumerate(table.tolist())))}

    def compressed(patch: Patch) -> tuple[int, list[memoryview]]:
        indices, kind = patch.indices, np.min_scalar_type(len(table) - 1)
        if not np.array_equal(patch.colors, table[: len(patch.colors)]):
            indices = np.array([numbers[color] for color in patch.colors.tolist()], kind)[indices]
        ways = {BLEND_SOURCE: indices}
        if TRANSPARENT in numbers and patch.can_overlay():
            ways[BLEND_OVER] = np.where(patch.unchanged, kind.type(numbers[TRANSPARENT]), indices)
        streams = [
            (blend, list(pieces(way if len(table) <= MAX_INDEXED else colors[way], layout, effort)))
            for blend, way in ways.items()
        ]
        return min(streams, key=lambda stream: sum(map(len, stream[1])))

    chunks, sequence = [png_chunk(b"acTL", struct.pack(">II", len(changes), movie.plays))], count()
    for number, (blend, stream) in enumerate(parallel_map(compressed, changes, threads)):
        patch, delay = changes[number], _delay(movie.durations[number])
        place = *patch.indices.shape[::-1], patch.left, patch.top
        chunks.append(
            png_chunk(b"fcTL", struct.pack(">5I2HxB", next(sequence), *place, *delay, blend))
        )
        for piece in stream:
            prefix = struct.pack(">I", next(sequence)) if number else b""
            chunks.append(png_chunk(b"fdAT" if number else b"IDAT", prefix + piece))
    return assemble(movie, colors, layout.depth, chunks)


def _all_colors(frames: tuple[IndexedImage, ...]) -> Array:
    """The first frame's palette as it is, then what the others add."""
    first = frames[0].palette
    palettes: dict[int, Palette] = {id(frame.palette): frame.palette for frame in frames}
    every = np.concatenate([pack(palette.colors) for palette in palettes.values()])
    if not len(added := np.setdiff1d(every, every[: len(first)])):
        return first.colors
    colors = unpack(np.append(every[: len(first)], added))
    return colors if colors[:, 3].min() < 255 else colors[:, :3]


def encode_apng(movie: Animation, effort: int, threads: int | None) -> bytes:
    changes, tables = list(patches(movie.frames)), [colors := _all_colors(movie.frames)]
    # An extra, transparent entry lets frames skip what is unchanged, which does not always pay.
    if (packed := pack(colors)).min() != TRANSPARENT and len(colors) < MAX_INDEXED:
        tables.append(unpack(np.append(packed, np.uint32(TRANSPARENT))))
    return min((_file(movie, changes, table, effort, threads) for table in tables), key=len)
