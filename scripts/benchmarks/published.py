"""The default search on bnRep's published networks, beside R's bnlearn. No setting was chosen on them."""

import os
import subprocess
import tempfile
import warnings
from pathlib import Path

import networkx as nx
import pandas as pd

from benchmarks.measure import show
from benchmarks.structure import rscript
from pgmstudy.evaluate import compare_structures
from pgmstudy.learn import learn_structure


def distances(path: Path) -> dict[str, object]:
    factors = path.with_suffix(".factors").read_text().splitlines()
    data = pd.read_csv(path.with_suffix(".rows"), dtype=dict.fromkeys(factors, "category"), keep_default_na=False)
    graphs = {}
    for kind in ("truth", "tabu"):
        graphs[kind] = nx.empty_graph(data.columns, create_using=nx.DiGraph)
        graphs[kind].add_edges_from(pd.read_csv(path.with_suffix(f".{kind}"), dtype=str, na_filter=False).to_numpy())
    ours = learn_structure(data, groups=False, time=False, numeric=[name for name in data if name not in factors])
    shd = {
        name: compare_structures(graphs["truth"], own).shd for name, own in (("order", ours), ("tabu", graphs["tabu"]))
    }
    kind = "discrete" if len(factors) == data.shape[1] else "mixed" if factors else "Gaussian"
    return {
        "kind": kind,
        "networks": 1,
        **shd,
        "better": shd["order"] < shd["tabu"],
        "worse": shd["order"] > shd["tabu"],
    }


def run(quick: bool) -> None:
    networks = Path(os.environ.get("PGMSTUDY_DATA", "")) / "networks" / "bnrep"
    if not rscript() or not networks.is_dir():
        print("Skipped: this needs R's bnlearn, and bnRep's .rda files in networks/bnrep of PGMSTUDY_DATA.")
        return
    for n_rows in (500, 5_000):
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
            arguments = [Path(__file__).with_suffix(".R"), networks, folder, n_rows, 3 if quick else 1_000]
            subprocess.run([rscript(), *map(str, arguments)], check=True)
            totals = pd.DataFrame(map(distances, sorted(Path(folder).glob("*.tabu")))).groupby("kind").sum()
        totals.loc["all"] = totals.sum()
        show(
            f"Total SHD on {n_rows:,} rows (aim: 0.7 of tabu's)", totals.assign(ratio=totals["order"] / totals["tabu"])
        )
