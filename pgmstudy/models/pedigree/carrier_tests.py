"""Results of a test for an allele, each with its own sensitivity and specificity."""

import numpy as np
import pandas as pd

from pgmstudy.engine.discrete.factor_graph import MISSING
from pgmstudy.errors import DataError, listing, require_choice
from pgmstudy.models.pedigree.codes import decoded, read_numbers
from pgmstudy.models.pedigree.lineage import name_of
from pgmstudy.models.pedigree.locus import Inheritance
from pgmstudy.notes import warn

RESULTS = ("negative", "positive")
TEST_COLUMNS = ("test", "sensitivity", "specificity", "tested_allele")
_CODES = {
    **dict.fromkeys(("negative", "neg", "n", "no", "false", "not detected"), "negative"),
    **dict.fromkeys(("positive", "pos", "p", "+", "yes", "true", "detected"), "positive"),
    **dict.fromkeys(("untested", "not tested"), None),
}


def read_tests(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each person who was tested, with the `TEST_COLUMNS`. Without any sensitivity there is none."""
    given = table.reindex(columns=list(TEST_COLUMNS))
    if given["test"].isna().all() or given["sensitivity"].isna().all():
        return given.iloc[:0]
    given["test"] = decoded(table, "test", _CODES, "Use positive or negative, and nothing for someone not tested.")
    for column in ("sensitivity", "specificity"):
        given[column] = read_numbers(table, column, 1, "It is a number from 0 to 1, such as 0.9.")
    tests = given[given["test"].notna()].fillna({"specificity": 1.0})
    if len(lacking := tests.index[tests["sensitivity"].isna()]):
        raise DataError(
            f"{name_of(table, lacking[0])} has a test result but no sensitivity. Fill it in, or give one for all "
            "by with_tests (--sensitivity)."
        )
    return tests


def result_codes(model: Inheritance, table: pd.DataFrame, n_people: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each person's result and the allele sought, or `MISSING`; and P(positive) for a non-carrier and a carrier."""
    tests, alleles = read_tests(table), model.locus.alleles
    if tests.empty and "test" in table and len(ignored := table["id"][table["test"].notna()]):
        warn(
            f"The test result of {listing(ignored)} is not used, because the test has no sensitivity. Give it in a "
            "column 'sensitivity', or by with_tests (--sensitivity)."
        )
    # The last allele is the disease allele by convention, which a locus such as S=0.1,N=0.9 does not follow.
    is_plain = alleles == ("A", "a") or (len(alleles) == 2 and model.frequencies[1] < 0.5)
    if tests["tested_allele"].isna().any() and not is_plain:
        raise DataError(f"Say which of {listing(alleles)} the test looks for, by with_tests(allele=) (--allele).")
    sought = [alleles[-1] if pd.isna(name) else str(name) for name in tests["tested_allele"]]
    for name in set(sought):
        require_choice("tested allele", name, alleles)
    (result, allele), positive = np.full((2, n_people), MISSING), np.zeros((n_people, 2))
    result[tests.index] = [RESULTS.index(name) for name in tests["test"]]
    allele[tests.index] = [alleles.index(name) for name in sought]
    positive[tests.index] = np.column_stack([1 - tests["specificity"], tests["sensitivity"]])
    return result, allele, positive
