"""A latent-class model: the columns are independent given one hidden variable."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pgmstudy.engine.discrete.mixture import fit_mixture
from pgmstudy.errors import require_whole
from pgmstudy.networks.arrays import bayesian_network
from pgmstudy.tables.coding import Name, Variables, code_table

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork


def latent_classes(data: pd.DataFrame, seed: int = 0) -> DiscreteBayesianNetwork:
    """A network in which one hidden variable is the only parent of every column. Cells may be missing.

    The number of classes and the smoothing are chosen on rows held out of `data`. Up to four fits are pooled, so the
    classes overlap: they serve as a density, and are not clusters to be read.
    """
    require_whole("seed", seed, 0)
    table = code_table(data)
    shares, tables = fit_mixture(table.codes, table.cards, np.random.default_rng(seed))
    classes = tuple(f"class_{number + 1}" for number in range(len(shares)))
    variables = Variables((*table.names, _unused_name(table.names)), (*table.states, classes))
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
