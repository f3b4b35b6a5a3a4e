"""What a five-variable network can say about a runny nose, and why it is cheaper than a full table."""

import pandas as pd

from pgmstudy import load_network
from pgmstudy.infer import (
    explain,
    factorisation,
    independence,
    local_markov,
    marginal_map,
    next_observation,
    parameter_count,
    posterior,
    query_cost,
)
from pgmstudy.models import probability_table, sinus_network, teaching_network
from pgmstudy.plot import plot_network
from pgmstudy.report import Report, run_case_study

NOSE = {"Nose": "yes"}


def dependence(model, x, others, given=()):
    """The largest gap between P(x, others | given) and P(x | given) P(others | given)."""
    joint = posterior(model, [x, *others, *given])

    def margin(names):
        return joint.groupby(list(names)).transform("sum") if names else 1.0

    product = margin([x, *given]) * margin([*others, *given]) / margin(given)
    return ((joint - product) / margin(given)).abs().max()


def explaining_away(model):
    cases = [{}, NOSE, {"Allergy": "yes"}, {"Sinus": "yes"}]
    cases += [{"Sinus": "yes", "Allergy": state} for state in ("yes", "no")]
    labels = [", ".join(f"{name}={state}" for name, state in case.items()) or "nothing" for case in cases]
    return pd.Series([posterior(model, "Flu", case)["yes"] for case in cases], pd.Index(labels, name="given"))


def configurations():
    questions = [(name, "X", "Y", "Z") for name in ("chain", "fork", "collider")]
    questions += [("rain", "Coats", "Accidents", "Rain"), ("lightning", "Thunder", "Rain", "Lightning")]
    rows = []
    for name, x, y, middle in questions:
        model = teaching_network(name)
        for given in ([], [middle]):
            rows.append((name, str(independence(model, x, y, given)), round(dependence(model, x, [y], given), 12)))
    return pd.DataFrame(rows, columns=["network", "the graph says", "largest gap in the numbers"])


def markov_gaps(networks):
    rows = [
        (name, claim.statement, dependence(model, claim.Index, claim.independent_of, claim.given))
        for name, model in networks.items()
        for claim in local_markov(model).itertuples()
    ]
    return pd.DataFrame(rows, columns=["network", "statement", "largest gap"])


def costs(queries):
    rows = {}
    for name, (model, target, evidence) in queries.items():
        size, cost = parameter_count(model), query_cost(model, target, evidence)
        rows[f"{name}: P({target} | {', '.join(evidence)})"] = {
            "parameters": size.free,
            "in a full table": float(size.full_joint),
            "largest table": cost.largest_table,
            "cells to eliminate": cost.total_cells,
            "cells to enumerate": float(cost.enumeration_cells),
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("query")


def study(options):
    model, seven = sinus_network(), teaching_network("seven_nodes")
    flu = explaining_away(model)
    best, gains = explain(model, NOSE, k=5), next_observation(model, "Flu", NOSE)
    causes = [name for name in model if name not in NOSE and best[name].iloc[0] == "yes"]
    gaps = markov_gaps({"sinus": model, "seven_nodes": seven})

    report = Report("The sinus network", "Flu, allergy and a runny nose. The probabilities are illustrative.")
    report.answer(
        f"A runny nose takes the probability of flu from {flu['nothing']:.1%} to {flu['Nose=yes']:.1%}.",
        f"Its best explanation has {', '.join(causes) or 'nothing else wrong'} ({best.probability.iloc[0]:.1%}).",
        f"The most useful thing to observe next is {gains.index[0]}: "
        f"{gains.information_gain.iloc[0]:.3f} bits about flu.",
        f"Inflamed sinuses make flu {flu['Sinus=yes']:.1%} likely; learning of an allergy explains them away, "
        f"to {flu['Sinus=yes, Allergy=yes']:.1%}.",
        f"The network has {parameter_count(model)}",
    )

    report.heading("The network")
    report.figure(plot_network(model, highlight="Nose"), "network", factorisation(model))
    for name in model:
        report.table(probability_table(model, name), caption=f"The table of {name}", folded=True)

    report.heading("Explaining a runny nose")
    report.table(best, "explanations", "The five most probable states of all variables, given Nose=yes.")
    sinus = marginal_map(model, "Sinus", NOSE).iloc[0]
    report.text(
        f"In the best explanation Sinus is {best.Sinus.iloc[0]!r}. Asked about alone, with all else summed out, its "
        f"likeliest state is {sinus.Sinus!r} ({sinus.probability:.1%}): these are different questions."
    )
    report.table(gains, "next_observation", "Expected bits gained about Flu, given Nose=yes.")

    report.heading("Explaining away")
    report.bullets(str(independence(model, "Flu", "Allergy", given)) for given in ([], ["Sinus"], ["Nose"]))
    report.table(flu.to_frame("P(Flu=yes)"), "explaining_away")

    report.heading("Chain, fork and collider")
    report.text("The gap is between the pair's joint probability and the product of its two margins.")
    report.table(configurations(), "configurations")

    report.heading("The local Markov property")
    report.text(
        f"Given its parents, a variable is independent of all that does not descend from it. All {len(gaps)} "
        f"statements hold to within {gaps['largest gap'].max():.0e}, here and in {factorisation(seven)}."
    )
    report.table(gaps, "local_markov")

    report.heading("Elimination against enumeration")
    report.text("Enumeration grows with the product of all unobserved states, elimination with its largest table.")
    queries = {
        "sinus": (model, "Flu", NOSE),
        "seven_nodes": (seven, "X1", {"X7": "yes"}),
        "alarm": (load_network("alarm"), "HYPOVOLEMIA", {"BP": "LOW"}),
    }
    report.table(costs(queries), "costs")
    report.text(f"For P(Flu | Nose) the order is {', '.join(query_cost(model, 'Flu', NOSE).order)}.")
    return report


if __name__ == "__main__":
    run_case_study(study)
