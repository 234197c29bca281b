"""The binary palette formats: Adobe's ACT, ACO and ASE, and Microsoft's RIFF."""

import struct
from colorsys import hsv_to_rgb
from io import BytesIO
from typing import Any

from quantize.errors import BadPaletteError, InvalidValueError
from quantize.swatches.swatch import Swatch, from_cmyk, from_lab, from_rgb

ACT_ENTRIES, ACT_SIZES, ACT_NONE = 256, (768, 772), 0xFFFF
ACO_RGB, ACO_HSB, ACO_CMYK, ACO_LAB, ACO_GRAY = 0, 1, 2, 7, 8
ASE_COLOR, ASE_PROCESS = 1, 2
ASE_NAME_CHARACTERS = 1000


class _Fields(BytesIO):
    def exactly(self, count: int) -> bytes:
        if len(data := self.read(count)) < count:
            raise BadPaletteError("it ends in the middle of its colours; it may be cut off")
        return data

    def take(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(layout, self.exactly(struct.calcsize(layout)))

    def text(self, length_layout: str) -> str:
        return self.exactly(2 * self.take(length_layout)[0]).decode("utf-16-be", "replace")


def read_riff(data: bytes) -> list[Swatch]:
    fields = _Fields(data[12:])
    while (chunk := fields.take("<4sI"))[0] != b"data":
        fields.exactly(chunk[1] + chunk[1] % 2)
    # An entry's fourth byte holds flags, not alpha.
    return [Swatch((*fields.take("3Bx"), 255)) for _ in range(fields.take("<2xH")[0])]


def read_act(data: bytes) -> list[Swatch]:
    if len(data) not in ACT_SIZES:
        raise BadPaletteError(f"an ACT file has 768 or 772 bytes, not {len(data)}")
    count, invisible = struct.unpack(">2H", data[ACT_SIZES[0] :] or bytes(4))
    # Many programs write 0 for "no transparent entry", so the first entry is always opaque.
    return [
        Swatch((*data[3 * entry : 3 * entry + 3], 0 if entry == invisible > 0 else 255))
        for entry in range(min(count or ACT_ENTRIES, ACT_ENTRIES))
    ]


def write_act(swatches: list[Swatch]) -> bytes:
    if len(swatches) > ACT_ENTRIES:
        raise InvalidValueError(f"ACT holds 256 colours, not {len(swatches)}; write .ase or .gpl")
    table = b"".join(bytes(swatch.color[:3]) for swatch in swatches).ljust(ACT_SIZES[0], b"\0")
    return table + struct.pack(">2H", len(swatches), ACT_NONE)


def _aco_color(fields: _Fields) -> tuple[int, ...]:
    model, values = fields.take(">H8s")
    parts = [value / 0xFFFF for value in struct.unpack(">4H", values)]
    signed = struct.unpack(">4h", values)
    if model == ACO_RGB:
        return from_rgb(*parts[:3])
    if model == ACO_HSB:
        return from_rgb(*hsv_to_rgb(*parts[:3]))
    if model == ACO_CMYK:
        return from_cmyk(*(1 - part for part in parts))
    if model == ACO_LAB:
        return from_lab(*(value / 100 for value in signed[:3]))
    if model == ACO_GRAY:
        return from_rgb(*[1 - signed[0] / 10_000] * 3)
    raise BadPaletteError(f"it refers to a colour book (model {model}); save the colours as RGB")


def read_aco(data: bytes) -> list[Swatch]:
    """A list without names may be followed by the same list with them."""
    fields, swatches = _Fields(data), list[Swatch]()
    for version in 1, 2:
        if data.startswith(bytes([0, version]), fields.tell()):
            swatches = [
                Swatch(_aco_color(fields), fields.text(">I").rstrip("\0") if version == 2 else "")
                for _ in range(fields.take(">2xH")[0])
            ]
    return swatches


def _ase_swatch(block: _Fields) -> Swatch:
    name, model = block.text(">H").rstrip("\0"), block.exactly(4).upper()
    if model == b"RGB ":
        return Swatch(from_rgb(*block.take(">3f")), name)
    if model == b"CMYK":
        return Swatch(from_cmyk(*block.take(">4f")), name)
    if model == b"GRAY":
        return Swatch(from_rgb(*block.take(">f") * 3), name)
    if model == b"LAB ":
        lightness, a, b = block.take(">3f")
        return Swatch(from_lab(100 * lightness, a, b), name)
    raise BadPaletteError(f"the colour {name!r} has the unknown model {model!r}")


def read_ase(data: bytes) -> list[Swatch]:
    fields, swatches = _Fields(data), []
    for _ in range(fields.take(">8xI")[0]):
        kind, size = fields.take(">HI")
        block = _Fields(fields.exactly(size))
        if kind == ASE_COLOR:  # the other kinds open and close groups
            swatches.append(_ase_swatch(block))
    return swatches


def write_ase(swatches: list[Swatch]) -> bytes:
    parts = [struct.pack(">4sHHI", b"ASEF", 1, 0, len(swatches))]
    for swatch in swatches:
        name = f"{swatch.name[:ASE_NAME_CHARACTERS] or swatch.hex}\0".encode("utf-16-be", "replace")
        color = struct.pack(">4s3fH", b"RGB ", *(x / 255 for x in swatch.color[:3]), ASE_PROCESS)
        block = struct.pack(">H", len(name) // 2) + name + color
        parts.append(struct.pack(">HI", ASE_COLOR, len(block)) + block)
    return b"".join(parts)
