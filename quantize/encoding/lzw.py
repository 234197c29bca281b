"""GIF's LZW coding, for pixels that may each have two right answers."""

import numpy as np

from quantize.jit import kernel
from quantize.jit.lanes import Array

MAX_CODE_BITS = 12
CODES = 1 << MAX_CODE_BITS
BLOCK_BYTES, CHECKED_BYTES = 255, 200


@kernel
def _compress(
    first: Array, other: Array, depth: int, children: Array, keys: Array, stream: Array
) -> int:
    """Code each pixel as `first`, or as `other` where only that makes a known string longer.

    `keys` says which string a code stands for now, so `children` never needs clearing.
    """
    clear, count = 1 << depth, len(first)
    free, width = clear + 2, depth + 1
    held, held_bits, written, at = clear, width, 0, 0
    start = cleared = checked = checked_at = 0
    while at < count:
        code, key = int(first[at]), 0
        at += 1
        while at < count:
            key = code << depth | first[at]
            child = children[key]
            if not (child < free and keys[child] == key):
                child = children[code << depth | other[at]]
                if not (child < free and keys[child] == code << depth | other[at]):
                    break
            code, at = int(child), at + 1
        held, held_bits = held | code << held_bits, held_bits + width
        if free < CODES:
            children[key], keys[free] = free, key
            width += free == 1 << width
            free += 1
            checked, checked_at = written, at
        elif written - checked > CHECKED_BYTES:
            # A full table is kept while it does better than it did on average since it was empty.
            if (written - checked) * (at - start) > (written - cleared) * (at - checked_at):
                held, held_bits = held | clear << held_bits, held_bits + width
                free, width, start, cleared = clear + 2, depth + 1, at, written
            checked, checked_at = written, at
        if at == count:
            held, held_bits = held | (clear + 1) << held_bits, held_bits + width + 7
        while held_bits >= 8:
            stream[written] = held & 255
            held, held_bits, written = held >> 8, held_bits - 8, written + 1
    return written


def compress(first: Array, other: Array, depth: int) -> bytes:
    """A frame's data: the code size, then blocks that each start with their length."""
    stream = np.empty(2 * first.size + 8, np.uint8)
    tables = np.zeros(CODES << depth, np.uint16), np.full(CODES, -1, np.int32)
    size = _compress(first.ravel(), other.ravel(), depth, *tables, stream)
    whole, rest = divmod(size, BLOCK_BYTES)
    blocks = np.full((whole, 1 + BLOCK_BYTES), BLOCK_BYTES, np.uint8)
    blocks[:, 1:] = stream[: size - rest].reshape(whole, BLOCK_BYTES)
    last = bytes([rest]) + stream[size - rest : size].tobytes() if rest else b""
    return b"".join([bytes([depth]), blocks.tobytes(), last, b"\0"])
