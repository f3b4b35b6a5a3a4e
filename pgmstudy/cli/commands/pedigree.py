"""`pgmstudy pedigree`: genotypes, risks, fits and drawings for a file of families."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pgmstudy.cli.console import progress_bar, say, show_table
from pgmstudy.cli.options import Encoding, Jobs, Seed, Sheet
from pgmstudy.cli.running import Resume, Scheduler, claim, long_run
from pgmstudy.errors import PgmStudyError, PgmStudyWarning, listing, require_choice

if TYPE_CHECKING:
    import pandas as pd

    from pgmstudy.models.pedigree.families import Pedigree
    from pgmstudy.models.pedigree.trait import Trait
    from pgmstudy.report.pedigree import PedigreeFindings

_MODES = ("dominant", "recessive", "free", "sporadic")
_MOST_PEOPLE_SHOWN = 60


def _text(help: str, metavar: str, *names: str) -> Any:
    return typer.Option(*names, help=help, metavar=metavar)


def pedigree(
    context: typer.Context,
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="PLINK .fam or .ped, LINKAGE, CanRisk, or a table with a header.")
    ],
    trait: Annotated[str | None, _text("abo, dominant, recessive, free or sporadic.", "NAME")] = None,
    frequency: Annotated[
        str | None, _text("Of the disease allele, as 0.01, or of each allele, as A=0.2,B=0.1,O=0.7.", "P")
    ] = None,
    penetrance: Annotated[
        str | None, _text("For AA, Aa and aa, as 0.01,0.8,0.8; or a table of genotype x phenotype.", "RISKS|FILE")
    ] = None,
    x_linked: Annotated[bool, typer.Option("--x-linked", help="The locus is on the X chromosome.")] = False,
    mutation_rate: Annotated[float, typer.Option(help="The chance that an allele changes when passed on.")] = 0.0,
    error_rate: Annotated[float, typer.Option(help="The chance that a typed genotype is wrong.")] = 0.0,
    sensitivity: Annotated[float | None, _text("The share of carriers that the column 'test' finds.", "P")] = None,
    specificity: Annotated[float | None, _text("The share of non-carriers that it clears; by default 1.", "P")] = None,
    fit: Annotated[bool, typer.Option("--fit", help="Learn the trait's numbers from the families.")] = False,
    learn: Annotated[list[str] | None, _text("frequencies, penetrance or transmission. Repeatable.", "TABLE")] = None,
    rank: Annotated[bool, typer.Option("--rank", help="Fit and rank modes of inheritance, and use the best.")] = False,
    ignore_probands: Annotated[bool, typer.Option("--ignore-probands", help="Make no proband correction.")] = False,
    liability: Annotated[
        list[str] | None,
        _text("A column that penetrance depends on, as sex or, in bands, age=50,70. Repeatable.", "COLUMN"),
    ] = None,
    child: Annotated[
        tuple[str, str] | None, _text("Give the risk for a planned child; 0 is an unrelated partner.", "PARENT PARENT")
    ] = None,
    family: Annotated[str | None, _text("The family of the planned child's parents.", "NAME")] = None,
    allele: Annotated[str | None, _text("The allele shown and tested for; by default the last.", "NAME")] = None,
    draw: Annotated[list[str] | None, _text("A family to draw in the report. Repeatable.", "FAMILY")] = None,
    column: Annotated[
        list[str] | None, _text("A column with an unusual name, as phenotype=cancer.", "ROLE=NAME")
    ] = None,
    affected: Annotated[str | None, _text("The phenotype that means affected.", "VALUE")] = None,
    marker: Annotated[int | None, _text("Which marker of a .ped file is the trait's locus, from 1.", "N")] = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    seed: Seed = 0,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
    resume: Resume = False,
    out: Annotated[Path | None, typer.Option("--out", help="Folder for a report with drawings and tables.")] = None,
) -> None:
    """Check and draw families; with a trait, give genotypes and risks, or learn it. Not for clinical use."""
    from pgmstudy.models.pedigree.modes import compare_modes, starting_trait
    from pgmstudy.models.pedigree.reading import read_pedigree
    from pgmstudy.report.pedigree import PedigreeFindings, pedigree_report

    fit, described = fit or bool(learn), any(option is not None for option in (trait, frequency, penetrance))
    rates = {"mutation_rate": mutation_rate, "error_rate": error_rate}
    if rank and (described or learn):
        raise PgmStudyError("--rank fits each mode itself. Leave out --trait, --frequency, --penetrance and --learn.")
    if not (rank or described) and (fit or child or x_linked or allele or any(rates.values())):
        raise PgmStudyError("Say which trait is meant, as in --trait recessive --frequency 0.01, or use --rank.")
    if out is not None:
        claim(context, out, ["report.html", "tables/people.csv"], and_others=True)
    elif scheduler or resume:
        raise PgmStudyError("--scheduler and --resume need --out, the folder that keeps the finished tasks.")
    notes = context.with_resource(_notes_shown())
    columns = dict(_pair(text, "--column", "phenotype=cancer") for text in column or ())
    families = read_pedigree(file, columns=columns, affected=affected, marker=marker, sheet=sheet, encoding=encoding)
    families = _with_classes(families, liability) if liability else families
    if sensitivity is not None or specificity is not None or (allele and "test" in families.table):
        families = families.with_tests(sensitivity, specificity, allele=allele)
    if draw:
        families.select(draw)  # a mistyped name should not wait for the fit
    findings = PedigreeFindings.describe(families)
    fitting: dict[str, Any] = {"given_proband": False if ignore_probands else None, "seed": seed, "n_jobs": jobs}
    model = _trait(trait, frequency, penetrance, x_linked, fit, rates, encoding) if described else None
    _name_unused_columns(families, model, liability or [], rank or fit)
    read = {"file": (families.table, families.status_codes), "--penetrance": model and model.penetrance}
    with nullcontext() if out is None else long_run(context, out, scheduler, resume, read):
        if rank:
            names = ["sporadic", "dominant", "recessive", *(["X-linked dominant", "X-linked recessive"] * x_linked)]
            modes = {name: starting_trait(name, families, **rates) for name in names}
            with progress_bar("Fitting") as progress:
                ranking = compare_modes(families, modes, progress=progress, **fitting)
            findings.add_modes(ranking)
            model = ranking.fits[ranking.table.index[0]]
        elif model is not None and fit:
            model = model.fit(families, learn=learn or None, **fitting)
        elif model is not None and len(conflicts := model.conflicts(families)) > 1:
            show_table(conflicts[["conflict"]], "Mendelian inconsistencies")
        if model is not None:
            findings.add_trait(model, allele)
            if child:
                father, mother = (None if name == "0" else name for name in child)
                findings.add_child(father, mother, _child_risks(model, families, father, mother, family, x_linked))
        page = None if out is None else pedigree_report(findings, file.name, draw or (), notes).save(out)
    _show(findings, page)


@contextmanager
def _notes_shown() -> Iterator[list[str]]:
    """Collect the warnings as they are shown, since whoever reads the report has not seen the terminal."""
    notes, show = list[str](), warnings.showwarning

    def keep_and_show(message: Warning | str, *details: Any, **more: Any) -> None:
        if str(message) not in notes:
            notes.append(str(message))
            show(message, *details, **more)

    with warnings.catch_warnings():
        warnings.showwarning = keep_and_show
        yield notes


def _name_unused_columns(families: Pedigree, trait: Trait | None, liability: list[str], fitted: bool) -> None:
    from pgmstudy.models.pedigree.carrier_tests import TEST_COLUMNS
    from pgmstudy.models.pedigree.columns import ROLES

    table, used = families.table, {*ROLES, *(text.partition("=")[0].strip() for text in liability)}
    if "test" not in table:
        used -= set(TEST_COLUMNS)
    if not (fitted or (trait is not None and trait._model.classes)):
        used -= {"liability"}
    if unused := [name for name in table if name not in used]:
        message = f"Columns that are not used: {listing(unused, 40)}. --column and --liability put a column to use."
        warnings.warn(message, PgmStudyWarning, stacklevel=1)


def _show(findings: PedigreeFindings, page: Path | None) -> None:
    say("\n".join(findings.sentences))
    for title, table in findings.tables.items():
        show_table(table, f"\n{title}")
    if len(findings.people) <= _MOST_PEOPLE_SHOWN:
        show_table(findings.people.round(6), "\nPeople")
    say(f"\nReport: {page}" if page else "\nAdd --out FOLDER for drawings and a table of everyone.")


def _trait(
    name: str | None,
    frequency: str | None,
    penetrance: str | None,
    x_linked: bool,
    fit: bool,
    rates: dict[str, Any],
    encoding: str | None,
) -> Trait:
    from pgmstudy.models.pedigree.ready_made import abo, biallelic, single_locus

    name = name and name.casefold()
    if name is not None:
        require_choice("trait", name, ("abo", *_MODES))
    if frequency is None and not (fit and (name or _numbers(penetrance or ""))):
        raise PgmStudyError("Give the allele frequency with --frequency, or learn it with --trait and --fit.")
    by_allele = None
    if frequency and "=" in frequency:
        pairs = (_pair(part, "--frequency", "A=0.2,B=0.1,O=0.7") for part in frequency.split(","))
        by_allele = [(allele, _number(share, "--frequency")) for allele, share in pairs]
    risks = _numbers(penetrance) if penetrance else None
    if name == "abo":
        if penetrance or x_linked or (frequency and not by_allele):
            raise PgmStudyError(
                "--trait abo takes --frequency as A=0.2,B=0.1,O=0.7, and no --penetrance or --x-linked."
            )
        return abo(by_allele, **rates)
    if (penetrance and not risks) or not (name or risks):
        if name or not by_allele:
            raise PgmStudyError(
                "Give --trait with --penetrance as three numbers, such as 0.01,0.8,0.8, or none. Or, for any other "
                "locus, leave out --trait and give each allele's --frequency, as A=0.9,a=0.1, and a --penetrance file."
            )
        table = _penetrance_file(penetrance, encoding) if penetrance else None
        return single_locus(by_allele, table, x_linked=x_linked, **rates)
    if by_allele is None:
        return biallelic(_number(frequency or "0.05", "--frequency"), risks, x_linked, mode=name, **rates)
    shares = single_locus(by_allele).frequencies
    return biallelic(shares.iloc[-1], risks, x_linked, mode=name, alleles=list(shares.index), **rates)


def _penetrance_file(path: str, encoding: str | None) -> pd.DataFrame:
    from pgmstudy.io.tables.reading import read_table

    written = read_table(path, text=True, encoding=encoding)
    keys = [name for key in ("liability", "genotype") for name in written if name.casefold() == key]
    if not keys or keys[-1].casefold() != "genotype":
        raise PgmStudyError(f"{path} needs a column 'genotype', a column for each phenotype, and perhaps 'liability'.")
    return read_table(path, text=keys, encoding=encoding).set_index(keys)


def _with_classes(families: Pedigree, texts: list[str]) -> Pedigree:
    banded = (_pair(text, "--liability", "age=50,70") for text in texts if "=" in text)
    bands = {name: [_number(edge, "--liability") for edge in edges.split(",")] for name, edges in banded}
    return families.with_liability(*(text for text in texts if "=" not in text), bands=bands)


def _child_risks(
    trait: Trait, families: Pedigree, father: str | None, mother: str | None, family: str | None, by_sex: bool
) -> pd.DataFrame:
    """A row for each liability class, and for each sex if that matters."""
    import pandas as pd

    rows = trait.penetrance.index
    classes = rows.unique("liability") if rows.nlevels > 1 else [None]
    risks = {
        ", ".join(str(part) for part in (sex, own) if part is not None) or "any": trait.child_risk(
            families, father, mother, family=family, sex=sex, liability=own
        )
        for sex in (("male", "female") if by_sex else (None,))
        for own in classes
    }
    return pd.DataFrame(risks).T.rename_axis("child")


def _pair(text: str, option: str, example: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise PgmStudyError(f"{option} takes the form {example}, not {text!r}.")
    return name.strip(), value.strip()


def _number(text: str, option: str) -> float:
    if len(numbers := _numbers(text)) != 1:
        raise PgmStudyError(f"{option} needs a number with a decimal point, not {text!r}.")
    return numbers[0]


def _numbers(text: str) -> list[float]:
    """The numbers between commas, or none if the text is something else."""
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        return []


def register(app: typer.Typer) -> None:
    app.command()(pedigree)
