import pandas as pd
import pytest
import rdata

from pgmstudy import DataError
from pgmstudy.datasets import load_pedigree
from pgmstudy.datasets.download import fetch
from pgmstudy.datasets.pedigrees import _MINNESOTA
from pgmstudy.models.pedigree import biallelic


def test_published_inbreeding_coefficients(public_data):
    assert load_pedigree("habsburg").inbreeding()["Charles II"] == pytest.approx(0.231, abs=5e-4)
    assert load_pedigree("tutankhamun").inbreeding()["Tutankhamun"] == 0.25


def test_queen_victorias_carriers(public_data):
    carriers = biallelic(1e-4, x_linked=True).carriers(load_pedigree("haemophilia"))
    assert carriers[["Queen Victoria", "Alice", "Anastasia", "Albert"]].tolist() == pytest.approx(
        [1, 1, 0.5, 0], abs=1e-3
    )


def test_minnesota(public_data):
    study = load_pedigree("minnesota")
    table = study.table
    assert table["proband"].sum() == 426 and table["sex"].isna().sum() == 1761 and table["cancer"].isna().sum() == 7549
    assert set(table["sex"][table["phenotype"].notna()]) == {"female"}
    inbreeding = study.inbreeding()
    assert set(inbreeding[inbreeding > 0].index.get_level_values("family")) <= {"115", "208", "237", "274"}
    assert biallelic(0.01, (0.05, 0.6, 0.6)).genotypes(study).sum(axis=1).to_numpy() == pytest.approx(1)


def test_minnesota_is_the_same_from_an_r_file(public_data, tmp_path, monkeypatch):
    expected = load_pedigree("minnesota").table
    table = pd.read_csv(fetch(_MINNESOTA).with_suffix(".csv"))
    table["sex"] = table["sex"].fillna("U").astype("category")  # rdata cannot write a factor's NA
    (tmp_path / "pedigrees").mkdir()
    rdata.write_rda(tmp_path / "pedigrees/minnbreast.rda", {"minnbreast": table})
    monkeypatch.setenv("PGMSTUDY_DATA", str(tmp_path))
    columns = ["family", "id", "father", "mother", "sex", "phenotype", "proband", "endage"]
    pd.testing.assert_frame_equal(load_pedigree("minnesota").table[columns], expected[columns])


def test_a_missing_file_says_where_it_is_published(tmp_path, monkeypatch):
    monkeypatch.setenv("PGMSTUDY_DATA", str(tmp_path))
    with pytest.raises(DataError, match="kinship2"):
        load_pedigree("minnesota")
