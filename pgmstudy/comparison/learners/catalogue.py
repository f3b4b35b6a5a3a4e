"""The learners that a comparison knows by name."""

from functools import partial
from typing import Any

from pgmstudy.comparison.learners.estimators import boosted_trees, classifier_learner, fit_each_target
from pgmstudy.comparison.learners.learner import Learner, Options
from pgmstudy.comparison.rows import Rows
from pgmstudy.learn.averaging import average_models
from pgmstudy.learn.discriminative import fit_discriminative
from pgmstudy.learn.logistic import logistic_network
from pgmstudy.learn.markov.structure import learn_markov_structure
from pgmstudy.learn.structure import learn_structure
from pgmstudy.models.text import TextNaiveBayes
from pgmstudy.networks.graphs import Structure


def _structure(method: str, train: Rows, options: Options, seed: int) -> Structure:
    # These three are baselines with a fixed shape, which what is known of the true graph would only spoil.
    knowledge = {} if method in ("independent", "naive_bayes", "tan") else options.knowledge
    return learn_structure(train.binned, method, options.score, seed, target=(*options.targets, None)[0], **knowledge)


def _discriminative(method: str, train: Rows, options: Options, seed: int) -> Any:
    return fit_discriminative(_structure(method, train, options, seed), train.binned, options.targets[0])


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
    "boosted_trees": Learner(
        partial(fit_each_target, boosted_trees, "typed"), "typed", fewest_targets=1, yardstick=True, most_cells=1e7
    ),
}
BUILT_IN = DEFAULTS | {
    "discriminative_tan": _for_one_target(partial(_discriminative, "tan")),
    "averaged": Learner(lambda train, options, seed: average_models(train.binned, seed=seed)),
    "markov": Learner(lambda train, options, seed: learn_markov_structure(train.binned, seed=seed), searches=True),
}
FOR_TEXT = {
    "multinomial": classifier_learner(TextNaiveBayes(), is_text=True),
    "bernoulli": classifier_learner(TextNaiveBayes(event_model="bernoulli"), is_text=True),
    "bigrams": classifier_learner(TextNaiveBayes(ngrams=2), is_text=True),
    "nb_weighted": classifier_learner(TextNaiveBayes(ngrams=2, nb_weighted=True), is_text=True),
}


def default_learners(options: Options, shape: tuple[int, int]) -> tuple[dict[str, Learner], list[str]]:
    """The learners for a table of this shape, and a note for each that is left out for its size."""
    if options.text is not None:
        return dict(FOR_TEXT), []
    chosen, notes = {}, []
    for name, learner in DEFAULTS.items():
        if not learner.takes(options):
            continue
        if shape[1] > learner.most_columns or shape[0] * shape[1] > learner.most_cells:
            notes.append(
                f"{name} is left out because it would be slow on {shape[0]:,} rows by {shape[1]:,} columns. "
                "Name it among the learners to run it all the same."
            )
        else:
            chosen[name] = learner
    return chosen, notes
