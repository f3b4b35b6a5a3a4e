"""Telling the colours that someone painted from the blends that a soft or antialiased brush leaves around them."""

import numpy as np

_FEWEST_BLENDS, _FEWEST_GREY_BLENDS = 8, 32  # any small class number lies between two others
_MOST_COLOURS, _MOST_PAINTS = 50_000, 40
_SOLID_SHARE, _SMALLEST_STROKE, _ROUNDING = 0.3, 12, 4.0


def visible_pixels(codes: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Those at least half as opaque as their value ever is: a stroke without its halo, in a layer of any opacity."""
    visible = alpha > 0
    distinct, places = np.unique(codes[visible], return_inverse=True)
    fullest = np.zeros(len(distinct), alpha.dtype)
    np.maximum.at(fullest, places, alpha[visible])
    visible[visible] = alpha[visible] > fullest[places] // 2
    return visible


def blends(rgb: np.ndarray, places: np.ndarray, alpha: np.ndarray | None) -> np.ndarray:
    """Which of the colours `rgb` are smoothed edges. `places` holds each pixel's row of `rgb`, or -1.

    A blend fills no area, and is faint or lies between two paints. A picture with few of them is taken as exact.
    """
    n, none = len(rgb), np.zeros(len(rgb), dtype=bool)
    fewest = _FEWEST_GREY_BLENDS if (rgb == rgb[:, :1]).all() else _FEWEST_BLENDS
    if not fewest < n <= _MOST_COLOURS:
        return none
    rgb, corner = rgb.astype(float), places[1:, 1:]
    filled = (corner >= 0) & (corner == places[:-1, 1:]) & (corner == places[1:, :-1]) & (corner == places[:-1, :-1])
    sizes = np.bincount(places[places >= 0], minlength=n)
    explained = none.copy()
    if alpha is not None:  # programs round the colours of faint pixels
        explained = np.bincount(places[alpha > alpha.max() * 0.9] + 1, minlength=n + 1)[1:] == 0
    is_paint = np.bincount(corner[filled], minlength=n) >= np.maximum(_SOLID_SHARE * sizes, _SMALLEST_STROKE)
    # A thin pen fills no area either. It is further from the canvas than its own blends are, and so comes first.
    order = np.lexsort((-np.linalg.norm(rgb - rgb[sizes.argmax()], axis=1), ~is_paint))
    paints = list[int]()
    for colour in order[sizes[order] >= _SMALLEST_STROKE]:
        if is_paint[colour] or not explained[colour]:
            paints.append(colour)
            if len(paints) > _MOST_PAINTS:
                return none
            for other in paints:
                explained |= _distances(rgb, rgb[colour], rgb[other]) <= _ROUNDING
    found = ~np.isin(np.arange(n), paints)
    # What is left unexplained should be no more than the specks at which three colours meet.
    is_smoothed = (found & explained).sum() >= fewest and sizes[found & ~explained].sum() < sizes[found].sum() / 4
    return found if is_smoothed and sizes[found].sum() < places.size / 2 else none


def _distances(points: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """From each point to the line segment."""
    step = end - start
    along = np.clip((points - start) @ step / max(step @ step, 1), 0, 1)
    return np.linalg.norm(points - start - along[:, None] * step, axis=1)
