"""Puts an APNG's frames together. Pillow's own blending lets half-transparent pixels fade."""

from typing import Any

from PIL import Image

DISPOSE_TO_NOTHING, DISPOSE_TO_PREVIOUS = 1, 2
BLEND_SOURCE, BLEND_OVER = 0, 1


class Canvas:
    def __init__(self, image: Any, first: int) -> None:
        self.image, self.next = image, first
        self.canvas = Image.new("RGBA", image.size)

    def _advance(self) -> Image.Image:
        image = self.image
        image.seek(self.next)
        self.next += 1
        image.blend_op = BLEND_SOURCE  # so that the frame's box holds its own pixels
        box, disposal = image.info["bbox"], image.info["disposal"]
        patch, shown = image.crop(box).convert("RGBA"), self.canvas.copy()
        if image.info["blend"] == BLEND_OVER:
            shown.alpha_composite(patch, box[:2])
        else:
            shown.paste(patch, box)
        if disposal != DISPOSE_TO_PREVIOUS:
            self.canvas = shown.copy()
        if disposal == DISPOSE_TO_NOTHING:
            self.canvas.paste(0, box)
        shown.info = {key: value for key, value in image.info.items() if key != "transparency"}
        return shown

    def show(self, frame: int) -> Image.Image:
        """A frame as viewers show it. Frames are asked for in rising order."""
        while self.next < frame:
            self._advance()
        return self._advance()
