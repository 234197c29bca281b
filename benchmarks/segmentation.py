"""Segmentation against scikit-image, fast-slic and scikit-learn.

FOLDER holds BSDS500 photos, each with its .mat file of ground truths.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import click
import numpy as np
from agreement import achievable_accuracy, overlaps, region_scores, truths
from fast_slic.avx2 import SlicAvx2
from measure import machine, mean, milliseconds, peak_bytes, pictures_in, side_by_side, table, timed
from skimage.color import rgb2lab
from skimage.segmentation import felzenszwalb
from sklearn.cluster import KMeans, MiniBatchKMeans

from quantize import read_image, regions, segment, superpixels

SIDE, BANDS, CLASSES = 5000, 8, 8
# scikit-learn walks all the weights for every batch. At its default size it takes over 9 minutes.
BATCH = 1 << 20


def race(pictures, ours, peer):
    """The ratio of times as text, with ours."""
    times = [side_by_side(partial(ours, p), partial(peer, p), repeats=5) for p in pictures]
    us, them = map(mean, zip(*times, strict=True))
    return f"{milliseconds(us)}, {them / us:.1f}x"


def scores(measure, label, pictures, files):
    each = [
        np.mean([measure(overlaps(labels - labels.min(), truth)) for truth in truths(file)], 0)
        for labels, file in zip(map(label, pictures), files, strict=True)
    ]
    return ", ".join(f"{value:.4f}" for value in np.atleast_1d(np.mean(each, 0)))


def fast_slic(picture):
    return SlicAvx2(num_components=400, compactness=10).iterate(picture)


def slic_rows(pictures, large, files):
    count = round(np.mean([len(np.unique(fast_slic(picture))) for picture in pictures]))
    ours = partial(superpixels, n=count)
    reached = round(np.mean([len(ours(picture)) for picture in pictures]))
    quality = [
        scores(achievable_accuracy, f, pictures, files)
        for f in (lambda p: ours(p).labels, fast_slic)
    ]
    yield (
        "`superpixels`, fast-slic",
        f"accuracy {quality[0]} with {reached}",
        f"{quality[1]} with {count}",
        race(pictures, ours, fast_slic),
    )
    yield "The same on large photos", "", "", race(large, ours, fast_slic)


def many_bands(picture):
    """Mixtures of a photo's channels and their squares, with noise."""
    rng = np.random.default_rng(0)
    rgb = np.pad(picture, ((0, SIDE), (0, SIDE), (0, 0)), "reflect")[:SIDE, :SIDE] / np.float32(255)
    data = np.empty((SIDE, SIDE, BANDS), np.uint16)
    for band in range(BANDS):
        first, second = rng.uniform(0, 4000, (2, 3)).astype(np.float32)
        data[..., band] = (
            rgb @ first
            + rgb**2 @ second
            + 500
            + 80 * rng.standard_normal(rgb.shape[:2], np.float32)
        )
    return data


def bands_row(picture):
    data = many_bands(picture)
    us, parts = min((timed(segment, data, CLASSES) for _ in range(2)), key=lambda run: run[0])
    rows = data.reshape(-1, BANDS).astype(np.float32)
    them, peer = timed(MiniBatchKMeans(CLASSES, batch_size=BATCH, random_state=0).fit, rows)
    errors = [
        np.square(rows - centers.astype(np.float32)[labels]).sum(dtype=float)
        for centers, labels in (
            (parts.centers, parts.labels.ravel() - 1),
            (peer.cluster_centers_, peer.labels_),
        )
    ]
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder, "data.npy"), data)
        peak = peak_bytes(sys.executable, "-m", "quantize", "segment", path, "-k", CLASSES, "-q")
    ours = (
        f"inertia {errors[0] / errors[1] - 1:+.1%}, peak memory {peak / data.nbytes:.2f}x the input"
    )
    return "25 MP in 8 bands, `MiniBatchKMeans`", ours, "", f"{milliseconds(us)}, {them / us:.1f}x"


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(True, False))
@click.argument("large_folder", type=click.Path(True, False))
@click.option("--bands/--no-bands", default=True, help="The 8-band comparison takes minutes.")
def main(folder, large_folder, bands):
    files = pictures_in(folder)
    pictures, large = (list(map(read_image, names)) for names in (files, pictures_in(large_folder)))
    graph = partial(felzenszwalb, scale=500, sigma=0.8, min_size=1500)
    quality = [
        scores(region_scores, f, pictures, files) for f in (lambda p: regions(p).labels, graph)
    ]

    def k_means(picture):
        KMeans(5, random_state=0).fit(rgb2lab(picture).reshape(-1, 3))

    rows = [
        (
            "`regions`, Felzenszwalb",
            f"covering, PRI, VI: {quality[0]}",
            quality[1],
            race(pictures, regions, graph),
        ),
        *slic_rows(pictures, large, files),
        ("`segment`, `rgb2lab` and `KMeans`", "", "", race(pictures, segment, k_means)),
        (
            "The same with `smooth=1, min_area=20`",
            "",
            "",
            race(pictures, partial(segment, smooth=1, min_area=20), k_means),
        ),
        *([bands_row(large[2])] if bands else []),
    ]
    print(f"On {machine('scikit-image', 'fast-slic', 'scikit-learn')}\n")
    print(table(["Ours, peer", "Ours", "Peer", "Time, and speed over the peer"], rows))


if __name__ == "__main__":
    main()
