"""Protein signalling: what experiments add to observation, on the single-cell data of Sachs et al. (2005)."""

import numpy as np
import pandas as pd
from matplotlib import pyplot

from pgmstudy import load_network
from pgmstudy.datasets import load_sachs, load_sachs_graph
from pgmstudy.evaluate import compare_structures, equivalence_class
from pgmstudy.infer import sample
from pgmstudy.learn import edge_confidence, learn_structure
from pgmstudy.plot import plot_edge_confidence, plot_structure_comparison
from pgmstudy.report import Report, run_case_study

RAW, OBSERVED = "observational, raw", "observational, in thirds"
POOLED, INFORMED = "experiments, targets ignored", "experiments, targets used"


def measured_cells():
    """The observations as measured, and cut into thirds to match the three levels of the experiments."""
    raw = load_sachs("observational")
    return raw, raw.apply(pd.qcut, q=3, labels=False), load_sachs("interventional")


def generated_cells():
    """Stand-ins for the measurements, from bnlearn's network with one protein at a time held at a level."""
    network = load_network("sachs")
    parts = [sample(network, 600, seed=1)]
    for seed, (protein, level) in enumerate({"Mek": "LOW", "PIP2": "LOW", "PKA": "HIGH", "PKC": "HIGH"}.items(), 2):
        parts.append(sample(network.do([protein]), 300, seed, evidence={protein: level}).assign(INT=protein))
    levels = sample(network, 853)
    steps = levels.apply(lambda column: column.map({"LOW": 0, "AVG": 1, "HIGH": 2}).astype(float))
    raw = np.exp(steps + np.random.default_rng(0).uniform(size=steps.shape))
    return raw, levels, pd.concat(parts, ignore_index=True)


def arrows(reference, graph, targets):
    """Each arc of the reference against what the data settle: only arrows that every equivalent graph shares count."""
    return compare_structures(reference, equivalence_class(graph, interventions=targets).cpdag, interventions=reference)


def scores(reference, graph, targets):
    result = arrows(reference, graph, targets)
    edges, counts = result.edges, result.counts
    left_open = int(((edges["status"] == "misoriented") & (edges["learned"] == "--")).sum())
    return {
        "right": counts["correct"],
        "reversed": counts["misoriented"] - left_open,
        "left open": left_open,
        "missing": counts["missing"],
        "extra": counts["extra"],
        "precision": result.adjacency_precision,
        "recall": result.adjacency_recall,
        "SHD of classes": compare_structures(reference, graph, interventions=targets).shd,
        "parent AID": result.parent_aid,
    }


def side_by_side():
    figure, panels = pyplot.subplots(1, 3, figsize=(13, 5.8), layout="constrained")
    for ax, data in zip(panels, (RAW, OBSERVED, INFORMED), strict=True):
        ax.set_title(data.capitalize())
    return figure, dict(zip((RAW, OBSERVED, INFORMED), panels, strict=True))


def study(options):
    raw, observed, experiments = generated_cells() if options.quick else measured_cells()
    kinds = ["bnlearn"] if options.quick else ["bnlearn", "consensus"]
    references = {f"{len(g.edges())}-arc {kind}": g for kind in kinds for g in [load_sachs_graph(kind)]}
    targets = sorted(experiments["INT"].dropna().unique())
    learned = {
        RAW: (learn_structure(raw, local="regressions"), []),
        OBSERVED: (learn_structure(observed), []),
        POOLED: (learn_structure(experiments.drop(columns="INT")), []),
        INFORMED: (learn_structure(experiments, interventions="INT"), targets),
    }
    rows = {(name, data): scores(ref, *learned[data]) for name, ref in references.items() for data in learned}
    table = pd.DataFrame.from_dict(rows, "index").rename_axis(["reference", "data"])
    n_resamples = 20 if options.quick else 200
    confidence = {
        RAW: edge_confidence(raw, n_resamples, local="regressions"),
        OBSERVED: edge_confidence(observed, n_resamples),
        INFORMED: edge_confidence(experiments, n_resamples, interventions="INT"),
    }

    source = "Generated cells, for a quick run" if options.quick else "Data of Sachs et al., Science 308:523, 2005"
    report = Report("Protein signalling", f"{source}: {len(observed):,} observed, {len(experiments):,} in experiments.")
    name, reference = next(iter(references.items()))
    report.answer(
        f"Observation alone leaves {len(equivalence_class(reference).reversible)} directions of the {name} graph open. "
        f"Experiments on {', '.join(targets)} leave "
        f"{len(equivalence_class(reference, interventions=targets).reversible)}.",
        *(
            f"Against the {against} graph ({data}): {row['right']} arcs right, {row['reversed']} reversed, "
            f"{row['left open']} left open, {row['missing']} missing and {row['extra']} extra."
            for (against, data), row in rows.items()
            if data != POOLED
        ),
    )
    report.heading("Scores")
    report.table(
        table,
        "scores",
        "The order search with BIC, over regressions for the raw data. Precision and recall are of adjacencies.",
    )
    report.text(
        "The experiments also have more rows than the observations, so the line that ignores targets shows what those "
        "rows give without knowing what was set in them. The SHD of classes counts only the directions that such data "
        "could settle. Parent AID is the share of causal effects that adjusting by the learned graph would get wrong."
    )
    if not options.quick:
        report.text(
            "The 17-arc graph was itself inferred from these experiments, which flatters the scores against it."
        )
    for against, ref in references.items():
        report.heading(f"Against the {against} graph")
        figure, panels = side_by_side()
        for data, ax in panels.items():
            plot_structure_comparison(arrows(ref, *learned[data]), ax)
        report.figure(figure, against, "A misoriented edge without an arrowhead is one that the data left open.")
    report.heading("Confidence")
    figure, panels = side_by_side()
    for data, ax in panels.items():
        plot_edge_confidence(confidence[data], ax, like=reference)
    report.figure(figure, "confidence", f"The share of {n_resamples} bootstrap resamples that have each edge.")
    for data, edges in confidence.items():
        report.table(edges, f"confidence {data}", f"Every edge: {data}", folded=True)
    return report


if __name__ == "__main__":
    run_case_study(study)
