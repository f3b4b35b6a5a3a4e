import pandas as pd
import pytest

from pgmstudy import PgmStudyError, PgmStudyWarning
from pgmstudy.models.pedigree import biallelic
from pgmstudy.models.pedigree.risks import one_in
from tests.models.pedigree.examples import pedigree_of

BY_AGE = pd.DataFrame({"age": [70, 30, 50], "penetrance": [0.9, 0.1, 0.3]})
WITH_PHENOCOPIES = BY_AGE.assign(phenocopy=[0.08, 0.01, 0.02])


def family_of(status="no", age=40):
    return pedigree_of("dad 0 0 M ? Aa", "mum 0 0 F ? AA", f"sue dad mum F {status}", age=[None, None, age])


def test_risk_given_well_today_follows_bayes_rule():
    risks = biallelic(0.01, WITH_PHENOCOPIES, mode="dominant").risk(family_of(), "sue", by_age=[40, 60])
    well = (0.8 + 0.985) / 2
    assert risks["probability"].tolist() == pytest.approx([0.4 / well, 0, 1 - (0.4 + 0.95) / 2 / well])
    assert risks.loc["affected by age 60, given unaffected at 40", "risk"] == "1 in 4.1"


def test_without_a_phenotype_the_risk_is_from_birth():
    trait, family = biallelic(0.01, BY_AGE, mode="dominant"), family_of("?", 15)
    assert trait.risk(family, "sue")["probability"].tolist() == pytest.approx([0.5, 0.025, 0.05, 0.15, 0.45])
    risks = [trait.child_risk(family, "dad", "mum", by_age=age)["affected"] for age in (60, None)]
    assert risks == pytest.approx([0.3, 0.45])


def test_an_age_at_onset_counts_by_that_years_risk():
    trait = biallelic(0.01, WITH_PHENOCOPIES, mode="dominant")
    for onset, carrier, other in ((None, 0.9, 0.08), (50, 0.01, 0.0005), (51, 0.03, 0.003)):
        family = pedigree_of("a 0 0 F yes", age=70, onset=onset)
        assert trait.carriers(family).item() == pytest.approx(0.0199 * carrier / (0.0199 * carrier + 0.9801 * other))


def test_each_sex_has_its_own_rows_and_the_last_age_serves_the_older():
    trait = biallelic(0.01, pd.DataFrame({"Sex": ["F", "M"], "Age": [80, 80], "carrier": [0.8, 0.2]}))
    people = pedigree_of("she 0 0 F no Aa", "he 0 0 M no Aa", age=40)
    assert [trait.risk(people, name)["probability"].iloc[-1] for name in ("she", "he")] == pytest.approx([2 / 3, 1 / 9])
    with pytest.warns(PgmStudyWarning, match="ends at age 80"):
        assert trait.carriers(family_of(age=90))["sue"] == pytest.approx(0.2 / 1.2)


@pytest.mark.parametrize(
    ("table", "family", "by_age", "message"),
    [
        (BY_AGE.assign(penetrance=[90, 10, 30]), {}, 60, "age 70 in column 'penetrance' .* not 90"),
        (BY_AGE.assign(penetrance=[0.9, None, 0.3]), {}, 60, "age 30 .* not empty"),
        (BY_AGE.assign(penetrance=[0.2, 0.1, 0.3]), {}, 60, "falls at age 70"),
        (BY_AGE.assign(age=["70+", "30", "50"]), {}, 60, "whole years"),
        (BY_AGE.assign(age=30), {}, 60, "two rows"),
        (BY_AGE.assign(sex="F"), {}, 60, "male and for female"),
        (BY_AGE.assign(other=0), {}, 60, "This table has"),
        (None, {}, 60, "needs penetrance by age"),
        (BY_AGE, {}, 30, "not below the 40"),
        (BY_AGE, {}, 71, "not above the 70"),
        (BY_AGE, {"age": None}, 60, "'sue' needs an age"),
        (BY_AGE, {"age": 1980}, 60, "'1980.0' for age"),
        (BY_AGE, {"status": "yes"}, 60, "already affected"),
    ],
)
def test_bad_input_is_named(table, family, by_age, message):
    with pytest.raises(PgmStudyError, match=message):
        biallelic(0.01, table, mode="dominant").risk(family_of(**family), "sue", by_age=by_age)


def test_chances_in_words():
    words = ["none", "1 in 1,476", "1 in 203", "1 in 4", "1 in 2", "67 in 100", "over 99 in 100", "certain"]
    assert [one_in(chance) for chance in (0, 1 / 1476, 0.00493, 0.25, 0.5 + 1e-15, 2 / 3, 0.9999, 1)] == words


def test_ages_twins_and_a_test_combine_as_in_a_bayes_table():
    rows = ["dad 0 0 M ? Aa", "mum 0 0 F ? AA", "pat dad mum M no", "joe dad mum M no"]
    family = pedigree_of(*rows, age=40, mztwin=[0, 0, 1, 1], test=[None, None, None, "negative"]).with_tests(0.8, 0.9)
    carrier, other = 0.5 * 0.8 * 0.8 * 0.2, 0.5 * 0.9
    posterior = carrier / (carrier + other)
    risks = biallelic(0.01, BY_AGE, mode="dominant").risk(family, "pat", by_age=70)
    assert risks["probability"].tolist() == pytest.approx([posterior, posterior * (0.9 - 0.2) / 0.8])
