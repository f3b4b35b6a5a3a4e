"""What a check of fit found, and that in words."""

import math
from dataclasses import dataclass, field
from html import escape

import pandas as pd

from pgmstudy.evaluate.fit.histograms import SHARE_COLUMNS
from pgmstudy.notes import Note

LEVEL = 0.05
POOR_AUC = 0.65
FEWEST_TESTED = 30  # independent rows or groups
FEWEST_PASSING = 100
MISFIT_COLUMNS = ["first", "second", "size", "p_value", "differs"]

_MOST_NAMED = 3


@dataclass(frozen=True, eq=False, repr=False)
class FitCheck:
    """What `check_fit` found. Printing it gives the answer in words.

    With fewer than 30 rows or groups nothing is tested: the figures are NaN, and the tables empty.

    Attributes:
        rows: The number of real rows that were used. As many were simulated.
        groups: The number of independent pieces among them: groups, or rows without their copies.
        auc: The area under the ROC curve of a classifier that tells real rows from simulated ones. It is about 0.5 for
            the true model, and 1 if every row gives itself away.
        lower: The lower end of its 95% interval.
        upper: The upper end.
        p_value: Of the classifier and all the misfits together. For the true model it is below 0.05 in at most 5% of
            tables.
        misfits: A row for each column (`first`, with an empty `second`) and pair, worst first, with their names as
            text. A pair is tested on its dependence alone, whatever is wrong with each of its columns.

            - `size`: Cramér's V of real against simulated, less what chance gives. It runs from 0 to 1.
            - `p_value`: adjusted for all the tests.
            - `differs`: whether that is below 0.05. These rows come first.
        shares: The histograms of the three worst columns and the three worst pairs: the `real` and the `simulated`
            share of each `first_value`, or of each combination with a `second_value`. Numbers are in ranges.
        notes: A `Note` on each thing that limits the check, such as a column that the model lacks.
    """

    rows: int
    groups: int
    auc: float = math.nan
    lower: float = math.nan
    upper: float = math.nan
    p_value: float = math.nan
    misfits: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=MISFIT_COLUMNS))
    shares: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=SHARE_COLUMNS))
    notes: tuple[Note, ...] = ()

    @property
    def verdict(self) -> str:
        """One of "passes", "differs", "fits poorly" and "too few rows".

        A model differs if `p_value` is below 0.05, and fits poorly if `auc` is then 0.65 or more. To pass takes at
        least 100 rows or groups.
        """
        if self.p_value < LEVEL:
            return "fits poorly" if self.auc >= POOR_AUC else "differs"
        return "passes" if self.groups >= FEWEST_PASSING else "too few rows"

    def __repr__(self) -> str:
        return " ".join([fit_sentence(self, "the model", "real"), *self.notes])

    def _repr_html_(self) -> str:
        worst = self.misfits.head(10).to_html(index=False, float_format="{:.3g}".format) if len(self.misfits) else ""
        return f"<p>{escape(repr(self))}</p>{worst}"


def fit_sentence(check: FitCheck, model: str, kind_of_rows: str) -> str:
    rows = f"{check.rows:,} {kind_of_rows} row{'' if check.rows == 1 else 's'}"
    auc = f"AUC {check.auc:.2f}, where 0.5 is chance"
    if check.verdict == "too few rows":
        groups = f" in {check.groups:,} group{'' if check.groups == 1 else 's'}" if check.groups < check.rows else ""
        return f"There are too few rows to say whether {model} fits: {rows}{groups}."
    if check.verdict == "passes":
        return f"Rows drawn from {model} cannot be told from {rows} ({auc})."
    differing = check.misfits[check.misfits["differs"]].head(_MOST_NAMED)
    names = [" with ".join(filter(None, pair)) for pair in differing[["first", "second"]].to_numpy()]
    where = f"most of all in {'; '.join(names)}" if names else "though in no one column or pair"
    if check.verdict == "fits poorly":
        return f"{model[0].upper()}{model[1:]} fits poorly: its rows can be told from {rows} ({auc}), {where}."
    how = "detectably but not greatly" if check.upper < POOR_AUC else "detectably"
    return f"Rows drawn from {model} differ {how} from {rows} ({auc}), {where}."
