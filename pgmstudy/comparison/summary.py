"""A comparison's answer in plain words."""

from collections.abc import Sequence

from pgmstudy.comparison.metrics import BEST, DECIDING, GOAL_NAMES, UNDECIDED, WORSE
from pgmstudy.comparison.results import Results


def answer(results: Results) -> list[str]:
    """A paragraph for each goal, then whether the goals agree, then any learner that failed."""
    lines = [_density(results), _prediction(results), _discovery(results), _agreement(results)]
    lines += [f"{name} failed and is not ranked: {reason}" for name, reason in results.failures.items()]
    return [line for line in lines if line]


def winners(results: Results) -> dict[str, str]:
    """The learner with the best score for each goal that has one."""
    return {goal: best[0] for goal, metric in DECIDING.items() if (best := _with_verdict(results, metric, BEST))}


def _with_verdict(results: Results, metric: str, *verdicts: str) -> list[str]:
    ranking = results.ranking(metric)
    return list(ranking.index[ranking["verdict"].isin(verdicts)])


def _standing(results: Results, metric: str, score: str) -> str:
    """Who leads and whether that is more than noise. `score` describes the leader's value."""
    ranking = results.ranking(metric)
    if BEST not in ranking["verdict"].values:
        return "every model gives probability zero to some held-out row, so none can be ranked."
    best, score = ranking.index[0], score.format(ranking["value"].iloc[0])
    close, worse = _with_verdict(results, metric, UNDECIDED), _with_verdict(results, metric, WORSE)
    if len(ranking) == 1:
        return f"{best} is the only learner scored ({score})."
    if not close:
        others = "each of the others" if len(worse) > 1 else worse[0]
        return f"{best} is best ({score}), and its lead over {others} is more than noise."
    if not worse:
        return f"{best} scores best ({score}), but on this data no learner can be told apart from it."
    rest = f"{worse[0]} is" if len(worse) == 1 else f"The other {len(worse)} are"
    return f"{best} scores best ({score}), but {_and(close)} cannot be told apart from it. {rest} clearly worse."


def _density(results: Results) -> str:
    if results.ranking("log_likelihood").empty:
        return ""
    text = f"{GOAL_NAMES['density']}: " + _standing(results, "log_likelihood", "held-out log-likelihood {:.4g} per row")
    if closest := _with_verdict(results, "kl_divergence", BEST):
        value = results.ranking("kl_divergence")["value"].iloc[0]
        text += f" Closest to the true distribution is {closest[0]}, at a KL divergence of {value:.3g} nats."
    return text


def _prediction(results: Results) -> str:
    errors = results.ranking("classification_error")["value"]
    if errors.empty:
        return ""
    standing = _standing(results, "conditional_log_likelihood", "conditional log-likelihood {:#.3g} per row")
    text = f"{GOAL_NAMES['prediction']} of {results.settings['target']}: {standing}"
    leader = winners(results).get("prediction")
    if leader is None:
        text += f" {errors.index[0]} mislabels the fewest held-out rows, {errors.iloc[0]:.1%}."
    elif f"{errors[leader]:.1%}" == f"{errors.iloc[0]:.1%}":
        text += f" {leader} mislabels {errors[leader]:.1%} of held-out rows, as few as any."
    else:
        real = leader in _with_verdict(results, "classification_error", WORSE)
        text += (
            f" {leader} mislabels {errors[leader]:.1%} of held-out rows; {errors.index[0]} mislabels the fewest, "
            f"{errors.iloc[0]:.1%}, a difference that {'is more than' if real else 'may be'} noise."
        )
    if results.bayes_error is not None:
        text += f" With every other variable observed, the true model would mislabel {results.bayes_error:.1%}."
    return text


def _discovery(results: Results) -> str:
    opening = f"{GOAL_NAMES['discovery']}: "
    if not results.ranking("shd").empty:
        return opening + _standing(results, "shd", "structural Hamming distance {:.0f} from the truth")
    if not results.models:
        return ""
    text = opening + "no winner can be named without the true graph."
    name = stability_example(results)
    if name is not None:
        shares = results.edge_stability.loc[results.edge_stability["learner"] == name, "adjacency"]
        text += f" Of the {len(shares)} edges that {name} found in some fold, {(shares == 1).sum()} were in every fold."
    return text


def stability_example(results: Results) -> str | None:
    """Of the learners that search for edges, the one that fits the data best."""
    searching = set(results.edge_stability["learner"])
    searching = searching - {"tan"} or searching  # half of its edges are fixed beforehand
    return next((name for name in results.ranking("log_likelihood").index if name in searching), None)


def _agreement(results: Results) -> str:
    best = winners(results)
    if len(best) < 2:
        return ""
    if len(set(best.values())) == 1:
        return f"The goals agree: {next(iter(best.values()))} scores best on each."
    goals = {name: [GOAL_NAMES[goal].lower() for goal in best if best[goal] == name] for name in best.values()}
    picks = "; ".join(f"{name} for {_and(won)}" for name, won in goals.items())
    unbeaten = [_with_verdict(results, DECIDING[goal], BEST, UNDECIDED) for goal in best]
    safe = [name for name in unbeaten[0] if all(name in others for others in unbeaten)]
    advice = (
        f"If one model must serve them all, {_and(safe)} {'is' if len(safe) == 1 else 'are'} not clearly worse on any."
        if safe
        else "Each learner is clearly worse on some goal, so choose by what you need the model for."
    )
    return f"The goals pick different winners: {picks}. {advice}"


def _and(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"
