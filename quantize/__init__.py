"""Fast, exact, good-looking colour quantization and segmentation by k-means."""

from typing import TYPE_CHECKING

from quantize.lazy import lazy_exports

if TYPE_CHECKING:
    from quantize.api import Result, extract_palette, quantize, read_image, remap
    from quantize.batch.api import quantize_files
    from quantize.batch.outcome import Outcome
    from quantize.errors import QuantizeError
    from quantize.model import Palette
    from quantize.segmentation.api import fit_model, regions, segment, superpixels
    from quantize.segmentation.model import SegmentModel
    from quantize.segmentation.result import Segmentation

__version__ = "0.2.0"
__all__ = [
    "Outcome",
    "Palette",
    "QuantizeError",
    "Result",
    "SegmentModel",
    "Segmentation",
    "extract_palette",
    "fit_model",
    "quantize",
    "quantize_files",
    "read_image",
    "regions",
    "remap",
    "segment",
    "superpixels",
]

_OTHER_HOMES = {
    "Outcome": "batch.outcome",
    "Palette": "model",
    "QuantizeError": "errors",
    "cluster": "cluster",
    "quantize_files": "batch.api",
    "SegmentModel": "segmentation.model",
    "Segmentation": "segmentation.result",
    **dict.fromkeys(("fit_model", "regions", "segment", "superpixels"), "segmentation.api"),
}
__getattr__, __dir__ = lazy_exports(__name__, dict.fromkeys(__all__, "api") | _OTHER_HOMES)
