"""The learners that a comparison knows by name, and users' own."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeAlias

import networkx as nx
import pandas as pd

from pgmstudy.comparison.baselines import LogisticBaseline, TextBaseline
from pgmstudy.errors import ModelError, PgmStudyError, require_choice
from pgmstudy.learn.parameters import fit_em
from pgmstudy.learn.structure import learn_structure
from pgmstudy.networks.arrays import as_network
from pgmstudy.networks.graphs import Structure, as_digraph, has_tables
from pgmstudy.tables.coding import Name
from pgmstudy.tables.schema import require_columns

Learners: TypeAlias = "str | Sequence[Any] | Mapping[str, Any] | None"

_EM_TOLERANCE = 1e-5  # nats per row: far below any difference that a comparison can resolve


@dataclass(frozen=True)
class Options:
    """What the built-in learners are told. `knowledge` holds learn_structure's keywords for known structure."""

    target: Name | None = None
    text: Name | None = None
    score: str = "bic"
    pseudo_count: float = 1.0
    knowledge: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Learner:
    """`fit(train, options, seed)` gives a pgmpy model, a graph that still needs tables, or a baseline."""

    fit: Callable[[pd.DataFrame, Options, int], Any]
    needs_target: bool = False
    gives_network: bool = True
    searches: bool = False  # its graph comes from the data, so its edges' stability means something
    fixed: Any = None  # a user's graph or finished model
    most_columns: float = float("inf")  # past these it is not a default
    most_cells: float = float("inf")

    def trained(self, train: pd.DataFrame, options: Options, seed: int) -> Any:
        fitted = self.fit(train, options, seed)
        if not isinstance(fitted, nx.Graph | list) or has_tables(fitted):
            return fitted
        if isinstance(fitted, nx.Graph) and not fitted.is_directed():
            from pgmstudy.learn.markov.parameters import fit_markov_network

            return fit_markov_network(fitted, train, seed=seed)
        dag = as_digraph(_oriented(fitted))
        dag.add_nodes_from(train.columns)
        return fit_em(dag, train, options.pseudo_count, tolerance=_EM_TOLERANCE, seed=seed).model


def _oriented(structure: Structure) -> Structure:
    """Any DAG of a PDAG's class, since all of them hold the same distributions."""
    if not getattr(structure, "undirected_edges", None):
        return structure
    from pgmstudy.engine.cpdag import consistent_extension
    from pgmstudy.networks.patterns import MixedGraph, as_mixed

    graph = as_mixed(structure)
    dag = consistent_extension(graph.adjacency)
    if dag is None:
        raise ModelError("No DAG fits the graph: its undirected edges cannot be oriented without a new v-structure.")
    return [(source, target) for source, target, _ in MixedGraph(graph.names, dag).edges()]


def _structure(method: str, train: pd.DataFrame, options: Options, seed: int) -> Structure:
    # These three are baselines with a fixed shape, which what is known of the true graph would only spoil.
    knowledge = {} if method in ("independent", "naive_bayes", "tan") else options.knowledge
    return learn_structure(train, method, options.score, seed, target=options.target, **knowledge)


def _discriminative(method: str, train: pd.DataFrame, options: Options, seed: int) -> Any:
    from pgmstudy.learn.discriminative import fit_discriminative

    return fit_discriminative(_structure(method, train, options, seed), train, options.target)


def _averaged(train: pd.DataFrame, options: Options, seed: int) -> Any:
    from pgmstudy.learn.averaging import average_models

    return average_models(train, seed=seed)


def _markov(train: pd.DataFrame, options: Options, seed: int) -> Structure:
    from pgmstudy.learn.markov.structure import learn_markov_structure

    return learn_markov_structure(train, seed=seed)


def _logistic(train: pd.DataFrame, options: Options, seed: int) -> Any:
    return LogisticBaseline(train, options.target)


def _text(settings: Mapping[str, Any], train: pd.DataFrame, options: Options, seed: int) -> Any:
    return TextBaseline(train, options.target, options.text, **settings)


def _given(model: Any, train: pd.DataFrame, options: Options, seed: int) -> Any:
    return model


def _called(function: Callable[[pd.DataFrame], Any], train: pd.DataFrame, options: Options, seed: int) -> Any:
    fitted = function(train.copy())
    if not isinstance(fitted, nx.Graph | list):
        raise ModelError(f"It returned {type(fitted).__name__}, not a pgmpy model or a graph.")
    return fitted


DEFAULTS = {
    "independent": Learner(partial(_structure, "independent")),
    "naive_bayes": Learner(partial(_structure, "naive_bayes"), needs_target=True),
    "tan": Learner(partial(_structure, "tan"), needs_target=True, searches=True),
    "chow_liu": Learner(partial(_structure, "chow_liu"), searches=True),
    "hill_climb": Learner(partial(_structure, "hill_climb"), searches=True),
    "order": Learner(partial(_structure, "order"), searches=True),
    "pc": Learner(partial(_structure, "pc"), searches=True, most_columns=100, most_cells=5e6),
    "discriminative": Learner(partial(_discriminative, "naive_bayes"), needs_target=True, most_cells=1e7),
    "logistic_regression": Learner(_logistic, needs_target=True, gives_network=False, most_cells=1e7),
}
BUILT_IN = DEFAULTS | {
    "discriminative_tan": Learner(partial(_discriminative, "tan"), needs_target=True),
    "averaged": Learner(_averaged, gives_network=False),
    "markov": Learner(_markov, searches=True),
}
_TEXT_SETTINGS: dict[str, dict[str, Any]] = {
    "multinomial": {},
    "bernoulli": {"event_model": "bernoulli"},
    "bigrams": {"ngrams": 2},
    "nb_weighted": {"ngrams": 2, "nb_weighted": True},
}
FOR_TEXT = {
    name: Learner(partial(_text, settings), needs_target=True, gives_network=False)
    for name, settings in _TEXT_SETTINGS.items()
}


def default_learners(options: Options, shape: tuple[int, int]) -> tuple[dict[str, Learner], list[str]]:
    """The learners for a table of this shape, and a note for each that is left out for its size."""
    if options.text is not None:
        return dict(FOR_TEXT), []
    chosen, notes = {}, []
    for name, learner in DEFAULTS.items():
        if learner.needs_target and options.target is None:
            continue
        if shape[1] > learner.most_columns or shape[0] * shape[1] > learner.most_cells:
            notes.append(
                f"{name} is left out because it would be slow on {shape[0]:,} rows by {shape[1]:,} columns. "
                "Name it among the learners to run it all the same."
            )
        else:
            chosen[name] = learner
    return chosen, notes


def named_learners(learners: Learners, options: Options) -> dict[str, Learner]:
    """Users' learners by name. In a list, one that has no name of its own is called after what it is."""
    if isinstance(learners, str | nx.Graph) or callable(learners):
        learners = [learners]
    given = learners.items() if isinstance(learners, Mapping) else [(_own_name(spec), spec) for spec in learners or ()]
    chosen: dict[str, Learner] = {}
    for name, spec in given:
        unique, copy = str(name), 1
        while unique in chosen:
            copy += 1
            unique = f"{name}_{copy}"
        chosen[unique] = _learner(str(name), spec, options)
    return chosen


def require_known_nodes(learners: Mapping[str, Learner], data: pd.DataFrame) -> None:
    for name, learner in learners.items():
        if learner.fixed is not None and not has_tables(learner.fixed):
            require_columns(data, list(learner.fixed.nodes), f"column in the graph {name!r}:")


def _own_name(spec: Any) -> str:
    if isinstance(spec, str):
        return spec
    return (
        getattr(spec, "__name__", "learner").strip("<>") if callable(spec) else "model" if has_tables(spec) else "graph"
    )


def _learner(name: str, spec: Any, options: Options) -> Learner:
    known = BUILT_IN if options.text is None else FOR_TEXT
    if isinstance(spec, str) or options.text is not None:
        require_choice("learner", spec if isinstance(spec, str) else name, known)
        if known[spec].needs_target and options.target is None:
            raise PgmStudyError(f"The learner {spec!r} needs a target.")
        return known[spec]
    if callable(spec):
        return Learner(partial(_called, spec), searches=True)
    if has_tables(spec):
        as_network(spec)
    elif not isinstance(spec, nx.Graph) or spec.is_directed():
        spec = as_digraph(_oriented(spec))
    return Learner(partial(_given, spec), fixed=spec)
