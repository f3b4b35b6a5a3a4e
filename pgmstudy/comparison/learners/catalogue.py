"""The learners that a comparison knows by name."""

from dataclasses import replace
from functools import partial
from typing import Any

from sklearn.linear_model import LinearRegression

from pgmstudy.comparison.learners.estimators import boosted_trees, estimator_learner
from pgmstudy.comparison.learners.learner import Learner, Options
from pgmstudy.comparison.rows import Rows
from pgmstudy.errors import listing
from pgmstudy.learn.averaging import average_models
from pgmstudy.learn.discriminative import fit_discriminative
from pgmstudy.learn.latent import latent_classes
from pgmstudy.learn.logistic import logistic_network
from pgmstudy.learn.markov.structure import learn_markov_structure
from pgmstudy.learn.regressions.learners import dense_network, sparse_network, spline_network
from pgmstudy.learn.structure import learn_structure
from pgmstudy.learn.tuned import tuned_network
from pgmstudy.models.text import TextNaiveBayes
from pgmstudy.networks.graphs import Structure


def _structure(method: str, train: Rows, options: Options, seed: int) -> Structure:
    # These three are baselines with a fixed shape, which what is known of the true graph would only spoil.
    knowledge = {} if method in ("independent", "naive_bayes", "tan") else options.knowledge
    return learn_structure(train.binned, method, options.score, seed, target=(*options.targets, None)[0], **knowledge)


def _discriminative(method: str, train: Rows, options: Options, seed: int) -> Any:
    return fit_discriminative(_structure(method, train, options, seed), train.binned, options.targets[0])


def _tuned(train: Rows, options: Options, seed: int) -> Any:
    fixed = {name: bins for name, bins in train.bins.items() if name in (*options.targets, *options.chosen_bins)}
    return tuned_network(train.typed, fixed, seed, **options.knowledge)


_for_one_target = partial(Learner, fewest_targets=1, most_targets=1)

DEFAULTS = {
    "independent": Learner(partial(_structure, "independent")),
    "naive_bayes": _for_one_target(partial(_structure, "naive_bayes")),
    "tan": _for_one_target(partial(_structure, "tan"), searches=True),
    "chow_liu": Learner(partial(_structure, "chow_liu"), searches=True),
    "hill_climb": Learner(partial(_structure, "hill_climb"), searches=True),
    "order": Learner(partial(_structure, "order"), searches=True),
    "pc": Learner(partial(_structure, "pc"), searches=True, most_columns=100, most_cells=5e6),
    "discriminative": _for_one_target(partial(_discriminative, "naive_bayes"), most_cells=1e7),
    "logistic_regression": _for_one_target(
        lambda train, options, seed: logistic_network(train.binned, options.targets[0]), most_cells=1e7
    ),
}
REPLACEABLE = {  # by a user's learner of the same name, which a program may have chosen before it was built in
    "tuned": Learner(_tuned, searches=True, own_bins=True, most_columns=150, most_cells=1e7),
    "latent_classes": Learner(
        lambda train, options, seed: latent_classes(train.binned, seed), explains=False, most_cells=1e7
    ),
    "regression_network": Learner(
        lambda train, options, seed: sparse_network(train.values, seed, **options.knowledge),
        "typed",
        searches=True,
        for_measurements=True,
    ),
    "dense_network": Learner(
        lambda train, options, seed: dense_network(train.values, seed),
        "typed",
        explains=False,
        most_columns=150,
        most_cells=2.5e6,
    ),
    "spline_network": _for_one_target(
        lambda train, options, seed: spline_network(train.values, options.targets[0], seed),
        "typed",
        explains=False,
        most_columns=300,
    ),
    "least_squares": replace(estimator_learner(LinearRegression(), is_text=False), yardstick=True, most_cells=1e7),
    "boosted_trees": Learner(boosted_trees, "typed", fewest_targets=1, yardstick=True, most_cells=1e7),
}
DEFAULTS |= {name: replace(learner, slow=True) for name, learner in REPLACEABLE.items()}
BUILT_IN = DEFAULTS | {
    "discriminative_tan": _for_one_target(partial(_discriminative, "tan")),
    "averaged": Learner(lambda train, options, seed: average_models(train.binned, seed=seed)),
    "markov": Learner(lambda train, options, seed: learn_markov_structure(train.binned, seed=seed), searches=True),
}
FOR_TEXT = {
    "multinomial": estimator_learner(TextNaiveBayes(), is_text=True),
    "bernoulli": estimator_learner(TextNaiveBayes(event_model="bernoulli"), is_text=True),
    "bigrams": estimator_learner(TextNaiveBayes(ngrams=2), is_text=True),
    "nb_weighted": estimator_learner(TextNaiveBayes(ngrams=2, nb_weighted=True), is_text=True),
}


def default_learners(options: Options, shape: tuple[int, int]) -> tuple[dict[str, Learner], list[str]]:
    """The learners for a table of this shape, and a note of those that are left out for its size."""
    if options.text is not None:
        return dict(FOR_TEXT), []
    wanted = {
        name: learner
        for name, learner in DEFAULTS.items()
        if learner.takes(options)
        and (options.measurements or not learner.for_measurements)
        and (options.numeric_target or not learner.for_numbers)
    }
    rows, columns = shape
    slow = [name for name, each in wanted.items() if columns > each.most_columns or rows * columns > each.most_cells]
    note = (
        f"Left out for being slow on {rows:,} rows by {columns:,} columns: {listing(slow, len(DEFAULTS))}. "
        "Name them among the learners to run them all the same."
    )
    return {name: learner for name, learner in wanted.items() if name not in slow}, [note] if slow else []
