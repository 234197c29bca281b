"""The chunks that a PNG file is made of."""

import struct
from collections.abc import Iterator

import deflate

SIGNATURE = b"\x89PNG\r\n\x1a\n"
HEAD_BYTES, CHECKSUM_BYTES = 8, 4
DEPTH_AT = 24  # the byte of the file that holds the bits a sample


def png_chunk(kind: bytes, content: bytes | memoryview) -> bytes:
    checksum = deflate.crc32(content, deflate.crc32(kind))
    return b"".join([struct.pack(">I", len(content)), kind, content, struct.pack(">I", checksum)])


def chunks_of(data: bytes) -> Iterator[tuple[bytes, int, int]]:
    """Each chunk's kind, and where its content starts and stops."""
    at = len(SIGNATURE)
    while at + HEAD_BYTES + CHECKSUM_BYTES <= len(data):
        length, kind = struct.unpack_from(">I4s", data, at)
        yield kind, at + HEAD_BYTES, at + HEAD_BYTES + length
        at += HEAD_BYTES + length + CHECKSUM_BYTES
