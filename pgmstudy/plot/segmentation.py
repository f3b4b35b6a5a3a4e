"""Figures for image segmentation."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib import patheffects, pyplot
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter
from PIL import Image
from scipy import ndimage

from pgmstudy.errors import DataError
from pgmstudy.models.segmentation.pixels import ClassNames, as_image, as_list, as_mask, names_of
from pgmstudy.models.segmentation.previews import class_colours
from pgmstudy.plot.fonts import LayoutWithFonts, complete_fonts
from pgmstudy.plot.style import INK, YELLOW, axes, literal, series_style

if TYPE_CHECKING:
    from pgmstudy.models.segmentation.field import ImageField

_PANEL_INCHES = 1.75
_SMALLEST_NAMED_SHARE = 0.02


def plot_segmentations(
    images: Sequence[np.ndarray],
    panels: Mapping[str, Sequence[np.ndarray]],
    *,
    fields: Sequence[ImageField] | None = None,
    class_names: ClassNames | None = None,
) -> Figure:
    """A row for each image: the image, the superpixels of its field, and a column for each entry of `panels`.

    Large regions carry their class's name, so that nothing rests on telling colours apart.

    Args:
        images: RGB, RGBA or grey arrays.
        panels: For each column's title, an array for each image: a mask of whole numbers, in which -1 is left white,
            or an uncertainty map of floats from 0 to 1.
        fields: Each image's field, to show its superpixels. None leaves that column out.
        class_names: A list that names the classes 0, 1, 2, ..., or a mapping from number to name.

    Returns:
        A new figure, with a legend of the classes.

    Examples:
        >>> from pgmstudy.datasets import generate_scenes
        >>> scenes = generate_scenes(2)
        >>> figure = plot_segmentations(scenes.images, {"Truth": scenes.masks}, class_names=scenes.class_names)
        >>> len(figure.axes)
        4
    """
    images = [as_image(image, f"images[{row}]") for row, image in enumerate(as_list(images, "images"))]
    if not images:
        raise DataError("There is no image to plot.")
    columns = {title: as_list(items, repr(title), len(images), dimensions=2) for title, items in panels.items()}
    masks = [as_mask(item, repr(title)) for title, items in columns.items() for item in items if not _is_map(item)]
    classes = np.setdiff1d(np.concatenate([[-1], *map(np.unique, masks)]), [-1])
    names = dict(zip(classes.tolist(), map(literal, names_of(classes, class_names)), strict=True))
    titles = ["Image", *(["Superpixels"] if fields is not None else []), *columns]
    heights = [_PANEL_INCHES * image.shape[0] / image.shape[1] for image in images]
    legend_columns = max(1, int(len(titles) * _PANEL_INCHES / (0.55 + 0.07 * max([10, *map(len, names.values())]))))
    size = (_PANEL_INCHES * len(titles), sum(heights) + 0.6 + 0.2 * (len(classes) // legend_columns))
    figure, grid = pyplot.subplots(
        len(images), len(titles), figsize=size, squeeze=False, height_ratios=heights, layout=LayoutWithFonts()
    )
    for row, image in enumerate(images):
        grid[row, 0].imshow(image)
        if fields is not None:
            _draw_superpixels(grid[row, 1], image, fields[row].superpixels)
        for ax, items in zip(grid[row, len(titles) - len(columns) :], columns.values(), strict=True):
            if not _is_map(items[row]):
                _draw_mask(ax, np.asarray(items[row], dtype=int), classes, names)
                continue
            shades = ax.imshow(items[row], cmap="Greys", vmin=0, vmax=1, interpolation="nearest")
            if row == len(images) - 1:
                figure.colorbar(shades, ax.inset_axes((0.1, -0.12, 0.8, 0.05)), orientation="horizontal")
    for ax in grid.flat:
        ax.set(xticks=[], yticks=[])
    for ax, title in zip(grid[0], titles, strict=True):
        ax.set_title(literal(title, 24), fontsize=10)
    colours = class_colours(len(classes)) / 255
    handles = [Patch(facecolor=colour, label=name) for colour, name in zip(colours, names.values(), strict=True)]
    if any((mask < 0).any() for mask in masks):
        handles.append(Patch(facecolor="white", edgecolor=INK, label="unlabelled"))
    if handles:
        figure.legend(handles=handles, loc="outside lower center", ncols=legend_columns, frameon=False, fontsize=8)
    return figure


def plot_class_table(table: pd.DataFrame, ax: Axes | None = None, *, label: str = "Cost of being neighbours") -> Axes:
    """Draw a classes x classes table as a heat map.

    Args:
        table: A segmenter's `pair_table_`, or the `confusion` of its scores.
        ax: The axes to draw on. None makes a new figure.
        label: What the numbers are, written beside the colour bar.

    Returns:
        The axes.
    """
    side = min(3.2 + 0.2 * len(table), 16)
    ax = axes(ax, (side + 1, side))
    shades = ax.imshow(table.to_numpy(float), cmap="viridis", vmin=min(0, table.min(axis=None)))
    size = min(9, 700 / len(table))
    columns = [literal(name, 24) for name in table.columns]
    ax.set_xticks(range(table.shape[1]), columns, rotation=50, ha="right", rotation_mode="anchor", fontsize=size)
    ax.set_yticks(range(len(table)), [literal(name, 24) for name in table.index], fontsize=size)
    if table.columns.name:
        ax.set(xlabel=literal(table.columns.name).capitalize(), ylabel=literal(table.index.name or "").capitalize())
    ax.spines[:].set_visible(False)
    ax.figure.colorbar(shades, ax=ax, label=literal(label, 80), shrink=0.8)
    return ax


def plot_penalty_search(search: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw the share of wrong pixels against the penalty, with a line for each contrast and a ring on the best.

    Args:
        search: A segmenter's `edge_search_`.
        ax: The axes to draw on. None makes a new figure.

    Returns:
        The axes.
    """
    ax = axes(ax)
    for position, (contrast, rows) in enumerate(search.groupby("contrast")):
        label = f"{contrast:.0%} weaker across strong contrast" if contrast else "the same across any contrast"
        ax.plot(rows["penalty"], rows["hamming_loss"], label=label, **series_style(position))  # type: ignore[arg-type]
    best = search.loc[search["hamming_loss"].idxmin()]
    ax.scatter(best["penalty"], best["hamming_loss"], 160, facecolor="none", edgecolor=INK, label="chosen", zorder=3)
    penalties = np.unique(search["penalty"])
    ax.set_xscale("symlog", linthresh=np.min(penalties[penalties > 0], initial=1), linscale=0.3)
    ax.set_xticks(penalties, [f"{penalty:g}" for penalty in penalties])
    ax.minorticks_off()
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.set(xlabel="Penalty λ (0 is node potentials alone)", ylabel="Wrong pixels, out of fold")
    ax.set_xlim(-0.08 * np.min(penalties[penalties > 0], initial=1) - 0.02, 1.2 * max(penalties[-1], 1))
    ax.legend(frameon=False)
    return ax


def draw_name(name: str) -> Image.Image:
    """A class's name for the legend of a preview, in fonts that have its characters."""
    canvas = FigureCanvasAgg(Figure((8, 0.22), dpi=100))
    text = canvas.figure.text(0, 0.28, literal(name), fontsize=10)
    complete_fonts(canvas.figure)
    canvas.draw()
    return Image.fromarray(np.array(canvas.buffer_rgba())[:, : 2 + int(text.get_window_extent().x1), :3])


def _is_map(panel: np.ndarray) -> bool:
    return np.asarray(panel).dtype.kind == "f"


def _draw_superpixels(ax: Axes, image: np.ndarray, labels: np.ndarray) -> None:
    ax.imshow(image)
    # Lines, unlike painted pixels, are equally thin at any image size.
    rows, columns = np.nonzero(labels[:, 1:] != labels[:, :-1])
    ax.vlines(columns + 0.5, rows - 0.5, rows + 0.5, YELLOW, linewidth=0.3, rasterized=True, snap=False)
    rows, columns = np.nonzero(labels[1:] != labels[:-1])
    ax.hlines(rows + 0.5, columns - 0.5, columns + 0.5, YELLOW, linewidth=0.3, rasterized=True, snap=False)


def _draw_mask(ax: Axes, mask: np.ndarray, classes: np.ndarray, names: dict[int, str]) -> None:
    colours = np.vstack([class_colours(len(classes)), [255, 255, 255]]).astype(np.uint8)
    ax.imshow(colours[np.where(mask < 0, -1, np.searchsorted(classes, mask))], interpolation="nearest")
    step = 1 + max(mask.shape) // 200
    small, taken = mask[::step, ::step], list[tuple[float, float, float]]()
    height, width = small.shape
    present, areas = np.unique(small[small >= 0], return_counts=True)
    for number in present[np.argsort(areas)][np.sort(areas) >= _SMALLEST_NAMED_SHARE * small.size]:
        # The name goes where the region is deepest, clear of the frame and of the names already there.
        depth = ndimage.distance_transform_edt(np.pad(small == number, 1), sampling=(2, 1))[1:-1, 1:-1]
        half_width, half_height = width * 0.036 * len(names[number]) / _PANEL_INCHES, width * 0.06 / _PANEL_INCHES
        down, across = np.indices(small.shape)
        clear = (abs(across - width / 2) < width / 2 - half_width) & (abs(down - height / 2) < height / 2 - half_height)
        for y, x, half in taken:
            clear &= (abs(down - y) > 2 * half_height) | (abs(across - x) > half + half_width)
        if (depth * clear).any():
            y, x = divmod(int((depth * clear).argmax()), width)
            taken.append((y, x, half_width))
            halo = [patheffects.withStroke(linewidth=1.8, foreground="white")]
            ax.text(x * step, y * step, names[number], ha="center", va="center", fontsize=7, path_effects=halo)
