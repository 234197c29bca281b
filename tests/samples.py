"""Pictures, strategies and plain reference computations that several test files use."""

import os
import subprocess
import sys
import zlib
from functools import cache
from io import BytesIO
from pathlib import Path

import numpy as np
from hypothesis import strategies as st
from PIL import Image

ROOT = Path(__file__).parents[1]
PHOTO = ROOT / "images" / "coffee.jpg"
KINDS = ("noise", "few", "close", "ramp", "blocks", "rare", "photo")


@cache
def photo():
    return np.asarray(Image.open(PHOTO))


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def make_picture(kind, height, width, channels, seed):
    rng = np.random.default_rng(seed)
    shape = height, width, channels
    colors = rng.integers(0, 256, (rng.integers(1, 300), channels))
    if kind == "noise":
        picture = rng.integers(0, 256, shape)
    elif kind == "few":
        picture = colors[rng.integers(0, len(colors), shape[:2])]
    elif kind == "close":
        picture = rng.choice([0, 120, 251]) + rng.integers(0, 5, shape)
    elif kind == "ramp":
        picture = np.linspace(colors[0], colors[-1], height * width).reshape(shape)
    elif kind == "blocks":
        picture = colors[
            (np.arange(height)[:, None] // 9 * 7 + np.arange(width) // 11) % len(colors)
        ]
    elif kind == "rare":
        picture = np.tile(colors[0], (height, width, 1))
        picture[rng.integers(0, height, len(colors)), rng.integers(0, width, len(colors))] = colors
    else:
        picture = np.resize(photo(), (height, photo().shape[1], 3))[
            :, :width, [0, 1, 2, 0][:channels]
        ]
    picture = picture.astype(np.uint8)
    if channels == 4:
        odds = rng.dirichlet([0.2, 0.2, 0.2])
        choice = rng.choice(3, shape[:2], p=odds)
        picture[..., 3] = np.choose(choice, [0, 255, picture[..., 3]])
    return picture


def pictures(channels=(1, 3, 4)):
    sides = st.integers(1, 40) | st.sampled_from([150, 330])
    seeds = st.integers(0, 2**16)
    return st.builds(
        make_picture, st.sampled_from(KINDS), sides, sides, st.sampled_from(channels), seeds
    )


palette_sizes = st.integers(2, 20) | st.sampled_from([31, 32, 33, 128, 255, 256, 257, 600])
spaces = st.sampled_from(["oklab", "lab", "rgb"])


def as_rgba(picture):
    """Any picture or palette with four channels, and zeros wherever it is invisible."""
    picture = np.asarray(picture)
    rgba = np.full((*picture.shape[:-1], 4), 255, np.uint8)
    rgba[..., : max(3, picture.shape[-1])] = picture
    rgba[rgba[..., 3] == 0] = 0
    return rgba


def distinct(picture):
    return len(np.unique(as_rgba(picture).view(np.uint32)))


def composites(picture):
    """Over black and over white."""
    rgba = as_rgba(picture).astype(float)
    alpha = rgba[..., 3:] / 255
    return np.stack([rgba[..., :3] * alpha + back * (1 - alpha) for back in (0, 255)])


def mse(first, second):
    return np.square(composites(first) - composites(second)).sum(-1).mean()


def squared_distances(rows, centers):
    return np.square(rows[:, None].astype(float) - centers).sum(2)


def encoded(image, format="PNG", **settings):
    image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    image.save(buffer := BytesIO(), format, **settings)
    return buffer.getvalue()


def python(*arguments, cwd=None, env=None, start=subprocess.run, **settings):
    """Run this interpreter on the checkout, with its output captured."""
    environment = os.environ | {"PYTHONPATH": str(ROOT)} | (env or {})
    settings = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | settings
    return start([sys.executable, *map(str, arguments)], cwd=cwd, env=environment, **settings)


def command(*arguments, **settings):
    return python("-m", "quantize", *arguments, **settings)


def put(*names, side=60):
    """Write a different piece of the photo under each name."""
    for name in names:
        offset = zlib.crc32(name.encode())
        piece = np.roll(photo(), (offset % 400, offset % 599), (0, 1))[:side, :side]
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(piece).save(name)


def tree(folder):
    """The bytes of every file under a folder, by relative name."""
    files = {path.relative_to(folder).as_posix(): path for path in Path(folder).rglob("*")}
    return {name: files[name].read_bytes() for name in sorted(files) if files[name].is_file()}
