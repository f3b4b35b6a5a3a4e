import pytest

from pgmstudy import DataError
from pgmstudy.datasets import load_pedigree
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


def test_a_missing_export_says_how_to_make_it(tmp_path, monkeypatch):
    monkeypatch.setenv("PGMSTUDY_DATA", str(tmp_path))
    with pytest.raises(DataError, match="kinship2"):
        load_pedigree("minnesota")
