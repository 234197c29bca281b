"""One zlib stream from pieces that libdeflate compresses on several cores.

libdeflate ends every piece with a block that is marked as the last, at any bit. To join them,
each is read through without being unpacked (RFC 1951), the mark is cleared, and an empty stored
block brings it to a whole byte.
"""

import deflate
import numpy as np

from quantize.jit import helper, kernel
from quantize.jit.lanes import Array
from quantize.jit.pool import parallel_map, spans

# A piece starts with nothing to refer back to, which at this size costs about 0.2%.
PIECE_BYTES = 3 << 19
STORED, FIXED = 0, 1
END_OF_BLOCK, LITERAL_CODES, DISTANCE_CODES, MAX_BITS = 256, 288, 32, 15
LENGTH_ORDER = np.array(
    [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15], np.uint8
)
ZLIB_HEADER, EMPTY_STORED = b"\x78\x9c", b"\0\0\xff\xff"


@helper
def _peek(words: Array, at: int, count: int) -> int:
    pair = np.int64(words[at >> 5]) | np.int64(words[(at >> 5) + 1] & 0x7FFFFFFF) << 32
    return int(pair >> (at & 31) & (1 << count) - 1)


@helper
def _fill(table: Array, lengths: Array, first: int, count: int) -> int:
    """For any next bits, the symbol above its code's length. Returns how many bits to look up."""
    longest, code = 1, 0
    for symbol in range(count):
        longest = max(longest, lengths[first + symbol])
    for length in range(1, longest + 1):
        for symbol in range(count):
            if lengths[first + symbol] == length:
                mirrored = 0
                for bit in range(length):
                    mirrored |= (code >> bit & 1) << length - 1 - bit
                for slot in range(mirrored, 1 << longest, 1 << length):
                    table[slot] = symbol << 4 | length
                code += 1
        code <<= 1
    return longest


@helper
def _read_lengths(
    words: Array, at: int, order: Array, table: Array, lengths: Array, count: int
) -> int:
    """Of a block with codes of its own, from the field that counts the first table's entries."""
    given, at = 4 + _peek(words, at, 4), at + 4
    for place in range(len(order)):
        lengths[order[place]] = _peek(words, at + 3 * place, 3) * (place < given)
    width, at, filled = _fill(table, lengths, 0, len(order)), at + 3 * given, 0
    while filled < count:
        entry = table[_peek(words, at, width)]
        symbol, at = entry >> 4, at + (entry & 15)
        extra = 0 if symbol < 16 else 7 if symbol == 18 else symbol - 14
        times = _peek(words, at, extra) + (1 if symbol < 16 else 11 if symbol == 18 else 3)
        length = symbol if symbol < 16 else lengths[filled - 1] if symbol == 16 else 0
        for place in range(filled, filled + times):
            lengths[place] = length
        at, filled = at + extra, filled + times
    return at


@kernel
def _unmark(words: Array, order: Array, lengths: Array, literals: Array, distances: Array) -> int:
    """Clear the mark of the last block. Returns the number of bits in use."""
    at, last = 0, 0
    while not last:
        last, kind = _peek(words, at, 1), _peek(words, at + 1, 2)
        words[at >> 5] &= ~(1 << (at & 31))
        at += 3
        if kind == STORED:
            at = at + 7 & ~7
            at += 32 + 8 * _peek(words, at, 16)
            continue
        near, far = LITERAL_CODES, DISTANCE_CODES
        if kind == FIXED:
            for symbol in range(near + far):
                lengths[symbol] = (
                    5 if symbol >= near else 7 if 256 <= symbol < 280 else 8 + (144 <= symbol < 256)
                )
        else:
            near, far = 257 + _peek(words, at, 5), 1 + _peek(words, at + 5, 5)
            at = _read_lengths(words, at + 10, order, literals, lengths, near + far)
        width, distance_width, symbol = (
            _fill(literals, lengths, 0, near),
            _fill(distances, lengths, near, far),
            0,
        )
        while symbol != END_OF_BLOCK:
            entry = literals[_peek(words, at, width)]
            symbol, at = entry >> 4, at + (entry & 15)
            if symbol > END_OF_BLOCK:
                at += max(symbol - 261 >> 2, 0) * (symbol < 285)
                entry = distances[_peek(words, at, distance_width)]
                at += (entry & 15) + max((entry >> 5) - 1, 0)
    return at


def _left_open(piece: bytes) -> bytes:
    words = np.zeros(len(piece) // 4 + 3, np.uint32)
    words.view(np.uint8)[: len(piece)] = np.frombuffer(piece, np.uint8)
    literals, distances = np.empty((2, 1 << MAX_BITS), np.int16)
    used = _unmark(
        words, LENGTH_ORDER, np.empty(LITERAL_CODES + DISTANCE_CODES, np.int16), literals, distances
    )
    # The stored block's own three bits are zeros, as the padding is.
    return words.tobytes()[: (used + 3 + 7) // 8] + EMPTY_STORED


def zlib_stream(data: bytes | memoryview, level: int, threads: int | None) -> bytes:
    """The same bytes for any number of threads."""
    pieces = spans(len(data), PIECE_BYTES)
    if len(pieces) == 1:
        return deflate.zlib_compress(data, level)

    def compress(span: tuple[int, int]) -> bytes:
        piece = deflate.deflate_compress(data[slice(*span)], level)
        return piece if span == pieces[-1] else _left_open(piece)

    return b"".join(
        [ZLIB_HEADER, *parallel_map(compress, pieces, threads), deflate.adler32(data).to_bytes(4)]
    )
