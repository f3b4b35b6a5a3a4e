"""A discovery's answer: what drives its target if it has one, or else its edges by how far they can be believed."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import pandas as pd

from pgmstudy.discovery import findings as advice
from pgmstudy.discovery.findings import Findings
from pgmstudy.learn.effects.answers import Role
from pgmstudy.networks.edge_tables import between_nodes
from pgmstudy.report.answer import Answer, Brevity, counted, notes_line, within_limit
from pgmstudy.report.drivers import largest
from pgmstudy.report.effect import signed

_DIRECTED = (advice.BELIEVE, advice.DIRECTION_ASSUMED)
_READINGS = {advice.CAUSE: "Cause", advice.CAUSE_OR_HIDDEN: "Cause or hidden cause"}
_ADVICE = {
    advice.NEEDS_EXPERIMENT: "Direction needs an experiment",
    advice.DIRECTION_UNSURE: "Direction needs more data",
    advice.TESTED: "Added by a test",
    advice.INDIRECT: "Perhaps indirect",
    advice.UNSURE: "Needs more data",
    advice.ASSUMED: "Required, not tested",
}
_NO_CAUSES = (Role.CONSEQUENCE, Role.COMPANION)


def discovery_answer(found: Findings) -> Answer:
    return within_limit(partial(_answer, found), found.graph)


def edges_by_finding(found: Findings, brevity: Brevity) -> pd.DataFrame:
    edges = found.edges.sort_values("strength", ascending=False, key=abs, kind="stable")
    is_own_past = edges["source"] == edges["target"]
    is_directed = edges["advice"].isin(_DIRECTED)
    groups = [(finding, "→", is_directed & (edges["reading"] == own)) for own, finding in _READINGS.items()]
    groups += [
        (finding, "→" if own == advice.ASSUMED else "—", edges["advice"] == own) for own, finding in _ADVICE.items()
    ]
    rows = []
    for finding, sign, is_listed in groups:
        if len(own := between_nodes(edges[is_listed & ~is_own_past])):
            shown = own.head(brevity.n_examples)
            examples = brevity.pairs(shown["source"], sign, shown["target"]) + ", …" * (len(shown) < len(own))
            rows.append((finding, f"{len(own):,}", examples))
    if len(series := edges.loc[is_own_past & is_directed, "source"].unique()):
        rows.append(("Follows its past", f"{len(series):,}", brevity.names(series)))
    table = pd.DataFrame(rows, columns=["Finding", "Links", "Examples"])
    return table if brevity.n_examples else table.iloc[:, :2]


def _answer(found: Findings, brevity: Brevity) -> Answer:
    lines = [*_remarks(found, brevity), *notes_line(found.notes), *_next_steps(found, brevity)]
    if found.drivers is None:
        return Answer(edges_by_finding(found, brevity), lines)
    target = brevity.name(found.settings["target"])
    if found.drivers.empty:
        return Answer(edges_by_finding(found, brevity), [f"Nothing is seen to cause {target} or go with it.", *lines])
    table = _drivers(found.drivers, brevity).rename(columns={"Role": f"Role for {target}"})
    if "Effect" in table:
        lines.insert(0, f"Effects are differences in {_scale(found.drivers, found.settings['target'], brevity)}.")
    return Answer(table, lines)


def _drivers(drivers: pd.DataFrame, brevity: Brevity) -> pd.DataFrame:
    """Each variable's largest contrast."""
    has_several_outcomes = drivers["outcome"].nunique() > 1
    rows = []
    for role, own in largest(drivers, 1).groupby("role", sort=False):
        heading = role.capitalize()
        is_sized = role not in _NO_CAUSES or (own["least"].abs() > 0).any()  # by its tier, a companion may yet act
        if not (is_sized and brevity.n_examples):
            rows.append([heading, brevity.names(own["cause"]), "", "", ""])
            continue
        for row in own.head(brevity.n_examples).itertuples():
            contrast, _, population = row.contrast.partition(", among the ")
            change = " vs ".join(map(brevity.name, contrast.split(" vs ", 1)))
            change += f" ({population.split()[0]} of rows)" if population else ""
            change += f", on {brevity.name(row.outcome)}" * has_several_outcomes
            rows.append([heading, brevity.name(row.cause), change, *_size(row)])
            heading = ""
        if len(own) > brevity.n_examples:
            rows.append(["", brevity.names(own["cause"].iloc[brevity.n_examples :]), "", "", ""])
    table = pd.DataFrame(rows, columns=["Role", "Variable", "Change", "Effect", "95% interval"])
    return table.loc[:, (table != "").any()]


def _size(row: pd.Series) -> list[str]:
    if pd.isna(row.least):
        return ["unknown", ""]
    least, most, lower, upper = map(signed, (row.least, row.most, row.lower, row.upper))
    if row.role == Role.UNDECIDED and row.least == row.most == 0:  # only the best graph has no path
        return ["unknown", f"{lower} to {upper}"]
    return [least if least == most else f"{least} to {most}", f"{lower} to {upper}"]


def _scale(drivers: pd.DataFrame, target: str, brevity: Brevity) -> str:
    outcomes = drivers["outcome"].unique()
    if len(outcomes) > 1:
        return "probability"
    return "its mean" if outcomes[0] == target else f"P({brevity.name(outcomes[0])})"


def _remarks(found: Findings, brevity: Brevity) -> Iterator[str]:
    n_edges = found.graph.number_of_edges()
    yield f"The best graph has {counted(n_edges, 'edge')}, from {found.settings['rows']:,} rows."
    if not n_edges:
        yield "That does not prove independence."
    if found.pairs is None:
        return
    few = replace(brevity, n_examples=min(brevity.n_examples, 2))
    if len(turned := found.pairs[found.pairs["reversal"]]):
        yield f"Sign reverses when adjusted: {few.pairs(turned['first'], '—', turned['second'])}."
    if len(rejected := found.pairs[found.pairs["rejected"]]):
        yield f"The graph fails to explain: {few.pairs(rejected['first'], '—', rejected['second'])}."


def _next_steps(found: Findings, brevity: Brevity) -> Iterator[str]:
    edges = found.edges
    waiting = edges[edges["advice"] == advice.NEEDS_EXPERIMENT]
    could_turn = edges["in_graph"] & (edges["lag"] == 0) & (edges["advice"] != advice.ASSUMED)
    if could_turn.any() and "tiers" not in found.settings:
        yield "Learned directions are often wrong. Next, say what came first: --tier (tiers=)."
    elif edges["advice"].isin([*_DIRECTED, advice.ASSUMED]).any():
        yield "Next, examine an arrow: pgmstudy effect."
    if found.drivers is None:
        for name, number in Counter([*waiting["source"], *waiting["target"]]).most_common(1):
            yield f"An experiment on {brevity.name(name)} would direct at least {counted(number, 'edge')}."
