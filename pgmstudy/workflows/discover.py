"""From a table to its graph, with how far each edge can be believed."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from pgmstudy.discovery.findings import CAUSE, LINK, Findings, Plan
from pgmstudy.discovery.running import run_discovery
from pgmstudy.errors import ModelError, PgmStudyError, require_choice, require_whole
from pgmstudy.io.graphs.saving import structure_text
from pgmstudy.io.graphs.sketch import hidden_cause
from pgmstudy.io.models.files import network_bytes, network_suffix
from pgmstudy.learn.search import Search
from pgmstudy.networks.edge_tables import between_nodes
from pgmstudy.networks.graphs import Structure
from pgmstudy.networks.patterns import MixedGraph
from pgmstudy.report.answer import Answer
from pgmstudy.runtime.parallel import Progress
from pgmstudy.runtime.storage import PathLike, write_folder
from pgmstudy.tables.bins import Bins
from pgmstudy.tables.cells import require_columns, require_table
from pgmstudy.tables.collection import collected_table
from pgmstudy.tables.knowledge import Knowledge, Tiers
from pgmstudy.tables.lagging import with_past
from pgmstudy.tables.repeats import copies_note, copy_groups
from pgmstudy.tables.schema import Schema
from pgmstudy.tables.states import Name, Names
from pgmstudy.tables.table import Table

METHODS = ("order", "hill_climb", "pc", "chow_liu")
FILES_BESIDE_THE_REPORT = ("model.xml", "model.json", "dagitty.txt", "tetrad.txt")


@dataclass(frozen=True, eq=False, repr=False)
class Discovery(Findings):
    """What `discover` found. Printing it gives a small table: the drivers of the target, or else the edges.

    Each edge's `reading` allows for unmeasured common causes. It assumes no selection of rows by their values and no
    feedback, and resampling detects neither.

    Attributes:
        graph: The best graph found, as one pgmpy `DAG` of its equivalence class. A reversible edge points an arbitrary
            way.
        model: That graph with its tables or regressions fitted, for `pgmstudy.infer`. A variable's local model leaves
            out the rows in which an experiment set it.
        equivalents: The `EquivalenceClass` of DAGs that neither observation nor the table's experiments can tell from
            `graph`.
        edges: A row for each edge of the graph, and for each other pair that at least 20% of the resamples join;
            `in_graph` tells them apart. `lag` is the number of periods by which `source` comes before `target`, and 0
            without time. `adjacency` is the share of the resamples that join `source` and `target`, and
            `direction` the share of those that point from `source` to `target`, with a reversible edge counting half.
            `reading` is "cause" if the arrow stands even with hidden common causes, or by your experiments or required
            edges; "cause or hidden" if only the reverse is ruled out; and otherwise "link". `strength` is on the scale
            of a correlation for any kind of column and shape of link, with the variables in `given` held fixed.
            `sign`, `given`, `partial_sign`, `partial_correlation`, `partial_size` and `reversal` are as in `pairs`. The
            `advice` is one of these:

            - "believe": it is in the graph, has an adjacency of at least 0.8 and is not too weak for this many rows.
              With groups, weights or time, its `p_value` must also be below 0.01 over the number of possible links.
              All equivalent graphs point it the same way, and its direction is at least 0.75.
            - "believe; the direction is yours": the edge is as sure, but your constraints gave its direction.
            - "direction needs an experiment": as sure, but reversible. Setting either of its ends would direct it.
            - "direction needs more data": as sure, but the resamples disagree on the direction, or it rests on weak
              edges.
            - "found by a test, not by the search": it was added because the rows reject the pair's independence.
            - "related, but perhaps only through others": less sure, though the pair alone is surely associated.
            - "needs more data": any other edge or pair.
            - "required by you": it was given in `required`, and so was not tested.
        verdicts: What this many rows can tell of each edge of the graph, from `source` to `target`. Strengths come from
            the rows that chose the edges, so the power is optimistic.

            - `strength`: the mutual information of the two given the target's other parents, in nats, from `n_rows`
              rows.
            - `p_value`: that of the edge's likelihood-ratio test, which does not allow for the search.
            - `power`: the chance that an edge of this strength is kept by the score without its prior, by BIC in
              place of a Bayesian score, or by a likelihood-ratio test at 1% with `method="pc"`.
              It reaches 0.8 at `rows_needed`.
            - `verdict`: "identifiable", "too weak at this size" or "direction never identifiable from observation".
            - `direction`: "compelled" if all equivalent graphs share it, "rests on weak edges" if they do so only by
              way of edges that are too weak, or else "reversible".
            - `interventions`: for a reversible edge, the variables of which setting either would direct it.
        pairs: A row for each pair of columns, `first` and `second`, the most strongly associated first. A pair alone
            has its measurements in quartiles or in `bins`. The table uses the rows without an intervention, and is None
            if there are none or the table has too many states.

            - `verdict`: what the graph says: "direct", "independent", or "indirect" by way of the variables in
              `through`.
            - `chi_square`, `degrees_of_freedom`, `p_value`, `n_rows`: Pearson's test of the pair alone. `associated` is
              its answer at 5% after Holm's correction, and `cramers_v` the strength, from 0 to 1.
            - `correlation`, `sign`: for measurements and ordered states, Spearman's correlation, and "positive" or
              "negative" if it passes 5% uncorrected.
            - `given`: for an edge, its child's other parents. For any other pair, variables that separate it in the
              graph: none if no path is open, or else the later one's parents.
            - `partial_size`, `partial_correlation`, `partial_sign`: the strength from 0 to 1, the correlation and its
              sign with those variables held fixed, on unbinned numbers.
            - `partial_p_value`: the test of independence given those. Every edge is tested, and up to 2,000 of the most
              associated other pairs; an untested pair has NaN.
            - `rejected`: whether that test refutes the lack of an edge, at 5% over all such pairs together.
            - `reversal`: whether an edge or a rejected pair goes one way alone and the other way given those.
        drivers: With a `target`, the total effect on it of each variable that may lead to it, is associated with it or
            is in an earlier tier; otherwise None. At most 20 variables besides those, the target's four commonest
            states and 5,000 random rows are used, with a note; `pgmstudy.learn.effect` has no such bounds.

            - `cause`, `contrast`, `outcome`: what the row compares. A measurement goes from its lower quartile to its
              upper, and so does a variable of more than five ordered states. Of more than six unordered ones, the six
              commonest are compared.
            - `role`: what it is in every equivalent graph: a "direct cause" (a parent of the target), an
              "indirect cause" (an earlier ancestor), a "consequence" (the target leads to it) or a "companion" (it does
              not lead to the target). The first two need edges that are read as causes, and are otherwise "cause or
              hidden". It is "undecided" if the graphs disagree, if fewer than 75% of the resamples bear out the role,
              if the data reject its independence of the target, or if it would be a companion but an interval excludes
              0.
            - `estimate`: the difference in the target's mean or probability, from `baseline` to `exposed`, adjusting
              for the variables in `adjusted_for`. `unadjusted` is the same with no adjustment.
            - `lower`, `upper`: a 95% interval that allows for the graph being learned. `fixed_lower` and `fixed_upper`
              take the graph as known.
            - `least`, `most`: the range of estimates over equivalent graphs, which differ on the edges in `decided_by`.
              If they disagree, `estimate` is NaN.
            - `cause_share`: the share of the resamples in which it is a cause, an undecided one counting half.
            - `n_rows`, `model`, `robustness`, `strongest`, `strongest_share`: as in `pgmstudy.learn.effect`.
            - `note`: why the role is undecided, why there is no number, or what weakens it.
        notes: A `Note` on each thing that was done to the table, such as a column that was binned or left out.
        settings: The options and constraints, the numbers of `rows` and `resamples`, the version of `pgmstudy`, and
            under `local` whether the model has "tables" or "regressions".
    """

    def save(self, folder: PathLike) -> Path:
        """Write the report, its figures and tables and the model, all or nothing.

        The model is `model.xml`, or `model.json` if it has regressions. `tables/` holds `edges.csv`, `graph.csv`,
        `identifiability.csv` (the `verdicts`) and, where they apply, `pairs.csv`, `drivers.csv` and `misfit.csv` (the
        rejected pairs). `dagitty.txt` and `tetrad.txt` have the graph by its readings, for those programs. The
        second is left out if a name holds a comma, a semicolon or a quotation mark.

        Args:
            folder: Where to write; it is made if need be. An earlier discovery there is replaced, and files that
                pgmstudy did not write are never touched.

        Returns:
            The path of `report.html`.
        """
        from pgmstudy.report.discovery import discovery_report

        suffix = network_suffix(self.model)
        files = discovery_report(self).files() | {f"model{suffix}": network_bytes(self.model, suffix)}
        graph = self._with_hidden_causes()
        for form in ("dagitty", "tetrad"):
            with suppress(ModelError):  # a name that the form cannot hold
                files[f"{form}.txt"] = structure_text(graph, form).encode()
        write_folder(folder, files)
        return Path(folder) / "report.html"

    def _with_hidden_causes(self) -> "Structure":
        """The graph by its readings, with a hidden common cause wherever one is possible."""
        rows = list(between_nodes(self.edges[self.edges["in_graph"]]).itertuples())
        edges = [(row.source, row.target, row.reading != LINK) for row in rows]
        for row in (row for row in rows if row.reading != CAUSE):
            edges += [(hidden_cause(row.source, row.target), end, True) for end in (row.source, row.target)]
        names = dict.fromkeys([*self.edges.attrs["nodes"], *(edge[0] for edge in edges)])
        return MixedGraph.of_edges(list(names), edges).to_pdag()

    def _answer(self) -> Answer:
        from pgmstudy.report.discovery_answer import discovery_answer

        return discovery_answer(self)

    def __repr__(self) -> str:
        return str(self._answer())

    def _repr_html_(self) -> str:
        return self._answer().html(self.notes)


def discover(
    data: pd.DataFrame,
    *,
    method: str = "order",
    score: str = "sparse",
    n_resamples: int = 200,
    required: "Structure | None" = None,
    forbidden: "Structure | None" = None,
    tiers: Tiers | None = None,
    max_parents: int | None = None,
    interventions: Name | None = None,
    ignore: Names = (),
    categorical: Names = (),
    numeric: Names = (),
    bins: Bins | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    name: str = "",
    progress: Progress | None = None,
    counts: Name | None = None,
    groups: Name | None = None,
    weights: Name | None = None,
    time: Name | None = None,
    lags: int | None = None,
    target: Name | None = None,
) -> Discovery:
    """Learn a table's graph, and say which edges to believe, which need more data and which an experiment.

    Args:
        data: The table, whose columns are read as by `compare`. Identifiers and free text are left out, with a note.
        method: The search: "order" (over orders of the variables), "hill_climb", "pc" (by tests of independence at 1%)
            or "chow_liu" (the best tree).
        score: What the first two maximise: "sparse", "bic", "aic", "bdeu" or "k2". The last two bin measurements.
        n_resamples: How often the graph is learned again from rows, groups or stretches of time that are drawn with
            replacement.
        required: Edges that must be there, as (parent, child) pairs or a graph.
        forbidden: Edges that must not be there. Each rules out its own direction only.
        tiers: Groups of columns, earliest first, as in `[["age", "sex"], ["illness"]]`. No edge goes back to an earlier
            group. A lone group comes before all other columns. With more, a column in none is free, but a `target`
            comes last. Directions learned from data alone are often wrong, so give tiers wherever you can.
        max_parents: The most parents that a variable may have. None sets no bound.
        interventions: The column that names what an experiment set in each row, with commas between several. It is
            empty in rows that were only observed.
        ignore: Columns to leave out.
        categorical: Columns whose values are states, whatever they look like.
        numeric: Columns that are measurements, however few values they have.
        bins: The number of bins for measurements, or by column that number or the cut points; a measurement that is not
            named then gets four. With None they stay numbers and the model is a network of regressions, unless `score`
            needs bins or one holds an infinity.
        seed: Fixes the resamples and all else that is random.
        n_jobs: The number of worker processes, as for `compare`.
        name: What the report calls the table.
        progress: A function to call with the numbers of finished tasks and of all tasks.
        counts: A column of whole numbers that says how many cases each row stands for.
        groups: The column that says which rows belong together, such as a patient's number. None finds such a column
            by its name and values, and False takes the rows as independent.
        weights: The column of survey weights.
        time: The column of dates or period numbers, or True for the dates in the index or else the order of the rows.
            None takes the one column of dates if rows follow those before them, and False takes them as independent.
        lags: With time, how many earlier periods each row is given, as columns such as `x[t-1]`. None lets the rows
            choose, up to 8.
        target: A column whose causes and companions are to be sized, in `drivers`. It takes a second round of
            resamples. It bears on the graph only through `tiers`, and in that a recoded copy of it is left out.

    Returns:
        A `Discovery`. Print it for the answer, or `save` it for the report.

    Examples:
        >>> from pgmstudy.infer import sample
        >>> from pgmstudy.models import sinus_network
        >>> found = discover(sample(sinus_network(), 1000))
        >>> sorted(found.graph.edges)
        [('Allergy', 'Sinus'), ('Flu', 'Sinus'), ('Sinus', 'Headache'), ('Sinus', 'Nose')]
    """
    require_choice("method", method, METHODS)
    require_whole("seed", seed, 0)
    plan = Plan(Search(method, score), n_resamples, target, seed, n_jobs, progress, name)
    knowledge = Knowledge.of(required, forbidden, tiers, max_parents)
    schema = Schema.of(
        ignore=ignore,
        categorical=categorical,
        numeric=numeric,
        bins=bins,
        counts=counts,
        interventions=interventions,
        groups=groups,
        weights=weights,
        time=time,
        lags=lags,
    )
    table = _table(data, schema, knowledge, target)
    notes = list(table.notes)
    if target is not None:
        knowledge = knowledge.ending_in(target, notes)
    return Discovery(**vars(run_discovery(replace(table, notes=tuple(notes)), knowledge, plan)))


def _table(data: pd.DataFrame, schema: Schema, knowledge: Knowledge, target: Name | None) -> Table:
    require_table(data)
    targets = [] if target is None else [target]
    require_columns(data, targets, "target")
    for name in (name for name in knowledge.names if name in schema.ignore):
        raise PgmStudyError(f"{str(name)!r} is ignored, so no constraint can name it.")
    if target in schema.ignore:
        raise PgmStudyError(f"{str(target)!r} is ignored, so it cannot be the target.")
    table = collected_table(data, schema, knowledge.names, targets)
    is_plain = table.counts is None and table.cluster_of is None
    if is_plain and (copies := copy_groups(table.frame)) is not None:
        table = replace(table, notes=(*table.notes, copies_note("copies", copies)))
    return with_past(table)
