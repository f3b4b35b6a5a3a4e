"""The check of fit: from a model and a table to a result."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import t as student

from pgmstudy.errors import DataError, ModelError, require_whole
from pgmstudy.evaluate.fit.classifier import cross_fitted_auc
from pgmstudy.evaluate.fit.misfits import MOST_PAIRED, misfit_tests, worst_shares
from pgmstudy.evaluate.fit.result import FEWEST_TESTED, LEVEL, MISFIT_COLUMNS, FitCheck
from pgmstudy.evaluate.fit.samples import Samples, copies, observed_table, paired_samples
from pgmstudy.evaluate.misfit import holm
from pgmstudy.local.protocol import has_predictor, is_tabular
from pgmstudy.networks.arrays import Model
from pgmstudy.networks.memory import past_of, provenance_of
from pgmstudy.networks.regressions import AnyNetwork, as_any_network
from pgmstudy.notes import note
from pgmstudy.tables.cells import require_columns, require_table
from pgmstudy.tables.repeats import case_counts, some_cases
from pgmstudy.tables.states import Name
from pgmstudy.tables.table import Table

_MOST_ROWS = 5_000
_MOST_CELLS = 200_000
_ROWS_IF_WIDE = 300
_MOST_SLOW_FILLS = 300  # rows with gaps


def check_fit(
    model: Model, data: pd.DataFrame, *, groups: Name | None = None, counts: Name | None = None, seed: int = 0
) -> FitCheck:
    """Say whether a model fits: can its rows be told from real ones, and in which columns and pairs do they differ?

    As many rows are drawn from the model as there are real ones, and rounded like them. Boosted trees try to tell the
    two apart, in three folds, and each column and pair gets a chi-square test. The true model passes at least 95% of
    the time. `pgmstudy.plot.plot_fit` draws the result.

    Args:
        model: Any model that `sample` takes. A binned one is checked on numbers if the table has them and the model
            remembers its training range, and otherwise on bins.
        data: Rows that the model was not learned from. At most 5,000 are used: fewer past 40 columns, and for a
            boosted model so few that about 300 have gaps. Only the columns that are variables are checked. Gaps are
            taken to be missing at random, and filled by a draw from the model, so many gaps hide a misfit. The nearest
            count stands in for one that training never saw.
        groups: A column, such as a patient's number. Rows with the same value stay in one fold and count as one piece
            of evidence. With None, copied rows are treated so.
        counts: A column of whole numbers that says how many cases each row stands for.
        seed: Fixes the draws and the folds.

    Returns:
        A `FitCheck`, with the classifier's `auc`, a `verdict`, and the `misfits`, worst first.

    Examples:
        >>> from pgmstudy.infer import sample
        >>> from pgmstudy.models import sinus_network
        >>> rows = sample(sinus_network(), 1000)
        >>> check_fit(sinus_network(), rows).verdict
        'passes'
        >>> rows["Nose"] = rows["Nose"].sample(frac=1, random_state=0).array
        >>> check_fit(sinus_network(), rows).misfits.loc[0, ["first", "second"]].tolist()
        ['Sinus', 'Nose']
    """
    require_table(data)
    if past_of(model) is not None:
        raise ModelError("The check of fit is for rows that are not in time. Score this model with log_likelihood.")
    if groups is None:
        return check_rows(model, data, None, counts, seed)
    require_columns(data, [groups], "column of groups")
    if data[groups].isna().any():
        raise DataError(f"The group column {str(groups)!r} has missing cells. Give every row its group.")
    rows = data if groups in model else data.drop(columns=[groups])
    return check_rows(model, rows, pd.factorize(data[groups])[0], counts, seed)


def check_rows(
    model: Model, data: pd.DataFrame, group_of: np.ndarray | None, counts: Name | None, seed: int
) -> FitCheck:
    require_whole("seed", seed, 0)
    rng = np.random.default_rng([seed, 2])
    network = as_any_network(model)
    cases = np.ones(len(data)) if counts is None else case_counts(data, counts)
    counted = np.flatnonzero(cases)
    table = replace(observed_table(network, data.iloc[counted]), counts=cases[counted])

    notes = []
    if (provenance := provenance_of(model)) is not None and provenance.digest == table.digest:
        notes.append(note("checked_on_training_rows"))
    used = {*network.columns_in(data).values(), counts}
    if others := [name for name in data.columns if name not in used]:
        notes.append(note("not_in_model", others))
    if unseen := [name for name in network.names if name not in table.columns]:
        notes.append(note("variables_without_values", unseen))
    if len(table.columns) > MOST_PAIRED:
        notes.append(note("some_pairs_checked", n_columns=MOST_PAIRED))

    has_value = np.flatnonzero(table.frame.notna().any(axis=1))
    most = _most_rows(network, table.take(has_value))
    chosen = has_value[some_cases(len(has_value), table.weights[has_value], most, rng)]
    if len(chosen) < FEWEST_TESTED:
        return FitCheck(len(chosen), len(chosen), notes=tuple(notes))
    table = replace(table.take(chosen), counts=None, index=pd.RangeIndex(len(chosen)))
    samples = paired_samples(model, table, rng)
    if any(np.isnan(each.values).any() for each in samples):
        notes.append(note("gaps_copied"))
    group_of = copies(table, samples) if group_of is None else group_of[counted[chosen]]
    return replace(_tested(samples, pd.factorize(group_of)[0], rng), notes=tuple(notes))


def _most_rows(network: AnyNetwork, table: Table) -> int:
    most = float(np.clip(_MOST_CELLS // len(network.names), _ROWS_IF_WIDE, _MOST_ROWS))
    # Without these abilities, as with boosted trees, filling a row takes some twenty times as long.
    if not all(is_tabular(local) or has_predictor(local) for local in getattr(network, "models", ())):
        share_with_gaps = np.average(table.frame.isna().any(axis=1), weights=table.weights)
        most = min(most, _MOST_SLOW_FILLS / max(share_with_gaps, 1e-9))
    return int(most)


def _tested(samples: list[Samples], group_of: np.ndarray, rng: np.random.Generator) -> FitCheck:
    n_rows = len(group_of)
    n_groups = int(group_of.max()) + 1
    if n_groups < FEWEST_TESTED:
        return FitCheck(n_rows, n_groups)
    auc, stderr = cross_fitted_auc(samples, group_of, rng)
    reach = float(student.ppf(1 - LEVEL / 2, n_groups - 1)) * stderr
    # Half of the level goes to the classifier, and half to all the columns and pairs.
    of_classifier = 2 * student.sf((auc - 0.5) / max(stderr, 1e-12), n_groups - 1)
    tests = misfit_tests(samples, group_of)
    tests["p_value"] = np.minimum(2 * holm(tests["p_value"].to_numpy()), 1)
    tests["differs"] = tests["p_value"] < LEVEL
    tests = tests.sort_values(["differs", "size"], ascending=False, kind="stable", ignore_index=True)
    names = np.array([*(each.name for each in samples), ""], object)  # no second column, -1, picks the last
    return FitCheck(
        rows=n_rows,
        groups=n_groups,
        auc=auc,
        lower=max(auc - reach, 0.0),
        upper=min(auc + reach, 1.0),
        p_value=float(min(of_classifier, tests["p_value"].min())),
        misfits=tests.assign(first=names[tests["first"]], second=names[tests["second"]])[MISFIT_COLUMNS],
        shares=worst_shares(samples, tests, n_rows),
    )
