"""Colour quantization by k-means. Names load on first use, so importing this costs nothing."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from quantize.api import Result, extract_palette, quantize, read_image, remap
    from quantize.errors import QuantizeError
    from quantize.model import Palette

__version__ = "0.1.0"
__all__ = ["Palette", "QuantizeError", "Result", "extract_palette", "quantize", "read_image", "remap"]

_HOMES = {"Palette": "model", "QuantizeError": "errors"}


def __getattr__(name: str) -> Any:
    if name == "cluster":
        return import_module("quantize.cluster")
    if name not in __all__:
        raise AttributeError(f"module 'quantize' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"quantize.{_HOMES.get(name, 'api')}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "cluster"]
