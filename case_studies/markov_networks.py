"""Three Markov networks of growing density and a Bayesian network, ranked by held-out log-likelihood."""

import pandas as pd
from matplotlib import pyplot

from pgmstudy import load_network
from pgmstudy.datasets import load_density
from pgmstudy.evaluate import free_parameters, log_likelihood, log_partition
from pgmstudy.infer import sample
from pgmstudy.learn import fit_markov_network, fit_parameters, learn_markov_structure, learn_structure
from pgmstudy.plot import plot_network
from pgmstudy.report import Report, run_case_study

PENALTIES = {"Sparse Markov network": 0.3, "Medium Markov network": 0.1, "Dense Markov network": 0.01}
BAYESIAN = "Bayesian network"


def bayesian_network(train, validation):
    """The best on the validation rows of the networks that three scores find."""
    models = [fit_parameters(learn_structure(train, score=score), train) for score in ("bic", "aic", "k2")]
    return max(models, key=lambda model: log_likelihood(model, validation).value)


def ranking(models, train, test):
    """All models score the same rows, so a difference is taken row by row, and the luck of the rows cancels."""
    scores = {name: log_likelihood(model, test) for name, model in models.items()}
    names, rows = sorted(scores, key=lambda name: -scores[name].value), {}
    for name, above in zip(names, [names[0], *names], strict=False):
        behind, step = (scores[name].pointwise - scores[other].pointwise for other in (names[0], above))
        rows[name] = {
            "edges": len(models[name].edges()),
            "parameters": free_parameters(models[name]),
            "training": log_likelihood(models[name], train).value,
            "test": scores[name].value,
            "test ±": scores[name].stderr,
            "less the best": behind.mean(),
            "paired ±": behind.sem(),
            "less the one above": step.mean(),
            "its paired ±": step.sem(),
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")


def approximations(models, train, test):
    """What each stand-in for exact inference would have cost, on models small enough to know."""
    for name in PENALTIES:
        model = models[name]
        pseudo = fit_markov_network(model, train, method="pseudo_likelihood")
        gap = log_likelihood(pseudo, test).pointwise - log_likelihood(model, test).pointwise
        annealed = log_partition(model, memory_budget=0)
        yield name, gap.mean(), gap.sem(), log_partition(model).value, annealed.value, annealed.stderr


def interval_figure(table):
    figure, panels = pyplot.subplots(1, 2, figsize=(8.4, 2.6), sharey=True, layout="constrained")
    parts = [("test", "test ±", "Each model alone"), ("less the best", "paired ±", "Paired with the best")]
    for ax, (value, reach, title) in zip(panels, parts, strict=True):
        ax.errorbar(table[value], table.index, xerr=table[reach], fmt="o", color="#0072B2", capsize=3, markersize=4)
        ax.set(title=title, ylim=(len(table) - 0.5, -0.5))
        ax.locator_params(axis="x", nbins=5)
        ax.spines[["top", "right"]].set_visible(False)
    panels[0].set_xlabel("Test log-likelihood (nats per row)")
    panels[1].set_xlabel("Difference (nats per row)")
    panels[1].axvline(0, color="grey", linestyle=":", zorder=0)
    return figure


def study(options):
    if options.quick:
        source = "rows generated from the sachs network, in place of NLTCS"
        train, validation, test = (sample(load_network("sachs"), 1500, seed) for seed in range(3))
    else:
        source, (train, validation, test) = "the NLTCS disability survey", load_density("nltcs")
    models = {
        name: fit_markov_network(learn_markov_structure(train, penalty=penalty), train)
        for name, penalty in PENALTIES.items()
    }
    models[BAYESIAN] = bayesian_network(train, validation)
    table = ranking(models, train, test)
    columns = ["model", "pseudo-likelihood less likelihood", "paired ±", "exact ln Z", "annealed ln Z", "annealed ±"]
    checks = pd.DataFrame(approximations(models, train, test), columns=columns)

    best, second = table.iloc[0], table.iloc[1]
    clear = -second["less the best"] > 1.96 * second["paired ±"]
    report = Report("Markov networks", f"{len(train):,} training and {len(test):,} test rows: {source}.")
    report.answer(
        f"{best.name} has the highest test log-likelihood: {best['test']:.3f} nats a row.",
        f"{second.name} is {-second['less the best']:.3f} ± {second['paired ±']:.3f} behind "
        "(± is one standard error, paired by row), "
        + ("which is more than chance." if clear else "so these rows cannot tell the two apart."),
        "From sparse to dense, the Markov networks score "
        + ", ".join(f"{table.at[name, 'test']:.3f} with {table.at[name, 'edges']} edges" for name in PENALTIES)
        + f". The Bayesian network scores {table.at[BAYESIAN, 'test']:.3f} with {table.at[BAYESIAN, 'edges']}.",
    )
    report.heading("The ranking")
    report.figure(interval_figure(table), "ranking", "Bars: one standard error. Pairing removes what the scores share.")
    report.table(table, "ranking", "Mean log-likelihood in nats per row. ± is one standard error.")

    report.heading("The graphs")
    figure, panels = pyplot.subplots(2, 2, figsize=(9, 9), layout="constrained")
    for ax, (name, model) in zip(panels.flat, models.items(), strict=True):
        plot_network(model, ax, like=models["Dense Markov network"]).set_title(f"{name}, {len(model.edges())} edges")
    report.figure(figure, "graphs", f"L1 neighbourhood selection with penalties {list(PENALTIES.values())}.")

    report.heading("If exact inference were out of reach")
    report.text(
        "A larger network would be fitted by pseudo-likelihood and scored with an annealed partition function Z. Here "
        f"the first changes a test score by at most {checks[columns[1]].abs().max():.3f} nats a row, and the second by "
        f"at most {(checks['annealed ln Z'] - checks['exact ln Z']).abs().max():.3f}."
    )
    report.table(checks, "approximations", "± is one standard error.")
    return report


if __name__ == "__main__":
    run_case_study(study)
