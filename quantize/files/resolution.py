"""A picture's resolution in dots per inch: the one piece of metadata that carries over."""

from PIL import Image

Dpi = tuple[float, float]

X_RESOLUTION, Y_RESOLUTION, RESOLUTION_UNIT = 282, 283, 296
INCH, CENTIMETER = 2, 3
UNITS_PER_INCH = {INCH: 1, CENTIMETER: 2.54}
MAX_DPI = 1e6


def stated_dpi(image: Image.Image, swapped: bool) -> Dpi | None:
    """What the file says, for the upright picture. Nonsense counts as nothing."""
    dpi = image.info.get("dpi")
    is_jpeg = image.format in ("JPEG", "MPO")
    # Pillow makes a figure up for a TIFF or JPEG that has none.
    guessed = image.format == "TIFF" or (is_jpeg and not image.info.get("jfif_unit"))
    try:
        if guessed or not dpi:
            exif = image.getexif()
            scale = UNITS_PER_INCH[exif.get(RESOLUTION_UNIT, INCH)]
            dpi = float(exif[X_RESOLUTION]) * scale, float(exif[Y_RESOLUTION]) * scale
        across, down = map(float, dpi[::-1] if swapped else dpi)
    except (KeyError, TypeError, ValueError, ZeroDivisionError):
        return None
    return (across, down) if 1 <= across < MAX_DPI and 1 <= down < MAX_DPI else None


def as_exif(dpi: Dpi) -> Image.Exif:
    exif = Image.Exif()
    exif.update({X_RESOLUTION: dpi[0], Y_RESOLUTION: dpi[1], RESOLUTION_UNIT: INCH})
    return exif
