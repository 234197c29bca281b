"""The chunks that a PNG file is made of."""

import struct

import deflate

SIGNATURE = b"\x89PNG\r\n\x1a\n"


def png_chunk(kind: bytes, content: bytes | memoryview) -> bytes:
    checksum = deflate.crc32(content, deflate.crc32(kind))
    return b"".join([struct.pack(">I", len(content)), kind, content, struct.pack(">I", checksum)])
