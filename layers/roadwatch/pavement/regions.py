"""Connected regions of a mask. The inference function has neither scipy nor OpenCV."""

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]


def label_regions(mask: Mask) -> NDArray[np.intp]:
    """0 outside the mask, and one number from 1 up for each set of pixels joined by their sides."""
    starts = mask.copy()
    starts[:, 1:] &= ~mask[:, :-1]
    runs = np.cumsum(starts).reshape(mask.shape) * mask  # each unbroken piece of a row
    joins = mask[1:] & mask[:-1] & (starts[1:] | starts[:-1])
    upper, lower = runs[:-1][joins], runs[1:][joins]
    root = np.arange(runs.max(initial=0) + 1)
    while (root[upper] != root[lower]).any():
        first, second = root[upper], root[lower]
        np.minimum.at(root, np.maximum(first, second), np.minimum(first, second))
        while (root[root] != root).any():
            root = root[root]
    numbers: NDArray[np.intp] = np.unique(root, return_inverse=True)[1]
    return numbers[runs]


def between_ends(mask: Mask) -> Mask:
    """Each row filled from its first pixel to its last."""
    filled: Mask = np.maximum.accumulate(mask, 1) & np.maximum.accumulate(mask[:, ::-1], 1)[:, ::-1]
    return filled


def grown(mask: Mask, pixels: int = 1) -> Mask:
    for _ in range(pixels):
        wider = mask.copy()
        wider[1:] |= mask[:-1]
        wider[:-1] |= mask[1:]
        wider[:, 1:] |= mask[:, :-1]
        wider[:, :-1] |= mask[:, 1:]
        mask = wider
    return mask
