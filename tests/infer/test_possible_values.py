"""Models give only values that their columns could hold, and hold no one's own number."""

import re

import numpy as np
import pandas as pd
import pytest

from pgmstudy import ImpossibleEvidenceError, compare, save_network
from pgmstudy.infer import evidence_probability, impute, posterior, predict, sample
from pgmstudy.io.models.files import load_network, network_suffix
from pgmstudy.learn import fit_parameters, learn_network

pytestmark = pytest.mark.filterwarnings("ignore::pgmstudy.PgmStudyWarning")

LEARNERS = ["order", "tuned", "regression_network", "dense_network", "spline_network", "boosted_network"]


def patients(n=300):
    rng = np.random.default_rng(0)
    level = rng.normal(size=n)
    return pd.DataFrame(
        {
            "level": 1000 + 37 * level,
            "visits": np.maximum(12 + 7 * level + 3 * rng.normal(size=n), 0).round().astype(int),
            "share": (0.5 + 0.16 * level + 0.05 * rng.normal(size=n)).clip(0.001, 0.999),
            "price": (40 + 6 * rng.normal(size=n)).round() * 0.25,
            "bill": rng.lognormal(6, 1, n),
            "payout": np.where(np.arange(n) < 4, rng.uniform(1e4, 1e5, n), 0),
            "ill": np.where(level + rng.normal(size=n) > 0, "yes", "no"),
        }
    )


@pytest.fixture(scope="module", params=LEARNERS)
def saved(request, tmp_path_factory):
    model = learn_network(patients(), request.param, "ill")
    save_network(model, path := tmp_path_factory.mktemp("model") / f"model{network_suffix(model)}")
    return path


def test_samples_are_possible(saved):
    real = patients()
    drawn = sample(load_network(saved), 20_000)
    assert drawn["visits"].dtype.kind == "i"
    assert drawn["visits"].min() == 0
    assert drawn["share"].between(0, 1).all()
    assert (drawn["price"] % 0.25 == 0).all()
    for name in ("level", "bill", "payout"):
        margin = 0.07 * np.ptp(real[name])
        assert drawn[name].between(max(real[name].min() - margin, 0), real[name].max() + margin).all()


def test_a_file_holds_no_number_of_a_single_row(saved):
    held = np.array(re.findall(r"\d+\.?\d*(?:e-?\d+)?", saved.read_text()), float)
    real = patients()
    own = np.concatenate([real["level"], real["bill"], real["payout"][:4]])
    assert not np.isclose(held[:, None], own, rtol=1e-9, atol=0).any()


def test_the_cuts_of_trees_cannot_be_solved_for_the_rows():
    rng = np.random.default_rng(0)
    x = rng.lognormal(10, 0.7, 400).round(2)
    rows = pd.DataFrame({"x": x, "y": np.sin(4 * np.log(x)) + 0.1 * rng.normal(size=400)})
    forest = learn_network(rows, target="y").local_models["y"].forest
    cuts = np.unique(forest.threshold[forest.feature == 0])
    a, b, c = cuts[:-2], cuts[1:-1], cuts[2:]
    assert len(cuts) > 30
    assert np.isin(x, np.round([a + b - c, a - b + c, b + c - a], 2)).sum() <= 2


@pytest.mark.parametrize("amounts", [[771.25], [48213.57, 9120.33], [48213.57, 9120.33, 771.25]])
def test_a_few_amounts_among_zeros_are_not_held(amounts, tmp_path):
    model = learn_network(pd.DataFrame({"payout": [0] * 200 + amounts}), "dense_network")
    save_network(model, tmp_path / "model.json")
    assert not any(str(amount) in (tmp_path / "model.json").read_text() for amount in amounts)


def test_a_cut_point_is_no_rare_number():
    ages = pd.DataFrame({"age": np.arange(100) * 2})
    states = fit_parameters([], ages, bins=4).states["age"]
    assert states[0] == "(-inf, 49]"
    assert fit_parameters([], ages // 2, bins=4).states["age"][0] == "(-inf, 24.5]"


@pytest.fixture(scope="module")
def line():
    return fit_parameters([("level", "visits")], patients()[["level", "visits"]], transform=False)


def test_a_fill_stays_near_the_data_though_its_row_does_not(line):
    rows = pd.DataFrame({"level": [0.0, 5000.0], "visits": np.nan})
    for filled in (impute(line, rows), *impute(line, rows, draws=2)):
        assert filled["visits"][0] == 0
        assert 0 <= filled["visits"][1] - patients()["visits"].max() <= 2


def test_a_question_beyond_the_data_extrapolates_but_keeps_the_sign(line):
    slope, intercept = np.polyfit(patients()["level"], patients()["visits"], 1)
    predicted = predict(line, pd.DataFrame({"level": [0.0, 2000.0]}), "visits")
    assert predicted.tolist() == pytest.approx([0, intercept + 2000 * slope])
    assert sample(line, do={"level": 2000})["visits"].mean() == pytest.approx(predicted[1], abs=0.5)
    assert sample(line, evidence={"level": 2000})["visits"].mean() == pytest.approx(predicted[1], abs=0.5)
    assert sample(line, do={"level": 0})["visits"].min() == 0
    assert posterior(line, "visits", {"level": 930})["2.5%"] == 0


def test_a_question_within_the_data_keeps_the_limits():
    model = learn_network(patients(), "regression_network", tiers=["ill", list(patients().columns.drop("ill"))])
    for question in ({"evidence": {"ill": {"yes", "no"}}}, {"do": {"ill": "yes"}}, {"evidence": {"visits": (9, None)}}):
        assert sample(model, 3000, **question)["bill"].max() < 1.07 * patients()["bill"].max()


def test_a_range_is_one_of_possible_numbers(line):
    prices = fit_parameters([], patients()[["price"]], transform=False)
    share = sample(prices, 50_000)["price"].between(10, 10.5).mean()
    assert evidence_probability(prices, {"price": (10, 10.5)}).value == pytest.approx(share, abs=0.01)
    assert sample(line, evidence={"visits": (45, None)})["visits"].min() == 45
    with pytest.raises(ImpossibleEvidenceError, match="never negative"):
        sample(line, evidence={"visits": (None, -1)})


def test_gaps_go_with_durations():
    rows = pd.DataFrame({"stay": pd.to_timedelta(np.arange(200) % 40, "D")})
    rows[::4] = None
    assert sample(learn_network(rows), gaps=rows)["stay"].isna().mean() == pytest.approx(0.25, abs=0.05)


def test_a_sample_takes_on_a_tables_gaps(cli, tmp_path):
    real = patients(1500)[["level", "visits", "share", "ill"]]
    lacks = np.random.default_rng(1).random(len(real)) < np.where(real["ill"] == "yes", 0.6, 0.1)
    real.loc[lacks, ["visits", "share"]] = np.nan
    model = learn_network(real, "regression_network")
    drawn = sample(model, 4000, gaps=real)
    assert drawn[["level", "ill"]].notna().all(axis=None)
    assert (drawn["visits"].isna() == drawn["share"].isna()).mean() > 0.99
    shares = drawn["visits"].isna().groupby(drawn["ill"], observed=True).mean()
    assert shares[["no", "yes"]].tolist() == pytest.approx([0.1, 0.6], abs=0.05)

    save_network(model, tmp_path / "model.json")
    real.to_csv(tmp_path / "real.csv", index=False)
    cli("sample", tmp_path / "model.json", "--gaps", tmp_path / "real.csv", "--out", tmp_path / "drawn.csv")
    written = pd.read_csv(tmp_path / "drawn.csv", dtype=str)
    assert written["visits"].isna().mean() == pytest.approx(lacks.mean(), abs=0.05)
    assert written["visits"].dropna().str.isdigit().all()


def test_heaps_alone_do_not_decide_a_ranking():
    rng = np.random.default_rng(0)
    exact = rng.normal(500, 100, (1500, 2)).round(2)
    rows = pd.DataFrame(np.where(rng.random(exact.shape) < 0.6, exact.round(-1), exact), columns=["wage", "rent"])
    ranking = compare(rows, learners=["independent", "dense_network", "boosted_network"]).ranking("log_density")
    assert ranking.loc["boosted_network", "value"] - ranking.loc["independent", "value"] < 0.05
