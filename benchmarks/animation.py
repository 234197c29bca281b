"""GIFs against ffmpeg's palettegen and paletteuse. A photo is panned to make a 200-frame clip."""

import tempfile
from functools import partial
from pathlib import Path

import click
import numpy as np
from measure import machine, milliseconds, program, run, side_by_side, squared_error, table
from PIL import Image, ImageSequence

FRAMES, WIDTH, HEIGHT = 200, 480, 270


def frames_of(path):
    return [np.asarray(frame.convert("RGBA")) for frame in ImageSequence.Iterator(Image.open(path))]


def make_clip(photo, path):
    """It pans for half of the time, and all along a part of the photo moves over it."""
    picture, frames = Image.open(photo).convert("RGB").resize((WIDTH + FRAMES, HEIGHT + FRAMES)), []
    for number in range(FRAMES):
        shift = min(number, FRAMES // 2)
        frames.append(picture.crop((shift, shift, shift + WIDTH, shift + HEIGHT)))
        frames[-1].paste(picture.resize((90, 60)), (2 * number, number))
    frames[0].save(path, save_all=True, append_images=frames[1:], duration=40)


def ffmpeg(source, k, output, dither):
    graph = f"split[a][b];[a]palettegen=max_colors={k}[p];[b][p]paletteuse=dither={dither}"
    run(
        "ffmpeg",
        "-v",
        "error",
        "-y",
        "-i",
        source,
        "-filter_complex",
        graph,
        "-fps_mode",
        "passthrough",
        output,
    )


def compare(source, k, scratch):
    outputs = [scratch / f"{name}.gif" for name in ("ours", "plain", "default")]
    times = side_by_side(
        partial(run, program("quantize"), source, "-k", k, "-o", outputs[0], "--force", "-q"),
        partial(ffmpeg, source, k, outputs[1], "none"),
        partial(ffmpeg, source, k, outputs[2], "sierra2_4a"),
    )
    originals = frames_of(source)
    for seconds, output in zip(times, outputs, strict=True):
        pairs = zip(originals, frames_of(output), strict=True)
        error = np.mean([squared_error(*pair) for pair in pairs])
        yield f"{error:.1f}, {output.stat().st_size / 1000:,.0f} kB, {milliseconds(seconds)}"


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(True, False, path_type=Path))
@click.argument("photo", type=click.Path(True, dir_okay=False))
def main(folder, photo):
    with tempfile.TemporaryDirectory() as name:
        make_clip(photo, clip := Path(name, "clip.png"))
        ffmpeg(clip, 256, clip.with_suffix(".gif"), "none")
        # ffmpeg cannot read animated WebP.
        sources = [path for path in sorted(folder.iterdir()) if path.suffix != ".webp"]
        rows = [
            [source.name, k, *compare(source, k, Path(name))]
            for source in [*sources, clip, clip.with_suffix(".gif")]
            for k in (32, 256)
        ]
    print(f"MSE, size and time on {machine('pillow')}\n")
    print(table(["Source", "k", "quantize", "ffmpeg, no dither", "ffmpeg, default"], rows))


if __name__ == "__main__":
    main()
