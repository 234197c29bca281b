"""How large a picture may be. The host program sets that through Pillow's own limit."""

from PIL import Image

from quantize.errors import TooLargeError

# Finished pages take an eighth of the memory of one that is being read.
PAGES_FACTOR = 8


def too_large(what: str, factor: int = 1) -> TooLargeError:
    limit = factor * 2 * (Image.MAX_IMAGE_PIXELS or 0)
    return TooLargeError(f"{what} more than the limit of {limit / 1e6:g} megapixels")


def check_pages(sizes: list[tuple[int, int]]) -> None:
    """Refuse pages by their headers' sizes, at the point where Pillow would refuse one."""
    if Image.MAX_IMAGE_PIXELS is None:
        return
    areas = [width * height for width, height in sizes]
    if max(areas) > 2 * Image.MAX_IMAGE_PIXELS:
        raise too_large("it has")
    if sum(areas) > PAGES_FACTOR * 2 * Image.MAX_IMAGE_PIXELS:
        raise too_large("its pages have", PAGES_FACTOR)
