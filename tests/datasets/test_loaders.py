"""The figures are those of the publishers' own descriptions."""

import pytest

from pgmstudy.datasets.letters import load_letters
from pgmstudy.datasets.sachs import load_sachs, load_sachs_graph
from pgmstudy.datasets.tabular import load_density, load_uci, load_wisconsin
from pgmstudy.datasets.texts import load_airline_tweets, load_imdb
from pgmstudy.errors import DataError, PgmStudyError

pytestmark = pytest.mark.filterwarnings("error::pgmstudy.errors.PgmStudyWarning")


@pytest.mark.parametrize(
    ("name", "classes"),
    [
        ("lymphography", {"normal": 2, "metastases": 81, "malign lymph": 61, "fibrosis": 4}),
        ("breast_cancer", {"no-recurrence-events": 201, "recurrence-events": 85}),
        ("hepatitis", {"die": 32, "live": 123}),
    ],
)
def test_uci_classes(public_data, name, classes):
    assert load_uci(name)["class"].value_counts().to_dict() == classes


def test_uci_names_are_on_the_right_columns(public_data):
    gaps = load_uci("hepatitis").isna().sum()
    assert gaps[["liver_big", "liver_firm", "alkaline_phosphatase", "prothrombin_time"]].tolist() == [10, 11, 29, 67]
    assert load_uci("breast-cancer").isna().sum()[["node_caps", "breast_quadrant"]].tolist() == [8, 1]


def test_density_splits(public_data):
    train, validation, test = load_density("NLTCS")
    assert [part.shape for part in (train, validation, test)] == [(16_181, 16), (2_157, 16), (3_236, 16)]
    assert load_density("plants").test.isin([0, 1]).all(axis=None)


def test_sachs_data_and_graphs_share_their_names(public_data):
    cells, consensus, bnlearn = load_sachs(), load_sachs_graph("consensus"), load_sachs_graph("bnlearn")
    assert list(consensus) == list(bnlearn) == list(load_sachs("observational")) == list(cells)[:-1]
    assert cells["INT"].value_counts().to_dict() == {"PKC": 1200, "Mek": 600, "PIP2": 600, "Akt": 600, "PKA": 600}
    assert (len(consensus.edges), len(bnlearn.edges)) == (20, 17)
    assert set(bnlearn.edges) - set(consensus.edges) == {("Plcg", "PIP3")}


def test_imdb(public_data):
    train, test = load_imdb()
    assert train["sentiment"].value_counts().tolist() == test["sentiment"].value_counts().tolist() == [12_500] * 2
    assert ((train["stars"] >= 7) == (train["sentiment"] == "positive")).all()
    assert len(set(train["text"]) & set(test["text"])) == 123


def test_tweets(public_data):
    tweets = load_airline_tweets()
    assert tweets["sentiment"].value_counts().to_dict() == {"negative": 9178, "neutral": 3099, "positive": 2363}
    assert tweets["text"].str.contains("\n").any()
    assert tweets["created"].dt.year.eq(2015).all()


def test_letters(public_data):
    words = load_letters()
    assert len({"".join(word) for word in words.labels}) == 55
    assert [sequence.shape for sequence in words.sequences] == [(len(word), 128) for word in words.labels]
    assert set(words.folds) == set(range(10))


def test_wisconsin_needs_no_files():
    records = load_wisconsin()
    assert records.shape == (569, 31)
    assert records["diagnosis"].value_counts().to_dict() == {"benign": 357, "malignant": 212}


def test_unknown_names_and_absent_files(tmp_path, monkeypatch):
    monkeypatch.setenv("PGMSTUDY_DATA", str(tmp_path))
    with pytest.raises(PgmStudyError, match="Did you mean 'hepatitis'"):
        load_uci("hepatits")
    with pytest.raises(DataError, match=r"put the hepatitis\.data in it at"):
        load_uci("hepatitis")
    (tmp_path / "imdb").mkdir()
    (tmp_path / "imdb/aclImdb_v1.tar.gz").write_bytes(b"<html>")
    with pytest.raises(DataError, match="damaged or cut short"):
        load_imdb()
