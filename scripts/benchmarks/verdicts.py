"""How often `compare` calls the best learner worse, and how often one that is clearly behind.

For another number of data sets, run `python -m benchmarks.verdicts 100` in scripts/.
"""

import math
import sys
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks._verdict_scenarios import SCENARIOS, Arguments
from benchmarks.measure import show
from pgmstudy import compare
from pgmstudy.comparison.metrics import METRICS
from pgmstudy.comparison.uncertainty import held_out_spread

JUDGED = ["log_likelihood", "conditional_log_likelihood", "classification_error", "kl_divergence", "shd"]
RULES = ["now", "released"]
CLEARLY_BEHIND = (3, 10)  # the mean gap to the best, in standard deviations of that gap between data sets


def released_rule(gaps: np.ndarray, fold_of: np.ndarray, group_of: np.ndarray | None, n_learners: int) -> bool:
    """The larger of the rows' and the folds' variance, Nadeau and Bengio's factor, and Bonferroni over all pairs."""
    spread, n_folds = held_out_spread(gaps, fold_of, group_of), fold_of.max() + 1
    critical = stats.t.isf(0.025 / math.comb(n_learners, 2), spread.degrees_of_freedom)
    margin = critical * spread.stderr * math.sqrt(1 + n_folds / (n_folds - 1))
    return bool(abs(np.nanmean(gaps)) > max(margin, 1e-10))


def verdicts(arguments: Arguments, seed: int) -> list[dict[str, Any]]:
    result, rows = compare(**arguments, seed=seed), []
    group_of = arguments["data"][arguments["groups"]].to_numpy() if "groups" in arguments else None
    for metric in JUDGED:
        ranking = result.ranking(metric)
        for name, score in ranking.iterrows() if len(ranking) > 1 else ():
            released = math.nan
            if METRICS[metric].per_row:
                gaps = (result.pointwise[metric, name] - result.pointwise[metric, ranking.index[0]]).to_numpy()
                released = released_rule(gaps, result.folds["fold"].to_numpy() - 1, group_of, len(ranking))
            loss = -score["value"] if METRICS[metric].higher_is_better else score["value"]
            called = {"now": float(score["verdict"] == "worse"), "released": float(released)}
            rows.append({"seed": seed, "metric": metric, "learner": name, "loss": loss, **called})
    return rows


def with_roles(found: pd.DataFrame) -> pd.DataFrame:
    """For one scenario and metric. Learners that all the data sets together cannot tell from the best count as best."""
    losses = found.pivot(index="seed", columns="learner", values="loss")
    gaps = losses.sub(losses[losses.mean().idxmin()], axis=0)
    is_best = gaps.mean() <= 2 * gaps.sem() + 1e-10
    is_behind = (gaps.mean() / gaps.std()).between(*CLEARLY_BEHIND)
    roles = pd.Series(np.select([is_best, is_behind], ["best", "behind"], ""), gaps.columns)
    return found.assign(role=found["learner"].map(roles))


def share(found: pd.DataFrame, rule: str) -> str:
    """The mean over scenarios and metrics (for those behind, over learners too), ± its Monte Carlo error."""
    found = found.dropna(subset=rule)
    if found.empty:
        return ""
    cases = ["scenario", "metric", *["learner"] * (found["role"].iloc[0] == "behind")]
    by_case = found.groupby([*cases, "seed"])[rule].mean()
    by_data_set = by_case.groupby(["scenario", "seed"]).sum() / len(by_case.groupby(cases))
    error = math.sqrt((by_data_set.groupby("scenario").sem() ** 2).sum())
    return f"{100 * by_data_set.groupby('scenario').mean().sum():.1f} ± {100 * error:.1f}"


def summary(found: pd.DataFrame) -> dict[str, Any]:
    best, behind = found[found["role"] == "best"], found[found["role"] == "behind"]
    row: dict[str, Any] = {}
    for rule in RULES:
        rates = best.groupby(["scenario", "metric"])[rule].mean().dropna()
        worst = best[best["scenario"] + best["metric"] == ("".join(rates.idxmax()) if len(rates) else "")]
        row |= {f"Best, mean: {rule}": share(best, rule), f"Best, worst: {rule}": share(worst, rule)}
    row["Learners behind"] = behind.groupby(["scenario", "metric", "learner"]).ngroups
    return row | {f"Behind: {rule}": share(behind, rule) for rule in RULES}


def report(found: pd.DataFrame) -> None:
    found = pd.concat([with_roles(part) for _, part in found.groupby(["scenario", "metric"], sort=False)])
    on_rows = found.dropna(subset="released")
    title = f"% of {found['seed'].nunique()} data sets in which a learner was called worse, ± one standard error"
    by_metric = {**dict(list(found.groupby("metric", sort=False))), "All on rows": on_rows}
    for kind, parts in (("metric", by_metric), ("scenario", dict(list(on_rows.groupby("scenario", sort=False))))):
        table = pd.DataFrame.from_dict({name: summary(part) for name, part in parts.items()}, orient="index")
        show(f"By {kind}: {title}", table.rename_axis(kind))


def run(quick: bool, n_data_sets: int = 300) -> None:
    seeds = range(1000, 1000 + (2 if quick else n_data_sets))
    rows = [
        {"scenario": name, **row}
        for name, scenario in SCENARIOS.items()
        for seed in seeds
        for row in verdicts(scenario(seed), seed)
    ]
    report(pd.DataFrame(rows))


if __name__ == "__main__":
    run(quick=False, n_data_sets=int(sys.argv[1]))
