"""A latent-class model: the columns are independent given one hidden variable."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from pgmstudy.engine.discrete.mixture import fit_mixture
from pgmstudy.learn.learner import Task
from pgmstudy.networks.arrays import bayesian_network
from pgmstudy.tables.coding import Variables
from pgmstudy.tables.states import Name
from pgmstudy.tables.table import Table

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork


def latent_classes(table: Table, task: Task) -> DiscreteBayesianNetwork:
    """A network in which one hidden variable is the only parent of every column. Cells may be missing.

    The number of classes and the smoothing are chosen on rows held out of the table. Up to four fits are pooled, so the
    classes overlap: they serve as a density, and are not clusters to be read.
    """
    shares, tables = fit_mixture(
        table.codes, table.variables.cards, np.random.default_rng(task.seed), table.fit_weights
    )
    classes = tuple(f"class_{number + 1}" for number in range(len(shares)))
    variables = Variables((*table.names, _unused_name(table.names)), (*table.variables.states, classes))
    hidden = len(table.names)
    model = bayesian_network(variables, [*((hidden, column) for column in range(hidden)), (hidden,)], [*tables, shares])
    model.latents = {variables.names[hidden]}
    return model


def _unused_name(columns: tuple[Name, ...]) -> str:
    # A column that differs only in case or padding would be taken for a misspelling of the variable.
    name, taken = "latent_class", {str(column).strip().casefold() for column in columns}
    while name in taken:
        name += "_"
    return name
