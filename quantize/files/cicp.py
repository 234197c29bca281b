"""Colour tags as code points (ITU-T H.273), which AVIF, HEIC and PNG use and Pillow ignores."""

import struct
from collections.abc import Callable, Iterator
from typing import IO

import numpy as np

from quantize.color.spaces import srgb_to_linear
from quantize.errors import BadImageError
from quantize.jit.lanes import Array

Tags = tuple[int, int]  # primaries, transfer curve

HDR_CURVES = {16: "PQ", 18: "HLG"}
# Unspecified, sRGB and the video curves: viewers show still pictures in all of these as sRGB.
SRGB_CURVES = {0, 1, 2, 6, 13, 14, 15}
POWER_CURVES = {4: 2.2, 5: 2.8, 8: 1.0}
SRGB_PRIMARIES = {0, 1, 2}
# Chromaticities of red, green and blue. All of these have a D65 white.
PRIMARIES = {
    1: ((0.640, 0.330), (0.300, 0.600), (0.150, 0.060)),
    5: ((0.640, 0.330), (0.290, 0.600), (0.150, 0.060)),
    6: ((0.630, 0.340), (0.310, 0.595), (0.155, 0.070)),
    7: ((0.630, 0.340), (0.310, 0.595), (0.155, 0.070)),
    9: ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046)),
    12: ((0.680, 0.320), (0.265, 0.690), (0.150, 0.060)),
}
WHITE = (0.3127, 0.3290)
HEADER_BYTES = 1 << 20
LINEAR_STEPS = 16383


def _boxes(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """The (type, content) of consecutive ISO base media boxes."""
    at = 0
    while at + 8 <= len(data):
        size, kind = struct.unpack_from(">I4s", data, at)
        if size < 8:
            return
        yield kind, data[at + 8 : at + size]
        at += size


def avif_tags(file: IO[bytes]) -> Tags | None:
    """The main picture's tags. A gain map in the same file has tags of its own."""
    meta = dict(_boxes(dict(_boxes(file.read(HEADER_BYTES))).get(b"meta", b"")[4:]))
    if b"pitm" not in meta or b"iprp" not in meta:
        return None
    groups = dict(_boxes(meta[b"iprp"]))
    properties, links = list(_boxes(groups[b"ipco"])), groups[b"ipma"]
    id_size, link_size = (4 if links[0] else 2), 1 + (links[3] & 1)
    at = 8
    while at < len(links):
        item, first = int.from_bytes(links[at : at + id_size]), at + id_size + 1
        at = first + links[first - 1] * link_size
        if item == int.from_bytes(meta[b"pitm"][4:]):
            for link in range(first, at, link_size):
                # The top bit says whether the property is essential; the rest counts from 1.
                number = int.from_bytes(links[link : link + link_size]) % (1 << 8 * link_size - 1)
                kind, content = properties[number - 1]
                if number and kind == b"colr" and content.startswith(b"nclx"):
                    return int.from_bytes(content[4:6]), int.from_bytes(content[6:8])
    return None


def png_tags(file: IO[bytes]) -> Tags | None:
    """The cICP chunk, which comes before the pixels."""
    file.seek(8)
    while len(head := file.read(10)) == 10 and head[4:8] != b"IDAT":
        if head[4:8] == b"cICP":
            return head[8], head[9]
        file.seek(int.from_bytes(head[:4]) + 2, 1)
    return None


def profile_tags(profile: bytes) -> Tags | None:
    """The tags inside an ICC 4.4 profile, which is how JPEG marks HDR."""
    _, found, rest = profile.partition(b"cicp\0\0\0\0")
    return (rest[0], rest[1]) if found and len(rest) > 1 else None


def refuse_hdr(tags: Tags | None) -> None:
    if tags and tags[1] in HDR_CURVES:
        raise BadImageError(
            f"it is an HDR picture ({HDR_CURVES[tags[1]]} curve), which 8-bit sRGB cannot show "
            "faithfully; export an SDR version first"
        )


def _to_xyz(primaries: int) -> Array:
    x, y = np.array([*PRIMARIES[primaries], WHITE]).T
    columns = np.array([x, y, 1 - x - y]) / y
    return columns[:, :3] * np.linalg.solve(columns[:, :3], columns[:, 3])


def converter(tags: Tags) -> Callable[[Array], Array] | None:
    """A function from (..., 3) uint8 colours to sRGB, or None if they are sRGB already."""
    primaries, curve = (1 if tags[0] in SRGB_PRIMARIES else tags[0]), tags[1]
    if primaries == 1 and curve in SRGB_CURVES:
        return None
    if primaries not in PRIMARIES or not (curve in SRGB_CURVES or curve in POWER_CURVES):
        raise BadImageError(
            f"its colour space (CICP {tags[0]}/{curve}) is not supported; export it as sRGB"
        )
    levels = np.arange(256) / 255
    linear = srgb_to_linear(levels) if curve in SRGB_CURVES else levels ** POWER_CURVES[curve]
    linear = (linear * LINEAR_STEPS).astype(np.float32)
    matrix = np.linalg.solve(_to_xyz(1), _to_xyz(primaries)).T.astype(np.float32)
    edges = srgb_to_linear((np.arange(255) + 0.5) / 255) * LINEAR_STEPS
    encoded = edges.searchsorted(np.arange(LINEAR_STEPS + 1)).astype(np.uint8)
    return lambda colors: encoded.take((linear[colors] @ matrix + 0.5).astype(np.intp), mode="clip")
