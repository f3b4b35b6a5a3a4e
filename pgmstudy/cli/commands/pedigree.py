"""`pgmstudy pedigree`: genotypes, risks, fits and drawings for a file of families."""

from __future__ import annotations

import warnings
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pgmstudy.cli.console import progress_bar, say, show_table
from pgmstudy.cli.options import Encoding, Jobs, Seed, Sheet
from pgmstudy.cli.pedigree_options import described_trait, name_and_value, with_classes
from pgmstudy.cli.running import Overwrite, Resume, Scheduler, claim, long_run, spare_other_results
from pgmstudy.errors import PgmStudyError, listing
from pgmstudy.notes import warn

if TYPE_CHECKING:
    from pgmstudy.models.pedigree.families import Pedigree
    from pgmstudy.models.pedigree.trait import Trait
    from pgmstudy.report.pedigree import PedigreeFindings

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
        str | None, _text("For AA, Aa and aa, as 0.01,0.8,0.8; or a table by genotype or by age.", "RISKS|FILE")
    ] = None,
    x_linked: Annotated[bool, typer.Option("--x-linked", help="The locus is on the X chromosome.")] = False,
    mutation_rate: Annotated[float | None, _text("The chance that an allele changes when passed on.", "P")] = None,
    error_rate: Annotated[float, typer.Option(help="The chance that a typed genotype is wrong.")] = 0.0,
    sensitivity: Annotated[float | None, _text("The share of carriers that the column 'test' finds.", "P")] = None,
    specificity: Annotated[float | None, _text("The share of non-carriers that it clears; by default 1.", "P")] = None,
    fit: Annotated[bool, typer.Option("--fit", help="Learn the trait's numbers from the families.")] = False,
    learn: Annotated[list[str] | None, _text("frequencies, penetrance or transmission. Repeatable.", "TABLE")] = None,
    rank: Annotated[bool, typer.Option("--rank", help="Fit and rank modes of inheritance, and use the best.")] = False,
    given_proband: Annotated[
        bool | None,
        typer.Option("--given-proband/--ignore-probands", help="The families were found through a case, or at random."),
    ] = None,
    liability: Annotated[
        list[str] | None,
        _text("A column that penetrance depends on, as sex or, in bands, age=50,70. Repeatable.", "COLUMN"),
    ] = None,
    child: Annotated[
        tuple[str, str] | None, _text("Give the risk for a planned child; 0 is an unrelated partner.", "PARENT PARENT")
    ] = None,
    person: Annotated[list[str] | None, _text("Give this person's risk, now and later. Repeatable.", "ID")] = None,
    by_age: Annotated[list[int] | None, _text("An age for --person and --child. Repeatable.", "YEARS")] = None,
    family: Annotated[str | None, _text("The family of --person and --child.", "NAME")] = None,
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
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    resume: Resume = False,
    out: Annotated[Path | None, typer.Option("--out", help="Folder for a report with drawings and tables.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Check and draw families; with a trait, give genotypes and risks, or learn it. Not for clinical use."""
    from pgmstudy.models.pedigree.inconsistencies import InconsistencyError
    from pgmstudy.models.pedigree.modes import compare_modes, usual_modes
    from pgmstudy.models.pedigree.reading import read_pedigree
    from pgmstudy.report.pedigree import PedigreeFindings, pedigree_report

    fit, described = fit or bool(learn), any(option is not None for option in (trait, frequency, penetrance))
    rates = {"mutation_rate": mutation_rate, "error_rate": error_rate}
    if rank and (described or learn):
        raise PgmStudyError("--rank fits each mode itself. Leave out --trait, --frequency, --penetrance and --learn.")
    if not (rank or described) and (fit or child or person or x_linked or allele or any(rates.values())):
        raise PgmStudyError("Say which trait is meant, as in --trait recessive --frequency 0.01, or use --rank.")
    if by_age and not (child or person):
        raise PgmStudyError("--by-age needs --person or --child, to say whose risk is meant.")
    if out is not None:
        claim(context, out, ["report.html", "tables/people.csv"], and_others=True)
    elif scheduler or resume:
        raise PgmStudyError("--scheduler and --resume need --out, the folder that keeps the finished tasks.")
    notes = context.with_resource(_notes_shown())
    columns = dict(name_and_value(text, "--column", "phenotype=cancer") for text in column or ())
    families = read_pedigree(file, columns=columns, affected=affected, marker=marker, sheet=sheet, encoding=encoding)
    if out is not None:
        spare_other_results(context, out, file)
    families = with_classes(families, liability) if liability else families
    if sensitivity is not None or specificity is not None or (allele and "test" in families.table):
        families = families.with_tests(sensitivity, specificity, allele=allele)
    if draw:
        families.select(draw)  # a mistyped name should not wait for the fit
    fitting: dict[str, Any] = {"given_proband": given_proband, "seed": seed, "n_jobs": jobs}
    model = described_trait(trait, frequency, penetrance, x_linked, fit, rates, encoding) if described else None
    findings = PedigreeFindings.describe(families, _used_columns(families, model, liability or [], rank or fit))
    read = {"file": (families.table, families.status_codes), "--penetrance": model and model.penetrance}
    with nullcontext() if out is None else long_run(context, out, scheduler, resume, read):
        conflict = None
        try:
            if rank:
                modes = usual_modes(families, x_linked, **rates)
                with progress_bar("Fitting") as progress:
                    ranking = compare_modes(families, modes, progress=progress, **fitting)
                findings.add_modes(ranking)
                model = ranking.fits[ranking.table.index[0]]
            elif model is not None and fit:
                model = model.fit(families, learn=learn or None, **fitting)
            if model is not None:
                findings.add_trait(model, allele, is_enough=bool(rank or fit or child or person))
                if child:
                    father, mother = (None if name == "0" else name for name in child)
                    findings.add_child(model, father, mother, family, by_age)
                for name in person or ():
                    findings.add_person(model, name, family, by_age, allele)
        except InconsistencyError as error:
            findings.add_conflicts(conflict := error, model)
        page = (
            None if out is None else pedigree_report(findings, file.name, draw or (), notes, _given(context)).save(out)
        )
    if conflict is not None:
        if findings.conflicts is not None and len(findings.conflicts) > 1:
            show_table(findings.conflicts[["conflict"]], "Mendelian inconsistencies")
        say(f"The conflict is marked in {page}" if page else "Add --out FOLDER for a drawing with the conflict marked.")
        raise conflict
    _show(findings, page)


def _given(context: typer.Context) -> dict[str, object]:
    """The options that differ from their defaults, but for where and how the work is done."""
    values = {
        option.opts[0]: context.params[str(option.name)]
        for option in context.command.params
        if option.name not in ("file", "out", "overwrite", "jobs", "scheduler", "resume")
        and context.params.get(str(option.name)) not in (option.default, None, (), [])
    }
    return {
        name: " ".join(map(str, value)) if isinstance(value, tuple | list) else value for name, value in values.items()
    }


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


def _used_columns(families: Pedigree, trait: Trait | None, liability: list[str], fitted: bool) -> set[Hashable]:
    """The columns that this run reads. A warning names the others."""
    from pgmstudy.models.pedigree.ages import age_columns
    from pgmstudy.models.pedigree.carrier_tests import TEST_COLUMNS
    from pgmstudy.models.pedigree.columns import ROLES

    table = families.table
    used: set[Hashable] = {*ROLES, *(text.partition("=")[0].strip() for text in liability)}
    if "test" not in table:
        used -= set(TEST_COLUMNS)
    if trait is not None and trait._model.by_age is not None:
        if liability:
            raise PgmStudyError("Penetrance by age needs no --liability: it goes by the columns 'age' and 'sex'.")
        used = used - {"liability"} | set(age_columns(table))
    elif not (fitted or (trait is not None and trait._model.classes)):
        used -= {"liability"}
    if unused := [name for name in table if name not in used]:
        message = f"Columns that are not used: {listing(unused, 40)}. --column and --liability put a column to use."
        warn(message, stacklevel=2)
    return used


def _show(findings: PedigreeFindings, page: Path | None) -> None:
    say("\n".join(findings.sentences))
    for title, table in findings.tables.items():
        show_table(table, f"\n{title}")
    if len(findings.people) <= _MOST_PEOPLE_SHOWN:
        show_table(findings.people.round(6), "\nPeople")
    say(f"\nReport: {page}" if page else "\nAdd --out FOLDER for drawings and a table of everyone.")
