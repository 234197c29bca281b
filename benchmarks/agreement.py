"""How well labels agree with a ground truth, by the usual measures of BSDS500."""

import numpy as np
from scipy.io import loadmat


def truths(picture):
    """The segmentations in the .mat file beside a picture."""
    found = loadmat(picture.with_suffix(".mat"))["groundTruth"][0]
    return [truth["Segmentation"][0, 0] for truth in found]


def overlaps(labels, truth):
    across = int(truth.max()) + 1
    pairs = labels.ravel().astype(np.int64) * across + truth.ravel()
    return np.bincount(pairs, minlength=(int(labels.max()) + 1) * across).reshape(-1, across)


def achievable_accuracy(table):
    return table.max(1).sum() / table.sum()


def region_scores(table):
    """Covering of the truth, the Rand index, and the variation of information in bits."""
    joint = table / table.sum()
    ours, theirs = joint.sum(1), joint.sum(0)
    unions = np.maximum(ours[:, None] + theirs - joint, 1e-12)

    def entropy(shares):
        return -(shares[shares > 0] * np.log2(shares[shares > 0])).sum()

    return (
        (joint / unions).max(0) @ theirs,
        1 - ours @ ours - theirs @ theirs + 2 * np.square(joint).sum(),
        2 * entropy(joint) - entropy(ours) - entropy(theirs),
    )
