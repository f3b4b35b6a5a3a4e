"""Public tables: medical ones from the UCI repository, density benchmarks, NHEFS, and two that come with libraries."""

from typing import NamedTuple

import pandas as pd

from pgmstudy.datasets.download import Source, fetch, require_counts
from pgmstudy.errors import require_choice
from pgmstudy.io.tables.reading import read_table

_UCI_URL = "https://archive.ics.uci.edu/static/public/"
_DENSITY_URL = "https://raw.githubusercontent.com/UCLA-StarAI/Density-Estimation-Datasets/master/datasets/"
_NHEFS_URL = "https://vincentarelbundock.github.io/Rdatasets/csv/causaldata/nhefs.csv"

_NHEFS = ["sex", "age", "race", "education", "smokeintensity", "smokeyrs", "exercise", "active", "wt71"]
_NHEFS += ["cholesterol", "qsmk", "wt82_71", "sbp", "death"]
_NO_YES = ("no", "yes")


class _UciTable(NamedTuple):
    archive: str
    rows: int
    missing_cells: int
    columns: dict[str, tuple[str, ...] | None]  # with the meanings of the codes 1, 2, ..., where the file has codes


_UCI = {
    "lymphography": _UciTable(
        "63/lymphography.zip",
        148,
        0,
        {
            "class": ("normal", "metastases", "malign lymph", "fibrosis"),
            "lymphatics": ("normal", "arched", "deformed", "displaced"),
            **dict.fromkeys(["block_of_afferent", "block_of_lymph_c", "block_of_lymph_s", "bypass"], _NO_YES),
            **dict.fromkeys(["extravasates", "regeneration", "early_uptake"], _NO_YES),
            "nodes_diminished": None,
            "nodes_enlarged": None,
            "changes_in_lymph": ("bean", "oval", "round"),
            "defect_in_node": ("no", "lacunar", "lacunar marginal", "lacunar central"),
            "changes_in_node": ("no", "lacunar", "lacunar marginal", "lacunar central"),
            "changes_in_structure": (
                "no",
                "grainy",
                "drop-like",
                "coarse",
                "diluted",
                "reticular",
                "stripped",
                "faint",
            ),
            "special_forms": ("no", "chalices", "vesicles"),
            "dislocation": _NO_YES,
            "exclusion_of_node": _NO_YES,
            "number_of_nodes": ("0-9", "10-19", "20-29", "30-39", "40-49", "50-59", "60-69", ">=70"),
        },
    ),
    "breast-cancer": _UciTable(
        "14/breast+cancer.zip",
        286,
        9,
        dict.fromkeys(["class", "age", "menopause", "tumor_size", "involved_nodes", "node_caps"])
        | dict.fromkeys(["degree_of_malignancy", "breast", "breast_quadrant", "irradiated"]),
    ),
    "hepatitis": _UciTable(
        "46/hepatitis.zip",
        155,
        167,
        {
            "class": ("die", "live"),
            "age": None,
            "sex": ("male", "female"),
            **dict.fromkeys(["steroid", "antivirals", "fatigue", "malaise", "anorexia", "liver_big"], _NO_YES),
            **dict.fromkeys(["liver_firm", "spleen_palpable", "spiders", "ascites", "varices"], _NO_YES),
            **dict.fromkeys(["bilirubin", "alkaline_phosphatase", "sgot", "albumin", "prothrombin_time"]),
            "histology": _NO_YES,
        },
    ),
}
_DENSITY = {
    "nltcs": ("nltcs", 16, (16_181, 2_157, 3_236)),
    "plants": ("plants", 69, (17_412, 2_321, 3_482)),
    "audio": ("baudio", 100, (15_000, 2_000, 3_000)),
}


class Splits(NamedTuple):
    """A benchmark's published split."""

    train: pd.DataFrame
    validation: pd.DataFrame
    test: pd.DataFrame


def load_uci(name: str) -> pd.DataFrame:
    """The table "lymphography", "breast-cancer" or "hepatitis", with the diagnosis or outcome in the column `class`.

    Codes are replaced by the labels that the publisher gives for them. Unknown values are missing.
    """
    name = name.lower().replace("_", "-")
    require_choice("UCI table", name, _UCI)
    table = _UCI[name]
    path = fetch(Source(f"uci/{name}.data", _UCI_URL + table.archive, member=f"{name}.data"))
    data = read_table(path, header=False)
    require_counts(
        path,
        rows=(len(data), table.rows),
        columns=(data.shape[1], len(table.columns)),
        missing_cells=(int(data.isna().sum().sum()), table.missing_cells),
    )
    data.columns = pd.Index(table.columns)
    for column, labels in table.columns.items():
        if labels:
            labelled = data[column].map(dict(enumerate(labels, start=1)))
            require_counts(path, unknown_codes=(int(data[column].count() - labelled.count()), 0))
            data[column] = labelled
    return data


def load_density(name: str) -> Splits:
    """The training, validation and test rows of "nltcs", "plants" or "audio". Columns "0", "1", ... hold 0 and 1."""
    name = name.lower()
    require_choice("density benchmark", name, _DENSITY)
    stem, n_columns, sizes = _DENSITY[name]
    parts = []
    for part, n_rows in zip(("train", "valid", "test"), sizes, strict=True):
        file = f"{stem}.{part}.data"
        path = fetch(Source(f"density/{file}", f"{_DENSITY_URL}{stem}/{file}", also=(f"{file}.gz",)))
        parts.append(read_table(path, header=False))
        require_counts(path, rows=(len(parts[-1]), n_rows), columns=(parts[-1].shape[1], n_columns))
    return Splits(*parts)


def load_nhefs() -> pd.DataFrame:
    """1,629 smokers of the NHANES I follow-up, in 14 columns of the extract by Hernán and Robins.

    `qsmk` is 1 for those who quit between 1971 and 1982, and `wt82_71` is their change of weight in kilograms.
    """
    path = fetch(Source("tables/nhefs.csv", _NHEFS_URL, also=("nhefs.csv.gz",)))
    data = read_table(path)
    require_counts(path, rows=(len(data), 1_629), known_columns=(int(data.columns.isin(_NHEFS).sum()), len(_NHEFS)))
    require_counts(path, weight_changes=(int(data["wt82_71"].count()), 1_566))
    return data[_NHEFS]


def load_wisconsin() -> pd.DataFrame:
    """The 569 Wisconsin breast-cancer records that come with scikit-learn: 30 measurements and the `diagnosis`."""
    from sklearn.datasets import load_breast_cancer

    records = load_breast_cancer()
    data = pd.DataFrame(records.data, columns=[str(name).replace(" ", "_") for name in records.feature_names])
    return data.assign(diagnosis=records.target_names[records.target].tolist())


def load_election() -> pd.DataFrame:
    """944 respondents of the 1996 American National Election Study, which come with statsmodels, and their `vote`.

    `town_size` is in thousands and `income_band` runs from 1 to 24. Views run from 1, very liberal, to 7.
    """
    from statsmodels.datasets import anes96

    survey = anes96.load_pandas().data.astype(int)
    names = {"age": "age", "income": "income_band", "popul": "town_size", "educ": "education", "TVnews": "news_days"}
    names |= {"selfLR": "own_views", "ClinLR": "views_of_clinton", "DoleLR": "views_of_dole"}
    sides = ["strong {}", "weak {}", "leans {}"]
    parties = [*(side.format("Democrat") for side in sides), "independent"]
    parties += [side.format("Republican") for side in reversed(sides)]
    labelled = {"party": survey["PID"].map(parties.__getitem__), "vote": survey["vote"].map({0: "Clinton", 1: "Dole"})}
    return survey[list(names)].rename(columns=names).assign(**labelled)
