"""One person's risk, now and by later ages."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pgmstudy.engine.discrete.factor_graph import MISSING
from pgmstudy.errors import DataError, PgmStudyError
from pgmstudy.models.pedigree.ages import recorded_ages
from pgmstudy.models.pedigree.families import AFFECTED, UNAFFECTED, Pedigree
from pgmstudy.models.pedigree.lineage import name_of
from pgmstudy.models.pedigree.locus import Inheritance
from pgmstudy.models.pedigree.records import read_records


def one_in(chance: float) -> str:
    """A chance as a counsellor says it. Rounding never turns a doubt into a certainty."""
    if chance < 1e-12 or chance > 1 - 1e-12:
        return "certain" if chance > 0.5 else "none"
    if chance > 0.505:
        return "over 99 in 100" if chance > 0.99 else f"{100 * chance:.0f} in 100"
    return f"1 in {1 / chance:,.0f}" if chance < 0.1 else f"1 in {1 / chance:.2g}"


def risk_table(
    model: Inheritance, pedigree: Pedigree, person: int, posterior: np.ndarray, by_age: Sequence[float] | None
) -> dict[str, float]:
    """The chance of each phenotype now if it is not recorded, and of being affected by later ages."""
    records, risks = read_records(model, pedigree), {}
    if records.phenotype[person] == MISSING and records.liability[person] != MISSING:
        now = posterior @ model.penetrance[records.liability[person], model.locus.pair_of_state]
        risks = {
            f"{name} now": chance for name, chance in zip(model.phenotypes, now, strict=True) if name != UNAFFECTED
        }
    if by_age is None and (model.by_age is None or pedigree.phenotypes.iloc[person] == AFFECTED):
        return risks
    return risks | risks_by_age(model, pedigree, person, posterior, by_age)


def risks_by_age(
    model: Inheritance, pedigree: Pedigree, person: int, posterior: np.ndarray, by_age: Sequence[float] | None
) -> dict[str, float]:
    """Without `by_age`, for the later ages of the penetrance table."""
    curve, who, status = model.by_age, name_of(pedigree.table, person), pedigree.phenotypes.iloc[person]
    if curve is None:
        raise PgmStudyError(
            "A risk by age needs penetrance by age: a table with the columns age, AA, Aa and aa, for biallelic "
            "(--penetrance)."
        )
    if status == AFFECTED:
        raise DataError(f"{who} is already affected, and so has no risk by a later age.")
    if (sex := curve.sex_codes(pedigree.lineage.sex)[person]) == MISSING:
        raise DataError(f"{who} needs a sex, on which the penetrance depends.")
    cumulative, last = curve.cumulative[sex][:, model.locus.pair_of_state], curve.ages[-1]
    today = int(np.nan_to_num(recorded_ages(pedigree)[0][person]))
    is_well = bool(status == UNAFFECTED)
    so_far = cumulative[min(today, last)] * is_well
    risks = {}
    for age in [age for age in curve.ages if age > today] if by_age is None else by_age:
        if age not in range(today, last + 1):
            raise PgmStudyError(
                f"A risk by age {age} cannot be given. It is for a whole number of years, not below the {today} of "
                f"{who} and not above the {last} at which the penetrance ends."
            )
        # The posterior already allows for being well today; a genotype that rules this out has no weight.
        ahead = np.divide(cumulative[int(age)] - so_far, 1 - so_far, out=np.zeros(len(so_far)), where=so_far < 1)
        risks[f"affected by age {age:g}" + f", given unaffected at {today}" * is_well] = float(posterior @ ahead)
    return risks


def with_one_in(risks: dict[str, float]) -> pd.DataFrame:
    chances = pd.Series(risks, name="probability").rename_axis("outcome").clip(0, 1)
    return chances.to_frame().assign(risk=chances.map(one_in))
