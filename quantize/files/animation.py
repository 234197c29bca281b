"""An animation as one tall picture, and its timing."""

from typing import NamedTuple

import numpy as np

from quantize.color.pixels import OPAQUE
from quantize.files import pillow
from quantize.files.containers import Contents
from quantize.files.limits import check_frames
from quantize.files.resolution import stated_dpi
from quantize.jit.lanes import Array


class Timing(NamedTuple):
    durations: list[float]  # in milliseconds
    plays: int  # in all; 0 is for ever


def _plays(loop: int | None, format: str | None) -> int:
    """GIF counts the repeats, and plays once if it has no count. The others count the plays."""
    if format != "GIF":
        return loop or 0
    return 1 if loop is None else loop and loop + 1


def read_frames(
    contents: Contents, threads: int | None
) -> tuple[Array, tuple[float, float] | None, Timing]:
    """The (frames * H, W, 4) pixels, the resolution and the timing."""
    frames = contents.frames[contents.stand_ins :]
    check_frames(len(frames), contents.pixels)
    durations = []
    for number, show in enumerate(frames):
        image = show()
        pixels, swapped = pillow.to_array(image, contents.tags, False, threads)
        if number == 0:
            height, width = pixels.shape[:2]
            stack = np.empty((len(frames), height, width), np.uint32)
            dpi, plays = stated_dpi(image, swapped), _plays(image.info.get("loop"), contents.format)
        # Pillow grows the canvas for a frame that sticks out; viewers cut the frame off.
        pixels = pixels[:height, :width]
        gray = pixels.shape[2] == 1
        stack[number] = (pixels * np.uint32(0x010101) | OPAQUE if gray else pixels.view(np.uint32))[
            ..., 0
        ]
        durations.append(float(image.info.get("duration", 0)))
    return stack.view(np.uint8).reshape(-1, width, 4), dpi, Timing(durations, plays)
