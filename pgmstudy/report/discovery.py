"""The report of `pgmstudy discover`."""

from collections import Counter

import pandas as pd

from pgmstudy.discovery import findings as advice
from pgmstudy.discovery.findings import Findings
from pgmstudy.errors import first_few
from pgmstudy.learn.confidence import consensus_graph
from pgmstudy.networks.edge_tables import SURE_DIRECTION, between_nodes
from pgmstudy.networks.memory import LEARNED_BY, provenance_of, with_provenance
from pgmstudy.plot.discovery import plot_identifiability
from pgmstudy.plot.drawing import MOST_NODES
from pgmstudy.plot.findings import plot_findings
from pgmstudy.plot.networks import plot_edge_confidence, plot_network
from pgmstudy.report import drivers
from pgmstudy.report.page import Report
from pgmstudy.report.pairs import add_pairs, joined, pair_summary

FILES = (
    "report.html",
    *(f"tables/{name}.csv" for name in ("edges", "graph", "identifiability", "pairs")),
    *(
        f"figures/{name}.{kind}"
        for name in ("findings", "confidence", "graph", "identifiability", "pairs")
        for kind in ("png", "pdf")
    ),
)
OCCASIONAL_FILES = ("tables/misfit.csv", *drivers.FILES)

_READINGS = {
    advice.CAUSE: "Causes, even if some common causes went unmeasured",
    advice.CAUSE_OR_HIDDEN: "Causes or hidden common causes, but not the reverse",
}
_GROUPS = {
    advice.NEEDS_EXPERIMENT: "Believe the link, but only an experiment can give its direction",
    advice.DIRECTION_UNSURE: "Believe the link, but its direction needs more data",
    advice.TESTED: "Added because a test rejects their independence",
    advice.INDIRECT: "Surely related, but perhaps only through other variables",
    advice.UNSURE: "Possible, but in need of more data",
    advice.ASSUMED: "Required by you, and so not tested",
}
_CAVEAT = (
    "The readings allow for unmeasured common causes. They assume that the rows were not selected by their values, "
    "that there is no feedback, and that {}. Resampling cannot detect a failure of these."
)
_CAVEAT_OF_SIZES = " Sizes also take measurements to act along straight lines, and gaps to say nothing of the target."
_ASSUMED_OF_NUMBERS = {
    "tables": "binning hid nothing",
    "regressions": "smooth curves and products of two variables miss no link",
}


def summary(found: Findings) -> list[str]:
    """The findings in plain words."""
    n_edges = found.graph.number_of_edges()
    lines = [
        *drivers.driver_summary(found),
        f"The best graph found has {_counted(n_edges, 'edge')} among {len(found.graph):,} variables, from "
        f"{found.settings['rows']:,} rows.",
    ]
    if not n_edges:
        lines.append("These rows show no dependence strong enough to earn an edge. That does not prove independence.")
    is_own_past = found.edges["source"] == found.edges["target"]
    if len(following := found.edges.loc[is_own_past & (found.edges["advice"] == advice.BELIEVE), "source"].unique()):
        lines.append(f"Depend on their own past: {first_few(list(map(str, following)), 6)}.")
    is_directed = found.edges["advice"].isin([advice.BELIEVE, advice.DIRECTION_ASSUMED])
    groups = [(heading, "→", is_directed & (found.edges["reading"] == own)) for own, heading in _READINGS.items()]
    for kind, heading in _GROUPS.items():
        groups.append((heading, "→" if kind == advice.ASSUMED else "—", found.edges["advice"] == kind))
    for heading, arrow, is_listed in groups:
        if len(edges := between_nodes(found.edges[~is_own_past & is_listed])):
            named = [f"{row.source} {arrow} {row.target}" for row in edges.itertuples()]
            rivals = (~edges["in_graph"]).sum()
            outside = f", {rivals:,} of them outside the best graph" if rivals else ""
            lines.append(f"{heading} ({_counted(len(edges), 'edge')}{outside}): {first_few(named, 4)}.")
    waiting = found.edges[found.edges["advice"] == advice.NEEDS_EXPERIMENT]
    for name, number in Counter([*waiting["source"], *waiting["target"]]).most_common(1):
        lines.append(
            f"Setting either end of an edge directs it. An experiment on {name} would direct at least {number:,} of "
            f"the {_counted(len(waiting), 'edge')} waiting for one."
        )
    return [*lines, *pair_summary(found.pairs)]


class _DiscoveryReport(Report):
    def _as_shown(self, table: pd.DataFrame) -> pd.DataFrame:
        """The files keep what the graph says and what a pair shows alone. The page must not pass them off as more."""
        if "rejected" in table:
            verdicts = table["verdict"].mask(table["rejected"], "rejected")
            table = table.assign(verdict=verdicts, through=table["through"].mask(table["rejected"], ""))
        table = table.drop(columns=["rejected", "fixed_lower", "fixed_upper", "baseline", "exposed"], errors="ignore")
        if "lag" in table and not table["lag"].any():
            table = table.drop(columns="lag")
        return table.rename(columns={"sign": "sign_alone"})


def discovery_report(found: Findings) -> Report:
    report = _DiscoveryReport("What depends on what", found.settings["name"])
    report.answer(*summary(found))
    local = found.settings["local"]
    report.text(_CAVEAT.format(_ASSUMED_OF_NUMBERS[local]) + _CAVEAT_OF_SIZES * (found.drivers is not None))
    drivers.add_drivers(report, found)
    drawable = len(found.graph) <= MOST_NODES
    layout = consensus_graph(found.edges, advice.WORTH_LISTING) if drawable else None

    report.heading("Which edges to believe")
    if drawable:
        report.figure(
            plot_findings(found),
            "findings",
            "The edges to believe. Each shows its sign and its strength, on the scale of a correlation, with its "
            "child's other parents held fixed. No sign means that the states have no order, or the link no one slope.",
        )
        report.figure(
            plot_edge_confidence(found.edges, threshold=advice.WORTH_LISTING, like=layout),
            "confidence",
            f"Each edge by the share of resamples that have it, from {advice.WORTH_LISTING:.0%}. It has an arrowhead "
            f"if at least {SURE_DIRECTION:.0%} of those agree on its direction.",
        )
    report.table(
        joined(found.edges, "given"),
        "edges",
        "Adjacency is the share of resamples that join the pair, and direction the share of those that point from "
        f"source to target, a reversible edge counting half. An edge is believed from {advice.SURE_EDGE:.0%}, unless "
        "it is too weak for this many rows. The partial columns give its sign and size with the variables in 'given' "
        "held fixed, which for an edge of the graph are its child's other parents.",
    )

    report.heading("What these rows can identify")
    if found.equivalents.size > 1:
        size = found.equivalents.size
        report.text(
            f"{f'{size:,}' if size < 10**15 else 'More than 10^15'} graphs fit such data equally well, however many "
            f"rows there are. They differ in the direction of {_counted(len(found.equivalents.reversible), 'edge')}."
        )
    if drawable and len(found.verdicts):
        ax = plot_network(with_provenance(found.equivalents.cpdag, provenance_of(found.graph)), like=layout)
        report.figure(ax, "graph", "The best graph. An edge without an arrowhead is reversible.")
    if len(found.verdicts):
        counts = Counter(found.verdicts["verdict"]).items()
        report.bullets(f"{verdict.capitalize()}: {_counted(number, 'edge')}." for verdict, number in counts)
        report.figure(
            plot_identifiability(found.verdicts),
            "identifiability",
            "The rows that would find each edge again four times in five, if it is as strong as it looks here. Edges "
            "were picked for looking strong, so this is optimistic.",
        )
        caption = "Each edge's strength (conditional mutual information, in nats), power and verdict"
        report.table(joined(found.verdicts, "interventions"), "identifiability", caption, folded=True)
        arcs = found.verdicts[["source", "target"]].assign(**{LEARNED_BY: found.settings["method"]})
        report.table(arcs, "graph", "One DAG of the class, as a list of edges for pgmstudy compare", folded=True)

    if found.pairs is not None:
        add_pairs(report, found.pairs, local)
    report.heading("Settings and notes")
    settings = [f"{name}: {value}" for name, value in found.settings.items() if name != "name" and value is not None]
    report.bullets([*settings, *found.notes])
    return report


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (int(number) != 1)}"
