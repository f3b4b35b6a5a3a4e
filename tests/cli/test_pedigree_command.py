import pandas as pd
import pytest

from pgmstudy.models.pedigree import biallelic, regular_families


@pytest.fixture
def write(tmp_path):
    def written(text, name="family.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return written


@pytest.fixture
def trio(write):
    return write("F dad 0 0 1 1\nF mum 0 0 2 1\nF son dad mum 1 2\n", "trio.fam")


def test_risk_of_a_planned_child(cli, trio):
    code, out, _ = cli("pedigree", trio, "--trait", "recessive", "--frequency", "0.01", "--child", "dad", "mum")
    assert code == 0 and ["any", "0.75", "0.25"] in [line.split() for line in out.splitlines()]


def test_a_penetrance_file_gives_the_same_as_three_numbers(cli, trio, write):
    table = write("genotype,unaffected,affected\nAA,0.9,0.1\nAa,0.5,0.5\naa,0.2,0.8\n")
    own = cli("pedigree", trio, "--frequency", "A=0.9,a=0.1", "--penetrance", table)[1]
    numbers = cli("pedigree", trio, "--frequency", "0.1", "--penetrance", "0.1,0.5,0.8")[1]
    assert "log-likelihood" in own and own.replace("autosomal locus", "autosomal free") == numbers


def test_ranking_writes_a_report(cli, write, tmp_path):
    table = biallelic(0.1, (0.02, 0.9, 0.9)).simulate(regular_families(60)).table
    code, out, _ = cli("pedigree", write(table.to_csv(index=False)), "--rank", "--draw", "3", "--out", tmp_path / "out")
    assert code == 0 and "best mode is dominant" in out and "No proband correction" in out
    assert len(pd.read_csv(tmp_path / "out/tables/people.csv")) == len(table)
    assert (tmp_path / "out/figures/family_3.pdf").exists()
    assert "not for clinical use" in (tmp_path / "out/report.html").read_text()


def test_hostile_names_stay_text(cli, write, tmp_path):
    path = write(
        "family,id,father,mother,blood type\n../a,<script>,0,0,A\n../a,$x^$,0,0,B\n../a,=SUM(A1),<script>,$x^$,O\n"
    )
    assert cli("pedigree", path, "--trait", "abo", "--frequency", "A=.2,B=.1,O=.7", "--out", tmp_path / "out")[0] == 0
    assert "<script>" not in (tmp_path / "out/report.html").read_text()
    assert ",'=SUM(A1)," in (tmp_path / "out/tables/people.csv").read_text()
    assert {path.name for path in (tmp_path / "out/figures").iterdir()} == {"family_a.png", "family_a.pdf"}


def test_every_inconsistent_family_is_listed(cli, write):
    path = write(
        "".join(f"{f} dad 0 0 1 O\n{f} mum 0 0 2 O\n{f} kid dad mum 1 AB\n" for f in ("Abel", "Cain")), "a.fam"
    )
    code, out, err = cli("pedigree", path, "--trait", "abo", "--frequency", "A=.2,B=.1,O=.7")
    assert code == 1 and "Abel" in out and "Cain" in out and "'kid' (AB" in err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--trait recesive --frequency 0.1", "Did you mean 'recessive'"),
        ("--trait recessive", "--frequency"),
        ("--trait recessive --frequency 0,1", "decimal point"),
        ("--trait abo --frequency A=0.2,A=0.1,O=0.7", "'A' more than once"),
        ("--fit", "which trait"),
        ("--rank --trait dominant", "Leave out"),
        ("--draw G", "Unknown family 'G'"),
        ("--liability age=50", "Unknown column 'age'"),
    ],
)
def test_bad_options_get_one_message(cli, trio, options, message):
    code, _, err = cli("pedigree", trio, *options.split())
    assert code == 1 and message in err
