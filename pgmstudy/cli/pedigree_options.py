"""The trait and the liability classes that the options of `pgmstudy pedigree` describe."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from pgmstudy.errors import PgmStudyError, require_choice

if TYPE_CHECKING:
    import pandas as pd

    from pgmstudy.models.pedigree.families import Pedigree
    from pgmstudy.models.pedigree.trait import Trait

_MODES = ("dominant", "recessive", "free", "sporadic")


def described_trait(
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
        pairs = (name_and_value(part, "--frequency", "A=0.2,B=0.1,O=0.7") for part in frequency.split(","))
        by_allele = [(allele, _number(share, "--frequency")) for allele, share in pairs]
    risks: Any = _numbers(penetrance) if penetrance else None
    if name == "abo":
        if penetrance or x_linked or (frequency and not by_allele):
            raise PgmStudyError(
                "--trait abo takes --frequency as A=0.2,B=0.1,O=0.7, and no --penetrance or --x-linked."
            )
        return abo(by_allele, **rates)
    table = _penetrance_file(penetrance, encoding) if penetrance and not risks else None
    if table is not None and "genotype" not in [str(key).casefold() for key in table.index.names]:
        risks = table  # by age
    elif table is not None or not (name or risks):
        if name or not by_allele:
            raise PgmStudyError(
                "Give --trait with --penetrance as three numbers, such as 0.01,0.8,0.8, or none. Or, for any other "
                "locus, leave out --trait and give each allele's --frequency, as A=0.9,a=0.1, and a --penetrance file."
            )
        return single_locus(by_allele, table, x_linked=x_linked, **rates)
    if by_allele is None:
        return biallelic(_number(frequency or "0.05", "--frequency"), risks, x_linked, mode=name, **rates)
    shares = single_locus(by_allele).frequencies
    return biallelic(shares.iloc[-1], risks, x_linked, mode=name, alleles=list(shares.index), **rates)


def _penetrance_file(path: str, encoding: str | None) -> pd.DataFrame:
    from pgmstudy.io.tables.reading import read_table

    written = read_table(path, text=True, encoding=encoding)
    keys = [name for key in ("liability", "genotype") for name in written if name.casefold() == key]
    if not keys and "age" in written.columns.str.casefold():
        return read_table(path, encoding=encoding)
    if not keys or keys[-1].casefold() != "genotype":
        raise PgmStudyError(
            f"{path} needs a column 'genotype', a column for each phenotype, and perhaps 'liability'. "
            "Penetrance by age needs the columns 'age', 'AA', 'Aa' and 'aa'."
        )
    return read_table(path, text=keys, encoding=encoding).set_index(keys)


def with_classes(families: Pedigree, texts: list[str]) -> Pedigree:
    banded = (name_and_value(text, "--liability", "age=50,70") for text in texts if "=" in text)
    bands = {name: [_number(edge, "--liability") for edge in edges.split(",")] for name, edges in banded}
    return families.with_liability(*(text for text in texts if "=" not in text), bands=bands)


def name_and_value(text: str, option: str, example: str) -> tuple[str, str]:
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
