"""Colour classes that were fitted once, and can label any number of pictures."""

import os
from typing import Any

import numpy as np

from quantize.errors import BadFileError
from quantize.files import versioned
from quantize.files.read import explained
from quantize.files.write import as_path, write_file
from quantize.jit.lanes import Array
from quantize.limits import MAX_COLORS
from quantize.options import SPACES
from quantize.segmentation.estimators import described, rebuilt
from quantize.segmentation.features import Frame

VERSION = 1
WHITES = None, 1, 255, 65535


class SegmentModel:
    """What `fit_model` returns and `segment` takes. Class i + 1 has the centre `centers[i]`.

    The centres are in working coordinates, from dark to light. `variance` is the mean squared
    distance to them, which `smooth` measures against. A pixel's class is that of the nearest
    centre, unless a fitted `estimator` says otherwise; `price` is then its usual cost.
    """

    def __init__(
        self,
        frame: Frame,
        centers: Array,
        variance: float,
        estimator: Any = None,
        price: float | None = None,
    ) -> None:
        self.estimator, self.price = estimator, variance if price is None else price
        self.frame, self.centers, self.variance = frame, centers.astype(np.float32), variance

    def __len__(self) -> int:
        return len(self.centers)

    def __repr__(self) -> str:
        where = self.frame.space or f"{len(self.frame.scale)} bands"
        return f"<SegmentModel of {len(self)} classes in {where}>"

    def to_bytes(self) -> bytes:
        content = {
            "space": self.frame.space or "bands",
            "offset": self.frame.offset.tolist(),
            "scale": self.frame.scale.tolist(),
            "white": self.frame.white,
            "centers": self.centers.tolist(),
            "variance": self.variance,
        }
        if self.estimator is not None:
            content |= {"price": self.price, "estimator": described(self.estimator)}
        return versioned.dump(versioned.labeled("model", VERSION, content))

    def save(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write JSON, atomically. `force` replaces a file that differs."""
        write_file(as_path(path), self.to_bytes(), force)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "SegmentModel":
        with explained(os.fspath(as_path(path))):
            content = versioned.check(versioned.parse(as_path(path).read_bytes()), "model", VERSION)
            centers = versioned.numbers(content, "centers", (None, None))
            space, dims = content.get("space"), centers.shape[1]
            if len(centers) > MAX_COLORS or not (
                space == "bands" or (space in SPACES and dims == 3)
            ):
                raise BadFileError('its "space" and "centers" do not go together')
            offset, scale = (
                versioned.numbers(content, name, (dims,)) for name in ("offset", "scale")
            )
            variance = float(versioned.numbers(content, "variance", ()))
            if (white := content.get("white")) not in WHITES:
                raise BadFileError(f'its "white" must be one of {WHITES}')
            frame = Frame(None if space == "bands" else space, offset, scale, white)
            model = cls(frame, centers, variance)
            if "estimator" in content:
                model.estimator = rebuilt(content["estimator"], centers.shape)
                model.price = float(versioned.numbers(content, "price", ()))
            return model
