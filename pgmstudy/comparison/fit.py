"""Whether the model that is recommended for density fits at all, on rows that it has not seen."""

from dataclasses import dataclass, replace

from pgmstudy.comparison.design import Design
from pgmstudy.comparison.trials import Outcome, Trial, fitted_case
from pgmstudy.engine.cases import at_rows
from pgmstudy.evaluate.fit.check import check_rows
from pgmstudy.evaluate.fit.result import FEWEST_TESTED, FitCheck
from pgmstudy.networks.graphs import has_tables
from pgmstudy.networks.memory import trained_on

_MOST_MISFITS = 200  # a wide table has thousands of pairs


@dataclass(frozen=True)
class Check(Trial):
    """Of one fold only: another fold's model has seen these rows, so pooling them would bias the classifier."""


def checked_fold(design: Design, trial: Check) -> Outcome:
    n_rows = int((design.fold_of == trial.fold).sum())
    if n_rows < FEWEST_TESTED:
        return Outcome(fit_check=FitCheck(n_rows, n_rows))
    case, train, _ = fitted_case(design, trial)
    model = case.fitted.model
    if not has_tables(design.learners[trial.learner].fixed):
        model = trained_on(model, train.table)
    rows = replace(case.rows, positions=design.representative(case.rows.positions))
    group_of = at_rows(design.group_of, rows.positions)
    if group_of is None and design.table.survey_weights is not None:
        group_of = rows.positions
    check = check_rows(model, rows.typed, group_of, None, design.task.seed)
    return Outcome(fit_check=replace(check, misfits=check.misfits.head(_MOST_MISFITS)))
