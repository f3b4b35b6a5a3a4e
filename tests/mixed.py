"""Small networks with measurements, and their densities by brute force."""

from itertools import product

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import logsumexp

from pgmstudy.local.gaussian import Gaussian
from pgmstudy.local.logistic import Logistic
from pgmstudy.local.protocol import grid_of
from pgmstudy.local.table import ProbabilityTable
from pgmstudy.local.terms import Term
from pgmstudy.networks.arrays import as_network
from pgmstudy.networks.mixed import MixedNetwork, to_pgmpy_if_linear
from pgmstudy.tables.scales import Grid, Scale

A = np.array


def linear_gaussian(seed, n=6, density=0.5):
    """A pgmpy network whose variables are not listed in topological order."""
    rng, models = np.random.default_rng(seed), {}
    for child in range(n):
        terms = tuple(Term(f"x{parent}") for parent in range(child) if rng.random() < density)
        models[f"x{child}"] = Gaussian(terms, rng.normal(size=1 + len(terms)), A(rng.uniform(0.3, 2)))
    return to_pgmpy_if_linear(MixedNetwork({name: models[name] for name in map(str, rng.permutation(list(models)))}))


def joint_normal(model):
    """The mean and covariance, labelled. pgmpy's own rounds them."""
    names = sorted(model)
    slopes, levels, deviations = pd.DataFrame(0.0, names, names), pd.Series(0.0, names), pd.Series(0.0, names)
    for cpd in model.cpds:
        slopes.loc[cpd.variable, cpd.evidence] = cpd.beta[1:]
        levels[cpd.variable], deviations[cpd.variable] = cpd.beta[0], cpd.std
    mixing = np.linalg.inv(np.eye(len(names)) - slopes.to_numpy())
    return pd.Series(mixing @ levels, names), pd.DataFrame(mixing * deviations.to_numpy() ** 2 @ mixing.T, names, names)


def conditional_normal(model, target, evidence):
    mean, covariance = joint_normal(model)
    given = list(evidence)
    gain = np.linalg.solve(covariance.loc[given, given], covariance.loc[given, target]) if given else np.zeros(0)
    variance = covariance.loc[target, target] - gain @ covariance.loc[given, target]
    return stats.norm(mean[target] + gain @ (A([evidence[name] for name in given]) - mean[given]), np.sqrt(variance))


def conditional_gaussian(shift=0.0):
    return MixedNetwork(
        {
            "a": ProbabilityTable(("no", "yes"), (), A([0.7, 0.3])),
            "b": Logistic((1, 2, 3), (Term("a", 2),), A([[0, 0.5, -0.2 + shift], [0, 0, 0], [1, -1, 0.4]])),
            "x": Gaussian((Term("b", 3),), A([[0, 1], [0, 0.5], [1, -1], [2, shift]]), A([1.0, 0.6]), ("a",)),
            "y": Gaussian((Term("x"),), A([[0, 1, -1], [0.8, -0.5 + shift, 1.5]]), A([0.5, 1.0, 0.7]), ("b",)),
        }
    )


def curved():
    """Splines, and a logistic child of measurements."""
    splines = Term("x", knots=A([-2.0, 0, 2]))
    return MixedNetwork(
        {
            "a": ProbabilityTable(("no", "yes"), (), A([0.6, 0.4])),
            "x": Gaussian((Term("a", 2),), A([0, -0.5, 0.7]), A(1.0)),
            "y": Gaussian((splines,), A([0, 2, 1, -1, 1, 2.5]), A(0.5)),
            "b": Logistic(("u", "v"), (Term("x"), Term("y")), A([[0, -0.5], [0, 1.5], [0, 0.8]])),
        }
    )


def recorded():
    """Whole numbers, one of them skewed with a mass at zero."""
    scale = Scale(A([-0.5, 0.5, 3.5, 9.5]), A([-3.0, -0.2, 0.8, 2.0]), A([5.0, 0.6]))
    return MixedNetwork(
        {
            "a": ProbabilityTable(("no", "yes"), (), A([0.5, 0.5])),
            "x": Gaussian((Term("a", 2),), A([0, -0.3, 0.3]), A(0.9), scale=scale, grid=Grid(0.0, 1.0)),
            "y": Gaussian((Term("x", scale=scale),), A([10, 2.0]), A(0.8), grid=Grid(0.0, 1.0)),
            "b": Logistic(("u", "v"), (Term("y"),), A([[0, -5], [0, 0.5]])),
        }
    )


def brute_force(model, evidence):
    """Every completion, on a fine mesh for measurements: the columns, and ln of density times cell size."""
    axes, log_cell = {}, 0.0
    for name, local in model.local_models.items():
        if name in evidence:
            axes[name] = A([local.states.index(evidence[name]) if local.states else evidence[name]], float)
        elif local.states:
            axes[name] = np.arange(len(local.states), dtype=float)
        else:
            axes[name] = (
                np.arange(-40, 120.0)
                if grid_of(local)
                else np.arange(-16, 16, 0.0002 if {"x", "y"} & set(evidence) else 0.08)
            )
            log_cell += np.log(axes[name][1] - axes[name][0])
    columns = dict(zip(axes, np.meshgrid(*axes.values(), indexing="ij", sparse=True), strict=True))
    logs = sum(local.log_density(columns[name], columns) for name, local in model.local_models.items()) + log_cell
    return {name: np.broadcast_to(column, logs.shape).ravel() for name, column in columns.items()}, logs.ravel()


def brute_log_density(model, row):
    return logsumexp(brute_force(model, dict(row.dropna()))[1])


def with_every_pattern(data):
    """Row i of the table with the i-th pattern of gaps."""
    patterns = A(list(product([False, True], repeat=data.shape[1])))
    return data.head(len(patterns)).mask(patterns)


def as_tables(model):
    network = as_network(model)
    return MixedNetwork(
        {
            network.names[v]: ProbabilityTable(
                network.states[v], tuple(network.names[p] for p in scope[:-1]), np.exp(network.graph.table(v))
            )
            for v, scope in enumerate(network.graph.scopes())
        }
    )


def with_gaps(data, share, seed=0):
    return data.mask(np.random.default_rng(seed).random(data.shape) < share)


def standard():
    return Gaussian((), A([0.0]), A(1.0))
