"""How large a picture may be. The host program sets that through Pillow's own limit."""

from PIL import Image

from quantize.errors import TooLargeError

# Finished pages take an eighth of the memory of one that is being read.
PAGES_FACTOR = 8
# From 13.1 on, Pillow has the AVIF decoder stop here, and reports that as a failure to decode.
AVIF_FACTOR = 1 / 4


def too_large(what: str, factor: float = 1) -> TooLargeError:
    limit = factor * 2 * (Image.MAX_IMAGE_PIXELS or 0)
    return TooLargeError(f"{what} more than the limit of {limit / 1e6:g} megapixels")


def check_frames(count: int, pixels: int) -> None:
    """An animation is held whole, so its frames count together."""
    if Image.MAX_IMAGE_PIXELS is not None and count * pixels > 2 * Image.MAX_IMAGE_PIXELS:
        raise too_large(f"its {count} frames together have")


def check_avif(pixels: int) -> None:
    if Image.MAX_IMAGE_PIXELS is not None and pixels > AVIF_FACTOR * 2 * Image.MAX_IMAGE_PIXELS:
        raise too_large("as an AVIF it has", AVIF_FACTOR) from None


def check_pages(sizes: list[tuple[int, int]]) -> int:
    """The pixels of the largest page. Refuses pages at the size where Pillow would refuse one."""
    areas, limit = [width * height for width, height in sizes], Image.MAX_IMAGE_PIXELS
    if limit is not None and max(areas) > 2 * limit:
        raise too_large("it has")
    if limit is not None and sum(areas) > PAGES_FACTOR * 2 * limit:
        raise too_large("its pages have", PAGES_FACTOR)
    return max(areas)
