"""Learn a table's graph, put it to the resamples and the tests, and gather the findings."""

from importlib.metadata import version
from typing import Any

import networkx as nx

from pgmstudy.discovery.causes import tested_causes
from pgmstudy.discovery.drivers import driver_table
from pgmstudy.discovery.edge_advice import edge_table, edge_verdicts, family_counts
from pgmstudy.discovery.findings import Findings, Plan
from pgmstudy.discovery.mending import mend
from pgmstudy.engine.discrete.counts import normalise
from pgmstudy.errors import DataError
from pgmstudy.evaluate.equivalence import equivalence_class
from pgmstudy.learn.confidence import edge_shares
from pgmstudy.learn.families import Prior
from pgmstudy.learn.parameters import run_em
from pgmstudy.learn.regressions import fit_network, parents_in
from pgmstudy.learn.resampling import Bootstrap
from pgmstudy.learn.search import PosedSearch
from pgmstudy.networks.arrays import bayesian_network
from pgmstudy.networks.memory import trained_on, with_provenance
from pgmstudy.networks.mixed import to_pgmpy_if_linear
from pgmstudy.notes import note
from pgmstudy.tables.bins import DEFAULT_BINS
from pgmstudy.tables.knowledge import Knowledge
from pgmstudy.tables.lagging import without_curved_trend
from pgmstudy.tables.table import Table


def run_discovery(table: Table, knowledge: Knowledge, plan: Plan) -> Findings:
    if min(len(table.columns), table.n_cases) < 2:
        raise DataError(
            f"Finding edges takes at least 2 usable columns and 2 rows, not {len(table.columns)} and {table.n_cases}."
        )
    if plan.target is not None and table.columns[plan.target].n_distinct < 2:
        raise DataError(f"The target {str(plan.target)!r} has fewer than two values, so nothing can drive it.")
    posed = plan.search.pose_for_reading(table, knowledge)
    graph = posed.graph(plan.seed)
    bootstrap = Bootstrap.of(posed, table, plan.seed)
    resampled = bootstrap.run(plan.n_resamples, plan.n_jobs, plan.progress)

    notes = list(table.notes)
    if measurements := [name for name in table.measurements if name not in posed.provenance.knowledge.roots]:
        notes.append(note("regressions" if posed.search.local == "regressions" else "measurements", measurements))
    if ratings := [name for name in posed.numbers if table.columns[name].states]:
        notes.append(note("ratings", ratings))
    binned = table.binned()
    to_test = without_curved_trend(table).binned() if table.past else binned
    pairs, tested = mend(graph, posed, to_test, notes)
    verdicts = edge_verdicts(posed, graph, plan.seed)
    dag = nx.to_numpy_array(graph, posed.numbering.names, weight=None) > 0
    pattern = bootstrap.equivalence.pattern(dag)
    causes = tested_causes(dag, pattern, verdicts, bootstrap, to_test)
    edges = edge_table(bootstrap, pattern, edge_shares(bootstrap, resampled), verdicts, pairs, tested, causes)
    drivers = None
    if plan.target is not None:
        searched = table.select(posed.numbering.names)
        drivers = driver_table(searched, pattern, resampled, posed.provenance.knowledge, pairs, edges, plan, notes)
    return Findings(
        graph=graph,
        model=_model(posed, graph, table if posed.search.local == "regressions" else binned, plan.seed),
        equivalents=equivalence_class(graph, interventions=posed.set_from_outside),
        edges=edges,
        verdicts=verdicts,
        pairs=pairs,
        notes=tuple(notes),
        settings=_settings(posed, knowledge, plan),
        drivers=drivers,
    )


def _model(posed: PosedSearch, graph: nx.DiGraph, table: Table, seed: int) -> Any:
    """Each variable's local model comes from the rows that did not set it."""
    if posed.search.local == "regressions":
        model = to_pgmpy_if_linear(
            fit_network(table, parents_in(graph, table.names), seed, shrunk=not table.measurements, curves=True)
        )
    elif posed.experiments:
        families, counts = family_counts(posed, graph)
        variables = table.select(posed.numbering.names).variables
        model = bayesian_network(variables, families, [normalise(own + 1) for own in counts])
    else:
        model = run_em(graph, table, Prior(), seed).model
    return with_provenance(trained_on(model, table), posed.provenance)


def _settings(posed: PosedSearch, knowledge: Knowledge, plan: Plan) -> dict[str, Any]:
    provenance = posed.provenance
    schema = provenance.schema
    lags = {} if provenance.past is None else {"time": schema.time, "lags": schema.lags}
    return {
        "name": plan.name,
        "rows": provenance.n_cases,
        "method": posed.search.method,
        "score": posed.search.score,
        "resamples": plan.n_resamples,
        "local": posed.search.local,
        "bins": schema.bins or DEFAULT_BINS if posed.search.local == "tables" else None,
        "seed": plan.seed,
        "target": plan.target,
        **knowledge.stated,
        **schema.roles,
        **lags,
        "pgmstudy": version("pgmstudy"),
    }
