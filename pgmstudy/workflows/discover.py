"""From a table to its graph, with how far each edge can be believed."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from importlib.metadata import version
from pathlib import Path
from typing import Any

import networkx as nx
import pandas as pd

from pgmstudy.errors import DataError, PgmStudyError, TooLargeError, listing, require_choice
from pgmstudy.evaluate.correlation import pair_table
from pgmstudy.evaluate.equivalence import equivalence_class
from pgmstudy.evaluate.findings import Findings
from pgmstudy.io.models.files import network_bytes, network_suffix
from pgmstudy.learn.confidence import edge_confidence
from pgmstudy.learn.effects.effect import values_over
from pgmstudy.learn.effects.relearning import LEARNED, READ, Search
from pgmstudy.learn.parameters import fit_parameters
from pgmstudy.learn.structure import learn_structure, poser
from pgmstudy.networks.edge_tables import confidence_by_pair
from pgmstudy.networks.graphs import Structure
from pgmstudy.networks.spreads import trained_on
from pgmstudy.runtime.parallel import Progress
from pgmstudy.runtime.storage import PathLike, write_folder
from pgmstudy.tables.bins import DEFAULT_BINS, Bins
from pgmstudy.tables.cells import is_wild
from pgmstudy.tables.coding import Name, as_names
from pgmstudy.tables.repeats import copies_note, copy_groups, expanded
from pgmstudy.tables.schema import Prepared, prepare_table, repeating_identifiers, require_columns
from pgmstudy.tables.states import as_number, plain
from pgmstudy.workflows.arguments import stated_knowledge
from pgmstudy.workflows.drivers import driver_table
from pgmstudy.workflows.edge_advice import PC_LEVEL, edge_table, edge_verdicts, model_from_experiments

METHODS = ("order", "hill_climb", "pc", "chow_liu")
MODEL_FILES = ("model.xml", "model.json")


@dataclass(frozen=True, eq=False, repr=False)
class Discovery(Findings):
    """`edges` has each edge with its confidence and advice, and `model` is the best graph, fitted to all rows.

    Printing it gives the findings in plain words. docs/discovery.md describes the other fields.
    """

    def save(self, folder: PathLike) -> Path:
        """Write the report, its tables and figures and the model, all or nothing, and return the path of the report."""
        from pgmstudy.report.discovery import discovery_report

        suffix = network_suffix(self.model)
        write_folder(folder, discovery_report(self).files() | {f"model{suffix}": network_bytes(self.model, suffix)})
        return Path(folder) / "report.html"

    def __repr__(self) -> str:
        from pgmstudy.report.discovery import summary

        return "\n".join(summary(self))

    def _repr_html_(self) -> str:
        paragraphs = "".join(f"<p>{escape(line)}</p>" for line in (*repr(self).splitlines(), *self.notes))
        edges = self.edges.rename(columns={"sign": "sign_alone"})
        return paragraphs + edges.to_html(index=False, float_format="{:.2f}".format, max_rows=40)


def discover(
    data: pd.DataFrame,
    *,
    method: str = "order",
    score: str = "bic",
    n_resamples: int = 200,
    required: "Structure | None" = None,
    forbidden: "Structure | None" = None,
    tiers: Sequence[Name | Sequence[Name]] | None = None,
    max_parents: int | None = None,
    interventions: Name | None = None,
    ignore: Name | Sequence[Name] = (),
    categorical: Name | Sequence[Name] = (),
    bins: Bins | None = None,
    seed: int = 0,
    n_jobs: int = 1,
    name: str = "",
    progress: Progress | None = None,
    counts: Name | None = None,
    target: Name | None = None,
) -> Discovery:
    """Learn a table's graph, and say which edges to believe, which need more data and which an experiment.

    Args:
        data: The table. Identifiers and free text are left out, with a note.
        method: "order", "hill_climb", "pc" or "chow_liu".
        score: What the first two maximise: "bic", "aic", "bdeu" or "k2". The last two bin measurements.
        n_resamples: How often the graph is learned again from resampled rows.
        required: Edges that must be there.
        forbidden: Edges that must not be there.
        tiers: Groups of columns, earliest first. No edge goes back to an earlier group.
        max_parents: The most parents that a variable may have.
        interventions: The column that names what an experiment set in each row.
        ignore: Columns to leave out.
        categorical: Columns whose values are states, whatever they look like.
        bins: The number of bins for measurements, or by column that number or the cut points. Without it they are
            taken as numbers, and the model is a network of regressions.
        counts: The column that says how many cases each row stands for.
        target: A column whose causes and companions are to be sized, as `.drivers`. It has no bearing on the graph.
        seed: For all that is random.
        n_jobs: The number of worker processes; -1 for every core.
        name: What the report calls the table.
        progress: Called with the numbers of finished tasks and of all tasks.

    Returns:
        A `Discovery`, with `.edges`, `.model` and `.save(folder)`.
    """
    data = expanded(data, counts)
    require_choice("method", method, METHODS)
    knowledge = stated_knowledge(required, forbidden, tiers, max_parents)
    named = [each for kind in ("required", "forbidden", "tiers") for group in knowledge.get(kind, ()) for each in group]
    ignored = as_names([*as_names(ignore), *([] if interventions is None else [interventions])])
    if both := [each for each in named if each in ignored]:
        raise PgmStudyError(f"{str(both[0])!r} is ignored or holds the interventions, so no constraint can name it.")
    targets = [] if target is None else [target]
    require_columns(data, targets, "target")
    if target in ignored:
        raise PgmStudyError(f"{str(target)!r} is ignored or holds the interventions, so it cannot be the target.")
    prepared = prepare_table(
        data, keep=[*named, *targets], ignore=ignored, categorical=as_names(categorical), bins=bins
    )
    if targets and prepared.data[target].nunique() < 2:
        raise DataError(f"The target {str(target)!r} has fewer than two values, so nothing can drive it.")
    local = "regressions" if bins is None and score in ("bic", "aic") and _has_numbers(prepared) else "tables"
    bins = DEFAULT_BINS if bins is None else bins
    binned, notes = prepared.binned(bins), list(prepared.notes)
    observed = table = binned if local == "tables" else prepared.data
    if local == "regressions":
        notes = [note for note in notes if not note.startswith("Taken as continuous")]
        notes.append(f"Taken as measurements, and modelled by regressions: {listing(prepared.continuous)}.")
    if (copies := copy_groups(prepared.data)) is not None:
        notes.append(
            f"{copies_note(copies)} If they are copies, remove them: they make edges look surer than they are."
        )
    for each in repeating_identifiers(data.drop(columns=ignored), prepared):
        notes.append(f"Rows that share a value of {str(each)!r} count as independent, so edges may look too sure.")
    if min(table.shape) < 2:
        raise DataError(
            f"Finding edges takes at least 2 usable columns and 2 rows, not {table.shape[1]} and {len(table)}."
        )
    if interventions is not None:
        _require_named_targets(data[interventions], data.columns.drop(interventions), table.columns)
        table, knowledge["interventions"] = pd.concat([table, data[interventions]], axis=1), interventions

    posed = poser(local)(table, **knowledge)
    search: dict[str, Any] = {
        "method": method,
        "score": score,
        "seed": seed,
        "local": local,
        "significance_level": PC_LEVEL,
        **knowledge,
    }
    graph = learn_structure(table, **search)
    shares = confidence_by_pair(edge_confidence(table, n_resamples, n_jobs=n_jobs, progress=progress, **search))
    experiments = [
        [posed.variables.names[variable] for variable in targets] for targets in posed.experiments if targets
    ]
    criterion = "g_test" if method == "pc" else "aic" if score == "aic" else "bic"
    verdicts = edge_verdicts(posed, graph, experiments, criterion, seed)
    if experiments:
        model = model_from_experiments(posed, graph, observed, seed)
    else:
        model = fit_parameters(graph, observed, seed=seed, local=local)
    model = trained_on(model, prepared.data)
    # So that `effect` does not take these arrows for the user's own, nor read the table in another way.
    for each in (graph, model):
        setattr(each, LEARNED, search | {"bins": bins if local == "tables" else None})
        setattr(each, READ, (counts, as_names(categorical)))
    unbinned = prepared.data
    if posed.problem.intervened is not None and experiments:
        binned, unbinned = (rows[~posed.problem.intervened.any(axis=0)] for rows in (binned, unbinned))
        notes.append(f"Pairs are tested on the {len(binned):,} rows without an intervention.")
    try:
        pairs = pair_table(graph, binned, unbinned) if len(binned) else None
    except TooLargeError as error:
        pairs = None
        notes.append(f"Pairs were not tested. {error}")
    drivers = None
    if targets:
        names, again = posed.variables.names, Search.posed_as(posed, search)
        dag, values = nx.to_numpy_array(graph, names, weight=None) > 0, values_over(names, prepared.data)
        drivers, more = driver_table(again, dag, values, target, pairs, n_resamples, seed, n_jobs, progress)
        notes += more
    settings = {"name": name, "rows": len(table), "method": method, "score": score, "resamples": n_resamples}
    settings |= {"local": local, "bins": bins if local == "tables" else None}
    settings |= {"seed": seed, "target": target, **knowledge, "pgmstudy": version("pgmstudy")}
    edges, equivalents = edge_table(posed, shares, verdicts, pairs), equivalence_class(graph, interventions=experiments)
    return Discovery(graph, model, equivalents, edges, verdicts, pairs, tuple(notes), settings, drivers)


def _has_numbers(prepared: Prepared) -> bool:
    """Whether there are measurements, and none holds an infinity, which only a bin can take."""
    return bool(prepared.continuous) and not any(is_wild(prepared.data[name]).any() for name in prepared.continuous)


def _require_named_targets(cells: pd.Series, read: pd.Index, kept: pd.Index) -> None:
    """A target may be given by its column's position, which is in doubt once an earlier column is left out."""
    if list(read[: len(kept)]) != list(kept):
        names = set(map(str, read))
        for cell in cells.dropna():
            if as_number(cell) and str(plain(cell)) not in names:
                raise PgmStudyError(
                    f"Column {str(cells.name)!r} gives a target as the position {plain(cell)}, but columns were left "
                    "out, so it is unclear which is meant. Write the targets' names, or remove those columns."
                )
