"""Settings of the whole process, which the command may change and the library may not."""

import sys
import warnings

from quantize.cli.output import say


def prepare(max_megapixels: float, quiet: bool) -> None:
    from PIL import Image

    from quantize.jit import dispatch

    # Pillow warns at its limit and refuses at twice that. Its other warnings are about metadata.
    Image.MAX_IMAGE_PIXELS = round(max_megapixels * 1e6 / 2)
    warnings.simplefilter("ignore")

    def announce() -> None:
        dispatch.compile_listeners.clear()
        say("Compiling for this CPU. This takes a few seconds, once.")

    if sys.stderr.isatty() and not quiet:
        dispatch.compile_listeners.append(announce)
