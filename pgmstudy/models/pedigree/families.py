"""A checked table of people and their parents."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from html import escape
from itertools import pairwise

import numpy as np
import pandas as pd

from pgmstudy.errors import DataError, listing, require_choice, suggestion
from pgmstudy.limits import require_within
from pgmstudy.models.pedigree.lineage import SEXES, inbreeding_coefficients, kinship_matrix, trace_lineage
from pgmstudy.tables.states import as_number, sort_key, to_python

MAX_PEOPLE = 2_000_000
AFFECTED, UNAFFECTED = "affected", "unaffected"


def name_key(name: object) -> str:
    """The same for the id 7 and the id "7", and however many spaces part two words."""
    return " ".join(str(to_python(name)).split())


class Pedigree:
    """People, their parents and what was recorded about them. Make one with `read_pedigree`; methods return new ones.

    Args:
        table: A row for each person, with the standard names and values that `read_pedigree` gives.
        status_codes: What each phenotype stands for: "affected", "unaffected" or None for unknown. Without it,
            phenotypes are taken as they are written.

    Attributes:
        table: The columns id, father, mother, sex and phenotype; family, genotype, liability, proband, mztwin and
            those of a test if they were given; and any others.
    """

    def __init__(self, table: pd.DataFrame, status_codes: Mapping[Hashable, str | None] | None = None) -> None:
        require_within("The pedigree", len(table), MAX_PEOPLE, "people", "Split the file by family.")
        self.table = table.reset_index(drop=True)
        self.lineage = trace_lineage(self.table)
        # What 0, 1 and 2 mean is settled on the whole file, because one family may show only some of them.
        self.status_codes = dict(status_codes or {})

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        people = "1 person" if len(self) == 1 else f"{len(self):,} people"
        return f"Pedigree of {people} in " + (
            "1 family" if len(self.families) == 1 else f"{len(self.families):,} families"
        )

    def _repr_html_(self) -> str:
        return f"<p>{escape(repr(self))}</p>{self.table.to_html(index=False, max_rows=12, na_rep='')}"

    @property
    def families(self) -> pd.Index:
        """The families in the order of the table. A table without that column is the one family "1"."""
        return pd.Index(self.table["family"].unique() if "family" in self.table else ["1"], name="family")

    @property
    def people(self) -> pd.Index:
        """The index of every result by person: id, or family and id if the table has families."""
        if "family" in self.table:
            return pd.MultiIndex.from_frame(self.table[["family", "id"]])
        return pd.Index(self.table["id"])

    @property
    def phenotypes(self) -> pd.Series:
        """Each person's phenotype, with codes such as 2 or "yes" spelled out as affected or unaffected."""
        recorded = self.table["phenotype"].astype(object)
        meaning = {value: self.status_codes.get(value, value) for value in recorded.dropna().unique()}
        return recorded.map(meaning).set_axis(self.people)

    def select(self, families: Hashable | Iterable[Hashable]) -> Pedigree:
        """Keep some of the families.

        Args:
            families: The name of one family, or a list of names.

        Returns:
            A pedigree of their members.
        """
        names = list(families) if isinstance(families, Iterable) and not isinstance(families, str) else [families]
        if not names:
            raise DataError("Select at least one family.")
        chosen = np.isin(self.lineage.family[: len(self)], self._family_numbers(names))
        return Pedigree(self.table[chosen], self.status_codes)

    def with_child(
        self,
        father: Hashable | None,
        mother: Hashable | None,
        *,
        family: Hashable | None = None,
        name: str = "planned child",
        sex: str | None = None,
        liability: Hashable | None = None,
    ) -> Pedigree:
        """Add a child about whom nothing is observed, such as to ask for their `genotypes`.

        Args:
            father: One parent's id, or None for an unrelated stranger. The parents may come in either order.
            mother: The other parent's id, or None.
            family: The parents' family. None will do if nobody else has their ids.
            name: The child's id.
            sex: "male", "female", or None if unknown.
            liability: The child's liability class, or None for none.

        Returns:
            A pedigree with the child in its last row.
        """
        if sex is not None:
            require_choice("sex", sex, SEXES)
        given = {role: parent for role, parent in (("father", father), ("mother", mother)) if parent is not None}
        if not given:
            raise DataError("Name the child's father, mother or both.")
        rows = {role: self._row_of(parent, family) for role, parent in given.items()}
        parents = {role: self.table.iloc[row] for role, row in self._by_sex(rows).items()}
        homes = {parent.get("family") for parent in parents.values()}
        if len(homes) > 1:
            raise DataError(f"{listing(given.values())} are in different families. Give both families one name.")
        child = {"family": homes.pop(), "id": name, "sex": sex, "liability": liability}
        child["proband"] = False if "proband" in self.table else None
        child |= {role: parent["id"] for role, parent in parents.items()}
        row = {key: [value] for key, value in child.items() if value is not None}
        return Pedigree(pd.concat([self.table, pd.DataFrame(row)]), self.status_codes)

    def with_liability(self, *columns: str, bands: Mapping[str, Sequence[float]] | None = None) -> Pedigree:
        """Put people into liability classes, each of which has a penetrance of its own.

        `with_liability("sex", bands={"age": [50]})` makes classes such as "female, age 50 and over". People with a gap
        get a class such as "age unknown", which the penetrance needs if their phenotype is recorded.

        Risks that are fitted for bands of the age at diagnosis are not lifetime risks.

        Args:
            *columns: Columns whose every value is a class.
            bands: The rising edges at which to cut each numeric column. A band includes its lower edge.

        Returns:
            A pedigree with the column `liability`.
        """
        names = [*columns, *(bands or {})]
        if not names:
            raise DataError("Name at least one column to make liability classes from.")
        for name in names:
            require_choice("column", name, self.table.columns)
        parts = [self.table[name].astype(object).map(name_key, na_action="ignore") for name in columns]
        parts = [part.astype(pd.CategoricalDtype(sorted(part.dropna().unique(), key=sort_key))) for part in parts]
        parts += [_banded(self.table[name], edges) for name, edges in (bands or {}).items()]
        first, *rest = (part.astype(object).fillna(f"{name} unknown") for name, part in zip(names, parts, strict=True))
        labels = first.str.cat(rest, sep=", ") if rest else first
        in_order = labels.iloc[np.lexsort([part.cat.codes for part in reversed(parts)])].unique()
        return Pedigree(self.table.assign(liability=pd.Categorical(labels, in_order)), self.status_codes)

    def with_tests(
        self, sensitivity: float | None = None, specificity: float | None = None, *, allele: str | None = None
    ) -> Pedigree:
        """Describe the test behind the positive and negative results in the column `test`.

        It fills only the gaps in the columns `sensitivity`, `specificity` and `tested_allele`, so a person's own entry
        comes first. Without any sensitivity the results are not used, and a warning says so.

        Args:
            sensitivity: The chance of a positive result in someone with at least one copy of the allele.
            specificity: The chance of a negative result in anyone else. Where none is given it is 1.
            allele: What the test looks for. Where none is given it is the disease allele.

        Returns:
            A pedigree with those columns filled in.

        Examples:
            >>> import pandas as pd
            >>> from pgmstudy.models.pedigree import biallelic, read_pedigree
            >>> bob = pd.DataFrame({"id": ["bob"], "father": 0, "mother": 0, "affected": "no", "test": "negative"})
            >>> biallelic(0.02).risk(read_pedigree(bob).with_tests(0.9), "bob")["risk"].to_dict()
            {'carries a': '1 in 246'}
        """
        if "test" not in self.table:
            raise DataError(
                "The pedigree has no column 'test'. Name the column of results with columns={'test': NAME} "
                "(--column test=NAME)."
            )
        shares = {"sensitivity": sensitivity, "specificity": specificity}
        for name, share in shares.items():
            if share is not None and ((number := as_number(share)) is None or not 0 <= number <= 1):
                raise DataError(f"The {name} must be a number from 0 to 1, such as 0.9, not {share}.")
        table = self.table.copy()
        for name, value in {**shares, "tested_allele": allele}.items():
            if value is not None:
                own = table.get(name, pd.Series(None, table.index)).astype(object)
                table[name] = own.mask(own.isna() & table["test"].notna(), value)
        return Pedigree(table, self.status_codes)

    def kinship(self, family: Hashable | None = None) -> pd.DataFrame:
        """The autosomal kinship coefficients in one family, whose founders are taken to be unrelated.

        Args:
            family: The family's name. None will do if there is only one.

        Returns:
            Id x id: 1/4 for parent and child or for siblings, 1/16 for first cousins, and 1/2 for identical twins.
        """
        one = one_family(self, family)
        ids = pd.Index(one.table["id"])
        return pd.DataFrame(kinship_matrix(one.lineage)[: len(one), : len(one)], ids, ids, copy=False)

    def inbreeding(self) -> pd.Series:
        """How closely each person's parents are related, with founders taken to be unrelated.

        Returns:
            Each person's autosomal inbreeding coefficient, which is the kinship of their parents.
        """
        return pd.Series(inbreeding_coefficients(self.lineage)[: len(self)], self.people, name="inbreeding")

    def _by_sex(self, parents: dict[str, int]) -> dict[str, int]:
        """The rows of a father and a mother, changed round if need be."""
        swapped = {"mother" if role == "father" else "father": row for role, row in parents.items()}
        wrong_sex = {"father": SEXES["female"], "mother": SEXES["male"]}
        for roles in (parents, swapped):
            if all(self.lineage.sex[row] != wrong_sex[role] for role, row in roles.items()):
                return roles
        sex = "male" if self.lineage.sex[parents["father"]] == SEXES["male"] else "female"
        names = listing(self.table["id"].iloc[list(parents.values())])
        raise DataError(f"A child needs a father and a mother, but {names} are both {sex}.")

    def _family_numbers(self, names: Sequence[Hashable]) -> list[int]:
        number = {name_key(family): position for position, family in enumerate(self.families)}
        for name in names:
            if name_key(name) not in number:
                raise DataError(f"Unknown family {str(name)!r}. {suggestion(name, number)}")
        return [number[name_key(name)] for name in names]

    def _row_of(self, person: Hashable, family: Hashable | None) -> int:
        ids = self.table["id"].map(name_key)
        if family is not None:
            ids = ids[self.lineage.family[: len(self)] == self._family_numbers([family])[0]]
        rows = ids.index[ids == name_key(person)]
        if len(rows) == 0:
            raise DataError(f"Unknown person {str(person)!r}. {suggestion(person, ids.unique())}")
        if len(rows) > 1:
            raise DataError(
                f"Families {listing(self.table['family'][rows])} each have {str(person)!r}. Name the family."
            )
        return int(rows[0])


def one_family(pedigree: Pedigree, family: Hashable | None) -> Pedigree:
    """The named family, or the only one."""
    chosen = pedigree if family is None else pedigree.select(family)
    if len(chosen.families) > 1:
        raise DataError(f"This is for one family at a time. Give family= one of {listing(chosen.families)}.")
    return chosen


def _banded(values: pd.Series, edges: Sequence[float]) -> pd.Series:
    if len(edges) == 0 or not all(low < high for low, high in pairwise([-np.inf, *edges, np.inf])):
        raise DataError(f"The bands of {values.name!r} need one or more rising edges, not {list(edges)}.")
    # A pedigree file is read as text, and a comma in an age can only be a decimal one.
    numbers = values.astype(object).map(lambda value: as_number(str(value).replace(",", ".")), na_action="ignore")
    if (wrong := values[numbers.isna() & values.notna()]).size:
        raise DataError(f"Column {values.name!r} cannot be cut into bands: it holds {listing(wrong.unique())}.")
    spans = [f"under {edges[0]:g}", *(f"{a:g} to {b:g}" for a, b in pairwise(edges))]
    labels = [f"{values.name} {span}" for span in [*spans, f"{edges[-1]:g} and over"]]
    return pd.cut(numbers.astype(float), [-np.inf, *edges, np.inf], right=False, labels=labels)
