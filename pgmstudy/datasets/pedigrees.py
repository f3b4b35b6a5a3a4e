"""Public pedigrees: four families of history and anthropology, and the Minnesota breast cancer families."""

from pgmstudy.datasets.download import Source, fetch, require_counts
from pgmstudy.errors import require_choice
from pgmstudy.models.pedigree.families import Pedigree
from pgmstudy.models.pedigree.reading import read_pedigree

_QUICKPED = "https://raw.githubusercontent.com/magnusdv/quickped"
_MINNESOTA = Source(
    "pedigrees/minnbreast.rda",
    "https://raw.githubusercontent.com/cran/kinship2/95b1060b13c951d13d42b040dc6f9defa133b989/data/minnbreast.rda",
    "md5:3b33c036095d077a96621cbfcb492ff5",  # as in the package's own list of files
    also=("minnbreast.csv",),
)
# Each file's place in its publisher's repository, at a fixed commit, and its number of people.
_FAMILIES = {
    "habsburg": ("b15242c1aa18c91c97ff91e7f84145c4b7456099/data", 29),
    "haemophilia": ("677792e1ac9f98507c972997be0b23beac81e9cb/inst/app/data", 48),
    "jicaque": ("5c4a887167ebf2d6ac6fe5ceea9e3fe7cbb4f66a/data", 20),
    "tutankhamun": ("42d758ac54deaacd9d06fe31e499c9be046b5436/inst/shiny/data", 7),
}


def load_pedigree(name: str) -> Pedigree:
    """A public pedigree.

    Four are from Magnus Vigeland's QuickPed (GPL-3). "minnesota" is the Minnesota Breast Cancer Family Study (Sellers
    et al. 1995) from the R package kinship2 (GPL): 28,081 people in 426 families, each found through an affected woman.
    Its phenotype is breast cancer, and so is known for women only; the study's own column `cancer` also has men's
    prostate cancer, and `endage` is the age at diagnosis or last follow-up.

    Args:
        name: "haemophilia" (Queen Victoria's family), "habsburg", "jicaque", "tutankhamun" or "minnesota".

    Returns:
        The checked families.
    """
    require_choice("pedigree", name, [*_FAMILIES, "minnesota"])
    if name == "minnesota":
        return _minnesota()
    place, size = _FAMILIES[name]
    path = fetch(Source(f"pedigrees/{name}.ped", f"{_QUICKPED}/{place}/{name}.ped"))
    pedigree = read_pedigree(path)
    require_counts(path, people=(len(pedigree), size))
    return pedigree


def _minnesota() -> Pedigree:
    path = fetch(_MINNESOTA)
    study = read_pedigree(path, columns={"phenotype": "cancer"}, affected=1)
    require_counts(path, people=(len(study), 28_081), families=(len(study.families), 426))
    table = study.table
    breast = study.phenotypes.set_axis(table.index).where(table["sex"] == "female", None)
    ages = table["endage"].astype(float)
    return Pedigree(table.assign(phenotype=breast, cancer=table["phenotype"], endage=ages))
