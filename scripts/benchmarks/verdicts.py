"""How often `compare` calls the best learner worse, and how often one that is clearly behind.

For another number of data sets, run `python -m benchmarks.verdicts 100` in scripts/.
"""

import math
import sys
from typing import Any

import numpy as np
import pandas as pd

from benchmarks._verdict_scenarios import SCENARIOS, Arguments
from benchmarks.measure import show
from pgmstudy import compare
from pgmstudy.comparison.metrics import METRICS

JUDGED = ["log_likelihood", "conditional_log_likelihood", "classification_error", "kl_divergence", "shd"]
CLEARLY_BEHIND = (3, 10)  # the mean gap to the best, in standard deviations of that gap between data sets


def verdicts(arguments: Arguments, seed: int) -> list[dict[str, Any]]:
    result = compare(**arguments, seed=seed)
    rows = []
    for metric in JUDGED:
        ranking = result.ranking(metric)
        for name, score in ranking.iterrows() if len(ranking) > 1 else ():
            loss = -score["value"] if METRICS[metric].higher_is_better else score["value"]
            called_worse = float(score["verdict"] == "worse")
            rows.append({"seed": seed, "metric": metric, "learner": name, "loss": loss, "called_worse": called_worse})
    return rows


def with_roles(found: pd.DataFrame) -> pd.DataFrame:
    """For one scenario and metric. Learners that all the data sets together cannot tell from the best count as best."""
    losses = found.pivot(index="seed", columns="learner", values="loss")
    gaps = losses.sub(losses[losses.mean().idxmin()], axis=0)
    is_best = gaps.mean() <= 2 * gaps.sem() + 1e-10
    is_behind = (gaps.mean() / gaps.std()).between(*CLEARLY_BEHIND)
    roles = pd.Series(np.select([is_best, is_behind], ["best", "behind"], ""), gaps.columns)
    return found.assign(role=found["learner"].map(roles))


def share(found: pd.DataFrame) -> str:
    """The mean over scenarios and metrics (for those behind, over learners too), ± its Monte Carlo error."""
    if found.empty:
        return ""
    cases = ["scenario", "metric", *["learner"] * (found["role"].iloc[0] == "behind")]
    by_case = found.groupby([*cases, "seed"])["called_worse"].mean()
    by_data_set = by_case.groupby(["scenario", "seed"]).sum() / len(by_case.groupby(cases))
    error = math.sqrt((by_data_set.groupby("scenario").sem() ** 2).sum())
    return f"{100 * by_data_set.groupby('scenario').mean().sum():.1f} ± {100 * error:.1f}"


def summary(found: pd.DataFrame) -> dict[str, Any]:
    best = found[found["role"] == "best"]
    behind = found[found["role"] == "behind"]
    cases = [case for _, case in best.groupby(["scenario", "metric"])]
    worst = max(cases, key=lambda case: case["called_worse"].mean(), default=best)
    return {
        "Best, mean": share(best),
        "Best, worst": share(worst),
        "Learners behind": behind.groupby(["scenario", "metric", "learner"]).ngroups,
        "Behind": share(behind),
    }


def report(found: pd.DataFrame) -> None:
    found = pd.concat([with_roles(part) for _, part in found.groupby(["scenario", "metric"], sort=False)])
    on_rows = found[[METRICS[metric].per_row for metric in found["metric"]]]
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
