"""Tables held as one array for each column, and sums over groups of their rows."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
# A place or a direction on a cell's plane is east + north * 1j, in metres.
Points = NDArray[np.complex128]


@dataclass
class Columns:
    """Every field is an array with one entry for each row."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def take(self, rows: Ints | Flags) -> Self:
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        return type(self)(**{name: column[rows] for name, column in vars(self).items()})

    def followed_by(self, other: Self) -> Self:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return type(self)(*(np.concatenate(pair) for pair in pairs))


def changes(*columns: NDArray[Any]) -> Flags:
    """True for the first row, and each that differs from the one before in any column."""
    found = np.zeros(len(columns[0]), bool)
    found[:1] = True
    for column in columns:
        found[1:] |= column[1:] != column[:-1]
    return found


def since_previous(values: NDArray[Any]) -> NDArray[Any]:
    """Each row less the one before; 0 for the first."""
    steps = np.zeros_like(values)
    steps[1:] = values[1:] - values[:-1]
    return steps


def numbered(starts: Flags) -> Ints:
    """The group of each row, where `starts` marks the first row of each group."""
    return starts.cumsum() - 1


def place_in_group(starts: Flags) -> Ints:
    return np.arange(len(starts)) - np.flatnonzero(starts)[numbered(starts)]


def total(group: Ints, values: NDArray[Any], size: int) -> NDArray[Any]:
    """The sum of the values in each group. They may be complex, or rows of a matrix."""
    if values.ndim == 2:
        width = values.shape[1]
        flat = (group[:, None] * width + np.arange(width)).ravel()
        return total(flat, values.ravel(), size * width).reshape(size, width)
    if values.dtype.kind == "c":
        return total(group, values.real, size) + 1j * total(group, values.imag, size)
    return np.bincount(group, values, size).astype(float, copy=False)


def mean(group: Ints, values: NDArray[Any], weights: NDArray[Any], size: int) -> NDArray[Any]:
    """The weighted mean in each group; 0 where it has no weight."""
    scale = 1 / np.maximum(total(group, weights, size), 1e-300)
    return np.asarray(total(group, values * weights, size) * scale)


def order_by(*keys: Ints | Flags) -> Ints:
    """The stable order by whole numbers, the first key foremost.

    Packed with the row's number into one integer, they sort several times faster than by `lexsort`.
    """
    size = len(keys[0])
    if not size:
        return np.arange(0)
    row_bits = size.bit_length()
    order, packed, used = np.arange(size), np.arange(size), row_bits
    for key in reversed(keys):
        key = key.astype(np.int64) - key.min()
        width = int(key.max()).bit_length()
        if row_bits + width > 63:
            return np.lexsort(keys[::-1])
        if used + width > 63:
            order = order[np.sort(packed) & (1 << row_bits) - 1]
            packed, used = np.arange(size), row_bits
        packed |= key[order] << used
        used += width
    return order[np.sort(packed) & (1 << row_bits) - 1]


def best_of_each(group: Ints, score: NDArray[Any]) -> Ints:
    """The row with the highest score in each group that has any, in the order of the groups."""
    best = np.full(group.max(initial=0) + 1, -np.inf)
    np.maximum.at(best, group, score.astype(float, copy=False))
    rows = np.flatnonzero(score == best[group])
    rows = rows[order_by(group[rows])]
    return rows[changes(group[rows])]


def quantile(group: Ints, values: Floats, share: float, size: int) -> Floats:
    """The value that far up each group, rounding down and passing over NaN; NaN for none."""
    known = ~np.isnan(values)
    group, values = group[known], values[known]
    found = np.full(size, np.nan)
    if len(values):
        counts = np.bincount(group, minlength=size)
        rank = counts.cumsum() - counts + (share * (counts - 1)).astype(int)
        found[counts > 0] = values[np.lexsort((values, group))][rank[counts > 0]]
    return found


def unit(vectors: Points) -> Points:
    """Each vector at length 1; 0 stays 0."""
    return vectors * (1 / np.maximum(np.abs(vectors), 1e-9))


def time_key(group: Ints, time_ms: Ints) -> Ints:
    """One integer that sorts by group, then time: good for two million groups, until 2109."""
    return group << 42 | time_ms
