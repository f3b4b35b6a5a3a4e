"""What was done to a table or by a learner, as records. Each kind is put into words here, and no one parses those."""

from __future__ import annotations

import warnings
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Self

from pgmstudy.errors import PgmStudyWarning, listing

OTHER = "other"  # the kind of a sentence that came without a record, as from a user's learner

_MOST_NAMED = 30

WORDING = {
    # Columns
    "left_out": "Column {columns} is left out: {reason}.",
    "identifiers": "Probably identifiers or free text, and better left out: {columns}.",
    "respelled": "Column {columns} spells a state in more than one way. Read {changes}.",
    "numbers_and_text": "Column {columns} holds numbers both as numbers and as text. They were read alike.",
    "numbers_as_text": (
        "Column {columns} holds numbers as text. If they are measurements, name it in --numeric (numeric= in Python)."
    ),
    "stray_word": (
        "Column {columns} was read as text, because {word!r} in data row {row:,} is not a number. "
        "Correct it, or mark it as missing with --missing (missing= in read_table)."
    ),
    "dates": "Taken as measurements, in days: {columns}.",
    "measurements": "Taken as continuous, and cut into bins where a learner needs states: {columns}.",
    "regressions": "Taken as measurements, and modelled by regressions: {columns}.",
    "binned": (
        "Taken as continuous and cut into {n_bins} bins: {columns}. "
        "To choose otherwise, give bins= or make a column categorical."
    ),
    "infinities": "Infinite or huge numbers in {columns} fall into the outer bins, and are missing where unbinned.",
    "suspect_cells": (
        "Column {columns} has {places}, far from all its other numbers. That is taken as a typing error, and counts as "
        "missing. If it is right, name the column in --numeric or --categorical (keywords in Python)."
    ),
    "like_counts": (
        "Column {columns} is modelled like any other. If it says how many cases each row stands for, "
        "name it in --counts (counts= in Python)."
    ),
    "like_weights": (
        "Column {columns} is modelled like any other. If it holds survey weights, "
        "name it in --weights (weights= in Python)."
    ),
    "labels": (
        "Taken as labels, because other columns depend on these numbers but not on their order: {columns}. "
        "For a measurement, name the column in --numeric (numeric= in Python)."
    ),
    "copy_of_target": (
        "Left out as a recoded copy of {target!r}: {columns}. "
        "To use it all the same, name it in --categorical or --numeric (keywords in Python)."
    ),
    "unseen": "Column {columns} has {values} in {rows}. The model has no such state, so it counts as missing.",
    "unseen_counts": "Training never saw {values} in {columns}. The nearest count that it saw stands in: {nearest}.",
    # Rows
    "copies_in_one_fold": (
        "{n_copies:,} of {n_rows:,} rows repeat another row, far more than chance explains. "
        "Copies are kept in one fold, and count as one piece of evidence."
    ),
    "copies": (
        "{n_copies:,} of {n_rows:,} rows repeat another row, far more than chance explains. "
        "If they are copies, remove them: they make edges look surer than they are."
    ),
    "subjects": (
        "Column {columns} puts the rows into {n_groups:,} groups, which count as the independent cases. "
        "If it is an ordinary variable, name it in --categorical (categorical= in Python)."
    ),
    "ratings": "The search took the order of these states as a scale: {columns}.",
    "alias": "Column {columns} is left out: it identifies the subjects.",
    "time": (
        "Rows follow those before them, so {where} is taken as the time. "
        "If they are independent, give --time none (time=False in Python)."
    ),
    "lags": (
        "Each row is modelled given its past, up to lag {lags}, as in x[t-1]. "
        "Rows that are only the past of others, at a start or after a missing period: {n_lost:,}."
    ),
    "no_lags": "Rows are taken in order of time, without lags, as was asked or because many share a time.",
    "no_time_column": "The rows lack the time column {columns}, so the model knows nothing of their past.",
    "calendar": "Allowed for {term} in {columns}.",
    "steady": "Taken as given, and without lags, because they hardly ever change: {columns}.",
    "uneven_steps": "Times are uneven, so a lag is the row before, and [elapsed] says how long ago that was.",
    "uncounted": "Rows count equally. If {columns} says how much each stands for, name it in counts= or weights=.",
    # Comparisons
    "text_only": "Only the text in {text!r} is used to predict {columns}.",
    "text_pseudo_count": (
        "The pseudo-count does not apply to texts, where the built-in learners add one. In Python, add the "
        "learner TextNaiveBayes(pseudo_count={pseudo_count:g})."
    ),
    "not_in_truth": "Left out because the truth does not have them: {columns}.",
    "bins_of_model": "All learners use the finished model's bins for {columns}.",
    "counts_only_in_test": (
        "Column {columns} has {values} only in the test table. Learners smooth it as a count that no row has."
    ),
    "pipelines_get_more": "Pipelines still get {columns}, which may give the target away. To stop that, ignore it.",
    "slow_learners": (
        "Left out for being slow on {n_rows:,} rows by {n_columns:,} columns: {learners}. "
        "Name them among the learners to run them all the same."
    ),
    "named_as_built_in": "Pages give your {learners} the readable name of the built-in learner. Rename it to differ.",
    "not_refitted": "Scored as given, not refitted: {learners}. One learned from these rows is flattered.",
    "learned_from_these_rows": (
        "Learned from these very rows, and so flattered: {learners}. Give a function that learns it in each fold."
    ),
    "last_value": "For comparison, repeating each row's last value has {kind_of_error} of {error:.4g}.",
    "no_curves": "Learning curves are left out because of the table's size. learning_curve draws them on request.",
    "no_score": "No {metric}: {reason}",
    "about_score": "{remark}",
    # Checks of fit
    "no_fit_check": "The fit of {learners} could not be checked: {reason}",
    "checked_on_training_rows": "The model was learned from these very rows, which flatters it. Check it on others.",
    "not_in_model": "Not checked, because the model does not have them: {columns}.",
    "variables_without_values": "Not checked, because the table has no values for them: {columns}.",
    "gaps_copied": (
        "The model could not fill the gaps, so its rows got the same ones. That takes them to be missing completely "
        "at random."
    ),
    "some_pairs_checked": "Pairs were tested only among the {n_columns} columns that fit worst.",
    # Discoveries
    "last_tier": "{columns} is in no tier, so it is taken to come last. If it does not, put it in one.",
    "pairs_on_observed": "Pairs are tested on the {n_rows:,} rows without an intervention.",
    "pairs_untested": "Pairs were not tested. {reason}",
    "sizes_on_sample": "Sizes come from {n_rows:,} rows drawn at random. pgmstudy.learn.effect uses all rows.",
    "closest_drivers": "Of {n_related:,} variables related to the target, the {n_sized} closest were sized.",
    "commonest_events": "Effects are given for the target's {n_states} commonest states.",
    # Learners
    "complete_rows_only": "pgmpy takes no missing cells, so its graph is from {n_complete:,} of {n_rows:,} rows.",
    "em_unsettled": "EM was still improving after {n_iterations} iterations. fit_em can run more.",
    "discriminative_unsettled": (
        "Discriminative training had not settled after {n_steps} steps. Raise max_iterations or penalty."
    ),
    # Inference
    "sampled": "No closed form or small sum, so estimated by {method}.",
    "sampled_with_error": (
        "No closed form or small sum, so estimated by {method}, with standard errors of up to {stderr:.2g} in any one "
        "answer."
    ),
    "forecast_in_bins": (
        "The model knows only the bins of {columns}, so their forecasts forget where in its bin a series was. "
        "A network of regressions does not."
    ),
    "approximated": "Past the memory budget, so approximated by {method}.",
}

SAMPLED = ("sampled", "sampled_with_error")


class Note(str):
    """A sentence that is also a record, so that a program need not read the words.

    Args:
        sentence: The words, without any `lead`. Each of these is an attribute too.
        kind: What the note is about, such as "left_out" or "measurements".
        columns: The columns that it concerns.
        learners: The learners that it concerns.
        figures: The numbers and words that its sentence is filled with.
        lead: The learner or the file that it came from, if it opens with that name and a colon.
    """

    kind: str
    columns: tuple[Hashable, ...]
    learners: tuple[str, ...]
    figures: Mapping[str, Any]
    lead: str
    sentence: str

    def __new__(
        cls,
        sentence: str,
        kind: str = OTHER,
        columns: Iterable[Hashable] = (),
        learners: Iterable[str] = (),
        figures: Mapping[str, Any] | None = None,
        lead: str = "",
    ) -> Self:
        self = super().__new__(cls, f"{lead}: {sentence}" if lead else sentence)
        self.sentence = str(sentence)
        self.kind = kind
        self.columns = tuple(columns)
        self.learners = tuple(learners)
        self.figures = dict(figures or {})
        self.lead = lead
        return self


def note(kind: str, columns: Iterable[Hashable] = (), learners: Iterable[str] = (), **figures: Any) -> Note:
    columns, learners = tuple(columns), tuple(learners)
    names = {"columns": listing(columns, _MOST_NAMED), "learners": listing(learners, _MOST_NAMED)}
    return Note(WORDING[kind].format(**names, **figures), kind, columns, learners, figures)


def as_note(message: str | Warning) -> Note:
    """The record behind a warning or a sentence, if it has one."""
    text = message.args[0] if isinstance(message, Warning) and message.args else message
    return text if isinstance(text, Note) else Note(str(text))


def led_by(lead: str, message: str, learners: Iterable[str] = ()) -> Note:
    """The note after the name of the file or the learners that it came from."""
    own = as_note(message)
    return Note(own.sentence, own.kind, own.columns, learners or own.learners, own.figures, lead)


def warn(*notes: str, stacklevel: int = 3) -> None:
    """By default the warning points at whoever called the function that calls this."""
    for each in notes:
        warnings.warn(each, PgmStudyWarning, stacklevel=stacklevel)
