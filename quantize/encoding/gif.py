"""GIF output, still or animated. Pillow's writer would merge equal frames, on one core."""

import struct
from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from quantize.color.pixels import TRANSPARENT, hardened, pack, unpack
from quantize.encoding import lzw
from quantize.encoding.changes import Patch, patches
from quantize.jit import kernel
from quantize.jit.lanes import Array
from quantize.jit.pool import parallel_map
from quantize.limits import MAX_INDEXED
from quantize.mapping.nearest import count_entries
from quantize.model import Animation, IndexedImage, Palette

HAS_TABLE, EIGHT_BIT_COLOR = 0x80, 0x70
LEAVE, WIPE = 1, 2
MAX_FIELD = 0xFFFF
# Browsers show a frame of less than two hundredths for ten.
SHORTEST_DELAY = 2
# A shorter stretch of unchanged pixels breaks more strings than it saves.
# How short depends on the content, so a frame is tried several ways as far as time allows.
SKIPPED_RUNS, TRIED_PIXELS = (6, 1, 40, 1 << 40), 12_000_000


@kernel
def _spell(
    indices: Array, unchanged: Array, skip: int, least: int, first: Array, other: Array
) -> None:
    """Each pixel's two spellings: an unchanged one may be its own index or the transparent one."""
    run = 0
    for at in range(len(indices)):
        first[at], other[at] = indices[at], skip if unchanged[at] else indices[at]
        run = (run + 1) * unchanged[at]
        if run >= least:
            for back in range(least if run == least else 1):
                first[at - back], other[at - back] = skip, indices[at - back]


def _table_bits(entries: int) -> int:
    return max((entries - 1).bit_length(), 1)


def _table(colors: Array, bits: int) -> bytes:
    return colors[:, :3].tobytes().ljust(3 << bits, b"\0")


def _transparent_index(patch: Patch, needed: bool) -> int | None:
    """The palette's own, or else any index that no changed pixel needs."""
    if patch.colors.min() == TRANSPARENT:
        return int(patch.colors.argmin())
    if not (needed or patch.unchanged.any()):
        return None
    if (k := len(patch.colors)) < 1 << _table_bits(k):
        return k
    unused = np.flatnonzero(
        count_entries(np.where(patch.unchanged, np.uint16(k), patch.indices), k + 1)[:k] == 0
    )
    return int(unused[0]) if len(unused) else k if k < MAX_INDEXED else None


def _compressed(
    indices: Array, unchanged: Array, skip: int | None, depth: int, runs: Sequence[int]
) -> bytes:
    if skip is None or not unchanged.any():
        return lzw.compress(indices, indices, depth)
    ways, (first, other) = [], np.empty((2, indices.size), np.uint8)
    for least in runs:
        _spell(indices.ravel(), unchanged.ravel(), skip, least, first, other)
        ways.append(lzw.compress(first, other, depth))
    return min(ways, key=len)


def _frame(
    patch: Patch,
    delay: int,
    rgb: Array,
    main_table: bytes,
    animated: bool,
    see_through: bool,
    runs: Sequence[int],
) -> bytes:
    indices = np.ascontiguousarray(patch.indices)
    skip = _transparent_index(patch, see_through)
    bits = _table_bits(max(len(patch.colors), (skip or 0) + 1))
    table = b"" if main_table.startswith(_table(rgb, bits)) else _table(rgb, bits)
    flags = (WIPE if patch.wiped else LEAVE) << 2 | (skip is not None)
    control = struct.pack("<3sBHBx", b"\x21\xf9\x04", flags, delay, skip or 0)
    place = patch.left, patch.top, *indices.shape[::-1]
    descriptor = struct.pack("<c4HB", b",", *place, HAS_TABLE | bits - 1 if table else 0)
    data = _compressed(indices, patch.unchanged, skip, max(bits, 2), runs)
    return b"".join([control * (animated or skip is not None), descriptor, table, data])


def _delays(durations: Sequence[float]) -> list[int]:
    """In hundredths of a second, rounded so that the errors do not add up."""
    ends = [round(end / 10) for end in accumulate(durations, initial=0.0)]
    return [
        min(max(end - start, SHORTEST_DELAY if duration % 10 else 0), MAX_FIELD)
        for (start, end), duration in zip(pairwise(ends), durations, strict=True)
    ]


def _with_hard_alpha(frame: IndexedImage) -> IndexedImage:
    """Cut at half alpha, with every invisible pixel on one entry."""
    colors = hardened(packed := pack(frame.palette.colors))
    invisible = colors == TRANSPARENT
    if np.array_equal(colors, packed) and invisible.sum() < 2:
        return frame
    numbers = np.where(invisible, invisible.argmax(), np.arange(len(colors))).astype(np.uint8)
    return IndexedImage(numbers[frame.indices], Palette(unpack(colors)))


def encode_gif(image: IndexedImage, threads: int | None) -> bytes:
    animated = isinstance(image, Animation)
    movie = image if isinstance(image, Animation) else Animation([image], [0], 1)
    frames = list(map(_with_hard_alpha, movie.frames))
    first = pack(frames[0].palette.colors)
    # One entry more, if that is what it takes to mark unchanged pixels.
    spare = animated and first.min() != TRANSPARENT and len(first) < MAX_INDEXED
    main_table = _table(frames[0].palette.colors, bits := _table_bits(len(first) + bool(spare)))
    backdrop = int(first.argmin()) if first.min() == TRANSPARENT else 0
    flags = HAS_TABLE | EIGHT_BIT_COLOR | bits - 1
    parts = [
        struct.pack("<6s2HBBx", b"GIF89a", *image.indices.shape[::-1], flags, backdrop),
        main_table,
    ]
    if movie.plays != 1:
        repeats = min(max(movie.plays - 1, 0), MAX_FIELD)
        parts.append(b"\x21\xff\x0bNETSCAPE2.0\x03\x01" + struct.pack("<Hx", repeats))
    colors = [frame.palette.colors for frame in frames]
    # Some readers wipe to an opaque colour, unless every frame names a transparent index.
    see_through = any(table.shape[1] == 4 for table in colors)
    jobs = list(zip(patches(frames, wipes=True), _delays(movie.durations), colors, strict=True))
    runs = SKIPPED_RUNS[: max(TRIED_PIXELS // sum(job[0].indices.size for job in jobs), 1)]
    parts += parallel_map(
        lambda job: _frame(*job, main_table, animated, see_through, runs), jobs, threads
    )
    return b"".join([*parts, b";"])
