"""Small models, and their answers by enumeration. Nothing here uses pgmstudy."""

import itertools
import math

import numpy as np
import pandas as pd
from pgmpy.factors.discrete import DiscreteFactor, TabularCPD
from pgmpy.models import DiscreteBayesianNetwork, DiscreteMarkovNetwork


def network(states, tables):
    """`tables` maps (child, *parents) to rows of P(child | parents), the last parent changing fastest."""
    model = DiscreteBayesianNetwork()
    model.add_nodes_from(states)
    for (child, *parents), rows in tables.items():
        model.add_edges_from([(parent, child) for parent in parents])
        values = np.array(rows, dtype=float).reshape(-1, len(states[child])).T
        cards = [len(states[parent]) for parent in parents]
        names = {name: list(states[name]) for name in (child, *parents)}
        model.add_cpds(TabularCPD(child, len(values), values, parents or None, cards or None, names))
    return model


def two_nodes():
    """A -> B, with A fair, P(B=1 | A=0) = 0.1 and P(B=1 | A=1) = 0.8."""
    return network({"A": [0, 1], "B": [0, 1]}, {("A",): [0.5, 0.5], ("B", "A"): [[0.9, 0.1], [0.2, 0.8]]})


def random_states(seed, n=5):
    """Variables with one to three states."""
    rng = np.random.default_rng(seed)
    return {f"v{i}": [f"s{k}" for k in range(rng.choice([1, 2, 2, 3, 3]))] for i in range(n)}


def random_network(states, seed, zeros=0.0):
    """A random graph and tables, with the variables and their states in a shuffled order."""
    rng = np.random.default_rng(seed)
    order = [str(name) for name in rng.permutation(list(states))]
    shuffled = {name: [str(state) for state in rng.permutation(states[name])] for name in order}
    tables = {}
    for i, name in enumerate(order):
        parents = [other for other in order[:i] if rng.random() < 0.45][:3]
        shape = (math.prod(len(states[parent]) for parent in parents), len(states[name]))
        rows = (0.05 + rng.random(shape)) * (rng.random(shape) >= zeros)
        rows[rows.sum(axis=1) == 0, 0] = 1
        tables[(name, *parents)] = rows / rows.sum(axis=1, keepdims=True)
    return network(dict(sorted(shuffled.items(), key=lambda _: rng.random())), tables)


def markov(states, factors):
    """`factors` is a list of (scope, values)."""
    model = DiscreteMarkovNetwork()
    model.add_nodes_from(states)
    for scope, values in factors:
        model.add_edges_from(itertools.combinations(scope, 2))
        names = {name: list(states[name]) for name in scope}
        model.add_factors(DiscreteFactor(list(scope), [len(states[name]) for name in scope], values, names))
    return model


def random_markov(states, seed):
    rng = np.random.default_rng(seed)
    scopes = [[name] for name in states]
    scopes += [[str(name) for name in rng.permutation(list(states))[: rng.integers(2, 4)]] for _ in range(len(states))]
    return markov(states, [(scope, 0.1 + 3 * rng.random([len(states[name]) for name in scope])) for scope in scopes])


def weights(model):
    """The product of the model's tables for every assignment, as a Series over its variables in sorted order."""
    factors = model.cpds if isinstance(model, DiscreteBayesianNetwork) else model.factors
    states = dict(sorted({name: sorted(f.state_names[name]) for f in factors for name in f.variables}.items()))
    index = pd.MultiIndex.from_product(states.values(), names=list(states))
    rows = [dict(zip(states, values, strict=True)) for values in index]
    cells = [[f.values[tuple(f.state_names[v].index(row[v]) for v in f.variables)] for f in factors] for row in rows]
    return pd.Series(np.prod(cells, axis=1), index)


def joint(model):
    table = weights(model)
    return table / table.sum()


def given(table, evidence):
    """The part of a joint table that agrees with the evidence, not normalised. Missing values are skipped."""
    keep = np.ones(len(table), dtype=bool)
    for name, value in dict(evidence).items():
        if not pd.isna(value):
            keep &= table.index.get_level_values(name) == value
    return table[keep]


def rows_with_gaps(table, n, seed, missing=0.3):
    """Rows drawn from a joint table, with cells removed at random."""
    rng = np.random.default_rng(seed)
    rows = table.index.to_frame(index=False).iloc[rng.choice(len(table), n, p=table.to_numpy())].astype(object)
    return rows.mask(rng.random(rows.shape) < missing).set_axis(rng.permutation(n) + 100)
