"""A family in the standard notation, and a fitted trait's parameters."""

import textwrap
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, FancyArrowPatch, Patch, Rectangle, RegularPolygon

from pgmstudy.errors import DataError
from pgmstudy.limits import require_within
from pgmstudy.models.pedigree.families import AFFECTED, UNAFFECTED, Pedigree, one_family
from pgmstudy.models.pedigree.lineage import FEMALE, MALE
from pgmstudy.plot.pedigree_layout import Couple, Layout, lay_out
from pgmstudy.plot.style import BLUE, GREY, INK, SKY, VERMILION, axes, literal

MAX_DRAWN_PEOPLE = 500

# Lengths are in units of the distance between neighbours.
_RADIUS, _LINE_OF_TEXT, _BAR_GAP = 0.23, 0.2, 0.13
_INCHES, _POINTS = 0.62, 7.5
_LABEL_WIDTH, _LABEL_LINES = 10, 3
_SHADES = LinearSegmentedColormap.from_list("carrier", ["white", SKY, BLUE])


def plot_pedigree(
    pedigree: Pedigree,
    carriers: pd.Series | None = None,
    *,
    family: Hashable | None = None,
    conflicts: pd.DataFrame | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw one family in the standard notation.

    Squares are male, circles female, diamonds of unknown sex, and black is affected. A double line joins related
    parents, and an arrow marks the proband. Someone with a partner in another row is drawn twice, joined by a dashed
    curve. Identical twins hang from one point, with a bar between them. A typed genotype and a test result stand under
    the name.

    Args:
        pedigree: The people to draw.
        carriers: A probability for each person, such as `trait.carriers(pedigree)`, shown in blue and in percent from
            1% up. None shades nobody.
        family: The family's name. None will do if there is only one.
        conflicts: The table of `trait.conflicts(pedigree)`, whose people get a ring. None rings nobody.
        ax: The axes to draw on. None makes a figure of the right size.

    Returns:
        The axes.

    Examples:
        >>> from pgmstudy.models.pedigree import biallelic, regular_families
        >>> family = biallelic(0.3).simulate(regular_families(1))
        >>> plot_pedigree(family, biallelic(0.3).carriers(family)).figure.savefig("family.png")
    """
    pedigree = one_family(pedigree, family)
    require_within("A drawn family", len(pedigree), MAX_DRAWN_PEOPLE, "people", "Draw a branch of it.")
    layout, shade = lay_out(pedigree.lineage), _shades(pedigree, carriers)
    labels = _labels(pedigree) + [""] * (len(shade) - len(pedigree))
    lanes = _lanes(layout)
    y, depth = _heights(layout, labels, lanes)
    left, right, top, bottom = -0.75, layout.x.max() + 0.75, 0.75, y.min() - depth
    inbred = np.pad(pedigree.inbreeding().to_numpy() > 0, (0, len(shade) - len(pedigree)))
    marked = _in_conflict(pedigree, conflicts)
    key = _key(pedigree, related=bool(inbred.any()), repeated=len(layout.person) > len(shade), ringed=bool(marked))
    # The key and the colour bar stand inside the axes, where they cannot be cut off.
    top, bottom = top + 0.3 * bool(key), bottom - 1.1 * (carriers is not None)
    width = max((right - left) * _INCHES, 1.2 * len(key), 2.5)
    ax = axes(ax, (width + 0.2, (top - bottom) * _INCHES + 0.15))
    ax.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
    ax.set_axis_off()
    hung_at = layout.x.copy()
    for twins in pedigree.lineage.twins():
        hung_at[twins] = layout.x[twins].mean()
    for couple, lane in zip(layout.couples, lanes, strict=True):
        _draw_couple(ax, layout.x, y, couple, _drop(layout, couple), lane, inbred[couple.children[0]], hung_at)
    for twins in pedigree.lineage.twins():
        _draw_twins(ax, layout.x[twins], y[twins[0]])
    _draw_people(ax, pedigree, layout, y, shade, labels)
    for symbol in np.flatnonzero(np.isin(layout.person, marked)):
        ax.add_patch(
            Circle((layout.x[symbol], y[symbol]), 1.4 * _RADIUS, fill=False, color=VERMILION, lw=1.8, zorder=2.6)
        )
    _draw_key(ax, key, carriers)
    return ax


def plot_trait_estimates(
    estimates: pd.DataFrame, truth: Mapping[str, float] | pd.Series | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw a fitted trait's parameters with their intervals. Those that the data cannot pin down are hollow.

    Args:
        estimates: `FittedTrait.estimates`, from a fit with intervals.
        truth: The true values by the parameters' names, where a simulation knows them. None draws none.
        ax: The axes to draw on. None makes a figure of the right size.

    Returns:
        The axes.
    """
    if not isinstance(estimates, pd.DataFrame) or not {"estimate", "lower", "upper", "pinned"} <= set(estimates):
        raise DataError("Give the .estimates of a trait that was fitted with intervals.")
    ax = axes(ax, (7.0, 1.1 + 0.24 * len(estimates)))
    rows, pinned = np.arange(len(estimates)), estimates["pinned"].to_numpy(dtype=bool)
    for these, colour, face, label in (
        (pinned, BLUE, BLUE, "estimate"),
        (~pinned, VERMILION, "white", "not pinned down"),
    ):
        if these.any():
            part = estimates[these]
            ax.hlines(rows[these], part["lower"], part["upper"], color=colour, linewidth=1.5)
            ax.plot(part["estimate"], rows[these], "o", color=colour, markerfacecolor=face, markersize=4.5, label=label)
    if truth is not None:
        ax.plot(pd.Series(truth).reindex(estimates.index), rows, "|", color=INK, markersize=11, label="truth")
    ax.set_yticks(rows, [literal(name, 60) for name in estimates.index], fontsize=8.5)
    ax.set(xlim=(-0.02, 1.02), ylim=(len(rows) - 0.4, -0.6), xlabel="Probability, with profile-likelihood interval")
    ax.grid(axis="x", color="#e4e4e4")
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False, fontsize=8.5, borderpad=0)
    return ax


def _in_conflict(pedigree: Pedigree, conflicts: pd.DataFrame | None) -> list[int]:
    if conflicts is None:
        return []
    if not isinstance(conflicts, pd.DataFrame) or "people" not in conflicts:
        raise DataError("conflicts needs the table that trait.conflicts(pedigree) gives.")
    return np.flatnonzero(pedigree.table["id"].isin(conflicts["people"].get(pedigree.families[0], []))).tolist()


def _shades(pedigree: Pedigree, carriers: pd.Series | None) -> np.ndarray:
    shade = np.full(len(pedigree.lineage.sex), np.nan)
    if carriers is not None:
        if not isinstance(carriers, pd.Series) or not pedigree.people.isin(carriers.index).all():
            raise DataError("carriers needs a probability for each person, as trait.carriers(pedigree) gives.")
        shade[: len(pedigree)] = carriers.reindex(pedigree.people)
    return shade


def _labels(pedigree: Pedigree) -> list[str]:
    rows = pedigree.table.reindex(columns=["id", "genotype", "test"]).itertuples(index=False)
    return [
        "\n".join([_label(name), *(literal(fact, 13) for fact in facts if pd.notna(fact))]) for name, *facts in rows
    ]


def _label(name: object) -> str:
    words = str(name).split()
    # A slightly longer word is set smaller rather than broken.
    width = int(np.clip(max(map(len, words), default=0), _LABEL_WIDTH, _LABEL_WIDTH + 3))
    lines = textwrap.wrap(" ".join(words), width, max_lines=_LABEL_LINES, placeholder="…")
    return "\n".join(map(literal, lines))


def _drop(layout: Layout, couple: Couple) -> float:
    """Where the line to the children leaves a couple: midway, unless it would merge with that of another's child."""
    middle = (layout.x[couple.father] + layout.x[couple.mother]) / 2
    others = [
        other
        for other in layout.couples
        if other is not couple and layout.row[other.father] == layout.row[couple.father]
    ]
    if any(abs(layout.x[child] - middle) < 0.08 for other in others for child in other.children):
        return middle + np.copysign(0.16, layout.x[couple.children].mean() - middle)
    return middle


def _lanes(layout: Layout) -> list[int]:
    """A height for each bar over siblings, such that no two bars run into one another."""
    x, spans = layout.x, []
    for couple in layout.couples:
        drop, ends = _drop(layout, couple), x[couple.children]
        spans.append(
            (layout.row[couple.father], min(drop, ends.min()), max(drop, ends.max()), drop - ends.mean(), drop)
        )
    lanes: dict[int, int] = {}
    # Of bars that lean the same way, the one furthest behind goes lowest, which spares a crossing.
    for this in sorted(range(len(spans)), key=lambda i: -np.sign(spans[i][3]) * spans[i][4]):
        row, low, high = spans[this][:3]
        met = [
            lane
            for i, lane in lanes.items()
            if spans[i][0] == row and spans[i][1] < high + 0.2 and low < spans[i][2] + 0.2
        ]
        lanes[this] = max(met, default=-1) + 1
    return [lanes[position] for position in range(len(spans))]


def _heights(layout: Layout, labels: list[str], lanes: list[int]) -> tuple[np.ndarray, float]:
    """Each symbol's height, with room under every row for its labels and bars; and the room under the last row."""
    text, bars = np.zeros((2, layout.row.max() + 1))
    np.maximum.at(text, layout.row, [labels[person].count("\n") + 1 for person in layout.person])
    np.maximum.at(bars, [layout.row[couple.father] for couple in layout.couples], lanes)
    room = 2 * _RADIUS + text * _LINE_OF_TEXT + bars * _BAR_GAP + 0.55
    return -(np.cumsum(room) - room)[layout.row], room[-1] - 0.65


def _draw_couple(
    ax: Axes, x: np.ndarray, y: np.ndarray, couple: Couple, drop: float, lane: int, related: bool, hung_at: np.ndarray
) -> None:
    pair = [couple.father, couple.mother]
    pen: dict[str, Any] = {"color": INK, "linewidth": 0.9, "zorder": 1}
    for offset in (-0.04, 0.04) if related else (0,):
        ax.plot(x[pair], y[pair] + offset, **pen)
    ends, foot = hung_at[couple.children], y[couple.children[0]]
    bar = foot + _RADIUS + 0.25 + lane * _BAR_GAP
    # The white edge breaks the lines that the bar passes over, so that a crossing is not taken for a branch.
    span = [min(drop, ends.min()), max(drop, ends.max())]
    ax.plot(span, [bar, bar], color="white", linewidth=4.5, solid_capstyle="butt", zorder=1.1 + 0.01 * lane)
    pen["zorder"] = 1.105 + 0.01 * lane
    ax.plot(span, [bar, bar], **pen)
    ax.plot([drop, drop], [y[couple.father] - 0.04 * related, bar], **pen)
    is_twin = (ends == ends[:, None]).sum(axis=1) > 1
    ax.vlines(ends, foot + is_twin * (_RADIUS + 0.25), bar, **pen)


def _draw_twins(ax: Axes, x: np.ndarray, foot: float) -> None:
    fork, top, pen = x.mean(), foot + _RADIUS + 0.25, dict[str, Any](color=INK, linewidth=0.9, zorder=1.3)
    for end in x:
        ax.plot([fork, end, end], [top, foot + 0.9 * _RADIUS, foot], **pen)
    ax.plot(fork + 0.6 * (np.array([x.min(), x.max()]) - fork), [top - 0.6 * (0.25 + 0.1 * _RADIUS)] * 2, **pen)


def _draw_people(
    ax: Axes, pedigree: Pedigree, layout: Layout, y: np.ndarray, shade: np.ndarray, labels: list[str]
) -> None:
    phenotypes = pedigree.phenotypes.to_numpy()
    probands = pedigree.table.get("proband", np.zeros(len(pedigree), dtype=bool))
    for symbol, person in enumerate(layout.person):
        at, listed = (layout.x[symbol], y[symbol]), person < len(pedigree)
        phenotype = phenotypes[person] if listed else None
        face = INK if phenotype == AFFECTED else _SHADES(np.nan_to_num(shade[person]))
        style = {"facecolor": face, "edgecolor": INK, "linewidth": 1, "linestyle": "-" if listed else ":", "zorder": 3}
        ax.add_patch(_shape(at, pedigree.lineage.sex[person], style))
        named = not pd.isna(phenotype) and phenotype not in (AFFECTED, UNAFFECTED)
        inside = literal(phenotype, 4) if named else "" if phenotype == AFFECTED else _percent(shade[person])
        colour = "white" if shade[person] > 0.75 else INK
        ax.text(*at, inside, ha="center", va="center_baseline", fontsize=_POINTS - 0.5, color=colour, zorder=4)
        paper = {"facecolor": "white", "edgecolor": "none", "pad": 0.4}
        size = _POINTS * _LABEL_WIDTH / max(_LABEL_WIDTH, *map(len, labels[person].split("\n")))
        ax.text(at[0], at[1] - _RADIUS - 0.12, labels[person], ha="center", va="top", size=size, bbox=paper, zorder=2.5)
        if listed and pd.isna(phenotype) and not pd.isna(phenotypes).all():
            ax.text(at[0] + _RADIUS + 0.02, at[1] + 0.12, "?", fontsize=_POINTS, color=INK)
        if listed and probands[person]:
            tail, tip = ((at[0] - reach, at[1] - 0.45 * reach) for reach in (0.62, _RADIUS))
            ax.add_patch(FancyArrowPatch(tail, tip, arrowstyle="-|>", mutation_scale=8, color=VERMILION, zorder=4))
        if symbol != person:
            bend = f"arc3,rad={0.35 if y[person] == at[1] else 0.12}"
            start, end = sorted([(layout.x[person], y[person]), at], reverse=True)
            ax.add_patch(
                FancyArrowPatch(start, end, arrowstyle="-", connectionstyle=bend, color=GREY, linestyle="--", zorder=2)
            )


def _shape(at: tuple[float, float], sex: int, style: dict) -> Patch:
    if sex == MALE:
        return Rectangle((at[0] - _RADIUS * 0.95, at[1] - _RADIUS * 0.95), 1.9 * _RADIUS, 1.9 * _RADIUS, **style)
    return Circle(at, _RADIUS, **style) if sex == FEMALE else RegularPolygon(at, 4, radius=1.2 * _RADIUS, **style)


def _percent(chance: float) -> str:
    """Rounding never turns a doubt into a certainty."""
    if np.isnan(chance) or chance < 0.005:
        return ""
    return ">99" if 0.995 <= chance < 1 - 1e-12 else f"{100 * chance:.0f}"


def _key(pedigree: Pedigree, related: bool, repeated: bool, ringed: bool) -> list[Line2D]:
    phenotypes, probands = pedigree.phenotypes, pedigree.table.get("proband")
    entries: dict[str, tuple[Any, dict[str, Any]]] = {
        "affected": ((phenotypes == AFFECTED).any(), {"marker": "s", "markersize": 8}),
        "phenotype unknown": (
            phenotypes.isna().any() and phenotypes.notna().any(),
            {"marker": "$?$", "markeredgewidth": 0},
        ),
        "proband": (probands is not None and probands.any(), {"marker": r"$\nearrow$", "color": VERMILION}),
        "related parents": (related, {"marker": "$=$", "markersize": 11, "markeredgewidth": 0}),
        "identical twins": (
            pedigree.lineage.is_later_twin.any(),
            {"marker": "^", "markersize": 8, "fillstyle": "none"},
        ),
        "same person": (repeated, {"linestyle": "--", "color": GREY}),
        "records conflict": (ringed, {"marker": "o", "markersize": 10, "color": VERMILION, "fillstyle": "none"}),
    }
    plain: dict[str, Any] = {"color": INK, "linestyle": ""}
    return [Line2D([], [], label=name, **{**plain, **style}) for name, (shown, style) in entries.items() if shown]


def _draw_key(ax: Axes, handles: list[Line2D], carriers: pd.Series | None) -> None:
    if handles:
        ax.legend(handles=handles, loc="upper center", bbox_to_anchor=(0.5, 1), ncols=len(handles), frameon=False,
                  fontsize=8, borderpad=0, handletextpad=0.3, columnspacing=1)  # fmt: skip
    if carriers is not None:
        middle, bottom = np.mean(ax.get_xlim()), ax.get_ylim()[0]
        bar_axes = ax.inset_axes((middle - 1.75, bottom + 0.8, 3.5, 0.14), transform=ax.transData)
        bar = ax.figure.colorbar(ScalarMappable(Normalize(0, 100), _SHADES), bar_axes, orientation="horizontal")
        bar.set_label(f"{literal(carriers.name or 'Carrier probability')}, %", fontsize=8)
        bar_axes.tick_params(labelsize=_POINTS)
