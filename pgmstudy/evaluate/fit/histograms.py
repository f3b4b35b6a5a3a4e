"""A variable's real and simulated cells in the same few classes, to be counted and drawn."""

from collections.abc import Callable
from itertools import pairwise, product

import numpy as np
import pandas as pd

from pgmstudy.evaluate.fit.samples import Samples
from pgmstudy.tables.bins import learn_bins, upper_edges

SHARE_COLUMNS = ["first", "second", "first_value", "second_value", "real", "simulated"]


def classes(samples: Samples, most: int) -> tuple[np.ndarray, list[str]]:
    """2 x rows of codes, with -1 for a gap, and each code's label. Only a heap adds classes beyond the `most`."""
    known = ~np.isnan(samples.values)
    pooled = samples.values[known]
    distinct, inverse, counts = np.unique(pooled, return_inverse=True, return_counts=True)
    if samples.states and len(distinct) <= most:
        class_of = np.arange(len(distinct))
        labels = list(map(samples.shown, distinct))
    elif samples.is_ordered:
        class_of, labels = _ranges(samples, distinct, _cuts(pooled, most, not samples.states))
    else:
        commonest = np.argsort(-counts, kind="stable")
        class_of = np.minimum(np.argsort(commonest), most - 1)
        labels = [*map(samples.shown, distinct[commonest[: most - 1]]), f"{len(distinct) - most + 1} others"]
    codes = np.full(known.shape, -1)
    codes[known] = class_of[inverse]
    return codes, labels


def matched_classes(samples: Samples, codes: np.ndarray) -> np.ndarray:
    """With the simulated numbers cut at the real classes' quantiles, which undoes any shift, stretch or skew."""
    known = codes[0] >= 0
    if samples.states or not known.any():
        return codes
    shares = np.bincount(codes[0, known]).cumsum()[:-1] / known.sum()
    cuts = np.quantile(samples.values[1, known], shares, method="inverted_cdf")
    return np.array([codes[0], np.where(known, np.searchsorted(cuts, samples.values[1]), -1)])


def shares(variables: list[Samples], most: int) -> pd.DataFrame:
    """The real and the simulated share of each class of one variable, or of each cell of two."""
    codes, labels = zip(*(classes(each, most) for each in variables), strict=True)
    names = [each.name for each in variables]
    known = (np.array(codes) >= 0).all(axis=(0, 1))
    shape = tuple(map(len, labels))
    cells = np.ravel_multi_index([own[:, known] for own in codes], shape)
    real, simulated = (np.bincount(own, minlength=np.prod(shape)) / max(known.sum(), 1) for own in cells)
    if len(variables) == 1:
        names.append("")
        labels = (*labels, [""])
    rows = [(*names, *cell, *own) for cell, *own in zip(product(*labels), real, simulated, strict=True)]
    return pd.DataFrame(rows, columns=SHARE_COLUMNS)


def _cuts(pooled: np.ndarray, n_classes: int, with_heaps: bool) -> np.ndarray:
    """A round number near each quantile, so that no label gives one row's number away."""
    cuts: list[float] = []
    places = (np.arange(1, n_classes)[:, None] + [-0.25, 0.25]) / n_classes
    for low, high in np.quantile(pooled, places, method="lower") if len(pooled) else ():
        if low < high:
            cuts.append(np.min(upper_edges(learn_bins([low, high], 2))))  # type: ignore[arg-type]
        else:
            cuts += [np.nextafter(low, -np.inf), low] if with_heaps else [low]
    return np.unique(cuts)


def _ranges(samples: Samples, distinct: np.ndarray, cuts: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """The class of each of the `distinct` values, and the labels. Empty ranges are dropped."""
    used, class_of = np.unique(np.searchsorted(cuts, distinct), return_inverse=True)
    if samples.states:
        members = (distinct[class_of == own][[0, -1]] for own in range(len(used)))
        return class_of, [" to ".join(dict.fromkeys(map(samples.shown, ends))) for ends in members]
    ends = list(pairwise([-np.inf, *cuts, np.inf]))
    are_whole = bool((distinct == distinct.round()).all())
    return class_of, [_label(ends[own], samples.shown, cuts, are_whole) for own in used]


def _label(ends: tuple[float, float], shown: Callable[[float], str], cuts: np.ndarray, are_whole: bool) -> str:
    """Of the numbers above one end, up to and including the other."""
    low, high = ends
    first, last = (np.floor(low) + 1, np.floor(high)) if are_whole else (low, high)
    if first == last or np.nextafter(low, np.inf) == high:
        return shown(last)
    if high == np.inf:
        return "any" if low == -np.inf else f"over {shown(first - are_whole)}"
    heap = np.nextafter(high, np.inf)
    start = "up" if low == -np.inf else shown(first)
    return f"{start} to under {shown(heap)}" if heap in cuts and not are_whole else f"{start} to {shown(last)}"
