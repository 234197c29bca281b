"""Labels as an SVG with one layer for each.

Outlines that only meet leave hairlines when they are drawn with anti-aliasing. So, like a
printer's trap, each layer reaches one pixel under the layers that are drawn after it.
"""

import numpy as np

from quantize.jit.lanes import Array

HEAD = (
    '<svg xmlns="http://www.w3.org/2000/svg" '
    'xmlns:inkscape="http://www.inkscape.org/namespaces/inkscape" '
    'width="{}" height="{}" viewBox="0 0 {} {}" fill-rule="evenodd">'
)
LAYER = (
    '<g id="label-{0}" inkscape:groupmode="layer" inkscape:label="{0} {1}">'
    '<path fill="{1}" d="{2}"/></g>'
)


def _path(contour: Array, corner: Array) -> str:
    """In half pixels, on which marching squares puts every point, and without needless ones."""
    points = np.rint(2 * (contour + corner) + 1).astype(int)[:, ::-1]
    steps = np.diff(points, axis=0)
    corners = points[:-1][np.append(True, (steps[1:] != steps[:-1]).any(1))]
    moves = " ".join(map(str, np.diff(corners, axis=0).ravel().tolist())).replace(" -", "-")
    return f"M{corners[0, 0]} {corners[0, 1]}l{moves}z"


def as_svg(labels: Array, colors: list[str], boxes: Array) -> str:
    """`boxes` are (top, left, bottom, right) for labels 1 and up."""
    from skimage.measure import find_contours
    from skimage.morphology import dilation

    # Shapes run on past the picture's edge, so that its corners are not cut.
    extended, (height, width) = np.pad(labels, 1, "edge"), labels.shape
    lines = [HEAD.format(width, height, 2 * width, 2 * height)]
    for label, (color, (top, left, bottom, right)) in enumerate(zip(colors, boxes, strict=True), 1):
        if bottom > top:
            window = extended[top : bottom + 2, left : right + 2]
            shape = dilation(window == label, np.ones((3, 3), bool)) & (window >= label)
            contours = find_contours(np.pad(shape, 1), 0.5, fully_connected="high")
            corner = np.array([top - 2, left - 2])
            lines.append(LAYER.format(label, color, "".join(_path(c, corner) for c in contours)))
    return "\n".join([*lines, "</svg>\n"])
