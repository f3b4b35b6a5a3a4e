"""Penetrance by age, as a liability class for each year of life."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pgmstudy.engine.discrete.factor_graph import MISSING
from pgmstudy.errors import DataError, ModelError, listing
from pgmstudy.models.pedigree.codes import read_numbers, read_sex
from pgmstudy.models.pedigree.columns import column_key
from pgmstudy.models.pedigree.families import AFFECTED, Pedigree
from pgmstudy.models.pedigree.lineage import SEXES, name_of
from pgmstudy.notes import warn
from pgmstudy.tables.states import as_number

OLDEST = 125
_AGE_NAMES = ("age", "ageyears", "currentage", "endage", "lastage")
_ONSET_NAMES = ("onset", "ageatonset", "ageofonset", "onsetage", "ageatdiagnosis")
_AGE_ADVICE = f"An age is a number of years from 0 to {OLDEST}."


@dataclass(frozen=True, eq=False)
class AgePenetrance:
    """`table` is the chance of being affected by an age, for each genotype. Its index is the age, or sex and age."""

    table: pd.DataFrame

    @property
    def sexes(self) -> list[str | None]:
        return [*SEXES] if self.table.index.nlevels > 1 else [None]

    @property
    def ages(self) -> list[int]:
        """Those in the table, up to the last that it has for everyone."""
        last = min(self._rows(sex).index[-1] for sex in self.sexes)
        return sorted(age for age in self.table.index.unique("age").tolist() if age <= last)

    @cached_property
    def cumulative(self) -> np.ndarray:
        """Sex x year x pair, on straight lines between the table's ages, and from no risk at birth to the first."""
        years = np.arange(self.ages[-1] + 1)
        rows = (self._rows(sex).reindex(range(OLDEST + 1)) for sex in self.sexes)
        return np.array([row.fillna(row.iloc[:1].fillna(0)).interpolate().loc[years] for row in rows])

    def classes(self) -> dict[str, np.ndarray]:
        """Each pair's chance of being affected by an age, and of onset in that very year."""
        kinds = {"age": self.cumulative, "onset at": np.diff(self.cumulative, axis=1, prepend=0).clip(0)}
        return {
            f"{f'{sex}, ' if sex else ''}{kind} {year}": risks
            for kind, chances in kinds.items()
            for sex, by_year in zip(self.sexes, chances, strict=True)
            for year, risks in enumerate(by_year)
        }

    def codes(self, pedigree: Pedigree, needed: np.ndarray) -> np.ndarray:
        """Each person's place among `classes`. Those in the mask `needed` must have one."""
        table, n, (n_sexes, n_years, _) = pedigree.table, len(pedigree), self.cumulative.shape
        age, onset = recorded_ages(pedigree)
        years, sex = np.where(np.isnan(onset), age, onset), self.sex_codes(pedigree.lineage.sex[:n])
        for lacking, what in ((np.isnan(years), "an age"), (sex == MISSING, "a sex")):
            if (lacking := lacking & needed[:n]).any():
                raise DataError(
                    f"{name_of(table, int(lacking.argmax()))} needs {what}, on which the penetrance depends. Fill it "
                    f"in, in a column {what.split()[1]!r}, or leave their phenotype empty, so that it is not used."
                )
        if len(older := table["id"][(years >= n_years) & needed[:n]]):
            warn(f"The penetrance ends at age {n_years - 1}, which is therefore used for {listing(older)}.")
        codes = (~np.isnan(onset) * n_sexes + sex) * n_years + np.minimum(years, n_years - 1)
        codes = np.where(np.isnan(years) | (sex == MISSING), MISSING, codes).astype(np.int64)
        return np.pad(codes, (0, len(needed) - n), constant_values=MISSING)

    def sex_codes(self, sex: np.ndarray) -> np.ndarray:
        if len(self.sexes) == 1:
            return np.zeros_like(sex)
        return np.select([sex == code for code in SEXES.values()], range(len(SEXES)), MISSING)

    def _rows(self, sex: str | None) -> pd.DataFrame:
        return self.table if sex is None else self.table.loc[sex]


def age_columns(table: pd.DataFrame) -> list[Hashable | None]:
    """The columns of the age and of the age at onset."""
    names = {column_key(name): name for name in table}
    return [next((names[key] for key in keys if key in names), None) for keys in (_AGE_NAMES, _ONSET_NAMES)]


def recorded_ages(pedigree: Pedigree) -> tuple[np.ndarray, np.ndarray]:
    """Everyone's age in completed years, and the age at onset of those who are affected; NaN if unknown."""
    table = pedigree.table
    age, onset = (np.floor(read_numbers(table, name, OLDEST, _AGE_ADVICE).to_numpy()) for name in age_columns(table))
    is_affected = (pedigree.phenotypes == AFFECTED).to_numpy()
    for wrong, fault in (((onset > 0) & ~is_affected, "is not recorded as affected"), (onset > age, "is younger")):
        if wrong.any():
            raise DataError(f"{name_of(table, int(wrong.argmax()))} has an age at onset, but {fault}.")
    return age, np.where(is_affected, onset, np.nan)


def read_age_penetrance(given: pd.DataFrame, pairs: Sequence[str], raised: Sequence[int] | None) -> AgePenetrance:
    """`raised` marks the genotypes at risk, if the mode of inheritance says which they are."""
    given = given if given.index.names == [None] else given.reset_index()
    given = given.rename(columns=lambda name: name if name in pairs else column_key(name))
    keys = ["sex", "age"] if "sex" in given else ["age"]
    names = sorted(name for name in given if name not in keys)
    if names in (["penetrance"], ["penetrance", "phenocopy"]) and raised and any(raised):
        chosen = ["penetrance" if at_risk else "phenocopy" for at_risk in raised]
    else:
        chosen = ["noncarrier", "carrier", "carrier"] if names in (["carrier"], ["carrier", "noncarrier"]) else [*pairs]
    if (
        "age" not in given
        or given.empty
        or given.columns.has_duplicates
        or (chosen == [*pairs] and names != sorted(pairs))
    ):
        raise ModelError(
            f"Penetrance by age needs a column 'age', perhaps 'sex', and then {listing(pairs)}; or 'carrier' and "
            "perhaps 'noncarrier'; or, with a dominant or recessive mode, 'penetrance' and perhaps 'phenocopy'. "
            f"This table has {listing(given.columns)}."
        )
    numbers = given.reindex(columns=["age", *chosen], fill_value=0).map(as_number).astype(float)
    table = numbers.iloc[:, 1:].set_axis(pd.Index(pairs), axis=1)
    if not numbers["age"].isin(range(OLDEST + 1)).all():
        raise ModelError(f"The penetrance needs ages in whole years up to {OLDEST}, not {listing(given['age'])}.")
    for row, pair in np.argwhere(~(table.ge(0) & table.le(1))):
        raise ModelError(
            f"The penetrance at age {given['age'].iloc[row]} in column {chosen[pair]!r} must be a number from 0 to 1, "
            f"such as 0.45 for 45%, not {given[chosen[pair]].astype(object).fillna('empty').iloc[row]}."
        )
    table["age"] = numbers["age"].astype(int)
    if "sex" in given:
        table["sex"] = read_sex(given.assign(id="a row of the penetrance"))
        if set(table["sex"]) != set(SEXES):
            raise ModelError("Penetrance by sex needs rows for male and for female, and a sex in every row.")
    table = table.set_index(keys).sort_index()
    if table.index.has_duplicates:
        raise ModelError(f"The penetrance has two rows for age {table.index[table.index.duplicated()][0]}.")
    if (falls := (table.groupby("sex") if "sex" in given else table).diff().lt(0).any(axis=1)).any():
        raise ModelError(f"The penetrance falls at age {falls.idxmax()}. Give the cumulative risk by each age.")
    return AgePenetrance(table)
