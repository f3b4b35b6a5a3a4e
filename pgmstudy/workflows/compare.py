"""The main job: compare learners on a table, and save or show what was found."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from pgmstudy.comparison.advice import recommended
from pgmstudy.comparison.curves import curve_table, curve_trials
from pgmstudy.comparison.inputs import Request, design_comparison
from pgmstudy.comparison.learners.given import Learners
from pgmstudy.comparison.metrics import METRICS
from pgmstudy.comparison.results import Results
from pgmstudy.comparison.running import run_comparison, run_trials
from pgmstudy.comparison.saving import read_results, result_files
from pgmstudy.comparison.trials import run_trial
from pgmstudy.errors import PgmStudyError, require_choice
from pgmstudy.learn.learner import Task
from pgmstudy.networks.graphs import Structure
from pgmstudy.notes import warn
from pgmstudy.report.comparison_answer import comparison_answer
from pgmstudy.report.overview import brief_notes
from pgmstudy.runtime.parallel import Progress
from pgmstudy.runtime.storage import PathLike, write_folder
from pgmstudy.tables.bins import DEFAULT_BINS, Bins
from pgmstudy.tables.knowledge import Knowledge, Tiers
from pgmstudy.tables.schema import Schema
from pgmstudy.tables.states import Name, Names, States, as_names


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Results):
    """What `compare` found. Printing it gives the answer as a small table.

    A table that does not apply is empty. Scores on rows are means over the held-out rows. `kl_divergence`, `shd` and
    `parameters` are those of the model in `models`. `seconds` is the median time of a fit, and the one metric that
    differs between runs; work that learners share counts for the first of them.

    Attributes:
        scores: A row for each `learner` and `metric`, best first, with the columns below.

            - `goal`: "density", "prediction", "discovery" or "cost".
            - `value`, `stderr`: the score and its standard error.
            - `delta`, `delta_stderr`: the score less the best one, and the standard error of that paired difference.
            - `verdict`: "best", whose lead may still be noise; "cannot be told apart" from the best, which does not
              make it equal; "worse", by more than chance gives; or "ahead", for a yardstick that beats the best by more
              than chance gives.
        margins: For each row of `scores`, the size of `delta` that the verdict "worse" needs.
        models: By learner, its network, fitted on all rows of `data`.
        estimators: By learner, a fit that is no network, such as `averaged` or a classifier. A classifier takes new raw
            rows; with several targets there is one for each.
        predictions: By learner, the held-out probabilities, with a row for each held-out row and a column for each
            state. With several targets the columns are (target, state). A numeric target has its `mean` instead, and
            the `lower` and `upper` ends of a 95% interval.
        pointwise: Each held-out row's scores, with the columns (metric, learner). For `auc` it is the AUC of the row's
            fold plus the row's influence on it.
        folds: The `fold` that holds out each `row`, both counted from 1. It depends only on the table, target, groups,
            seed and number of folds, so another tool can be run on the same folds.
        edge_stability: The edges of each `learner` that searches for a graph. `adjacency` is the share of the folds
            that join `source` and `target`, and `direction` the share of those that point from `source` to `target`,
            with a reversible edge counting half. Empty with a test table.
        reliance: What the recommended predictor (`learner`) relies on, the largest first. `loss` is the fall in its
            held-out log score when one `column` is shuffled, with its `stderr` and the number of `rows`. As many folds
            are used as hold 500 rows. Empty past 100 columns, for texts and for another tool's results.
        fit_check: The `FitCheck` of the learner that is recommended for density: its fit to the first fold's training
            rows, against that fold's held-out rows or the test table. It keeps the 200 worst misfits. None if that
            learner gives no network, which could be sampled, or if the rows are in time.
        calibration: For one target, a row for each `learner` and range of probabilities that it gave to the `event`. It
            has their mean (`predicted`), the share that came true (`observed`) with a 95% interval in `lower` and
            `upper`, and the number of `rows`.
        curves: With `curves=True`, the learning curves, in the columns that `learning_curve` explains.
        base_error: The classification error of always giving the label that is commonest in the training rows. None
            without a target.
        bayes_error: The classification error of the true model when every other variable is observed. None without a
            true model and a target that has states.
        truth: The true model or graph, if one was given.
        failures: By learner, why it failed on some fold. Such a learner is not ranked.
        notes: A `Note` on each thing that was done to the table or by a learner, such as a column that was left out.
        settings: The options, with column names as text. It also has the numbers of `rows`, `test_rows` and `folds`,
            the `splits` and `fresh_samples` that the verdicts used, and the names of the `columns`, `learners`,
            `yardsticks` and `searches`.
        versions: The versions of Python, pgmstudy and the libraries that the results depend on.
    """

    @property
    def recommended(self) -> dict[str, str]:
        """The learner to use for each goal: "density", "prediction" or "discovery".

        It has the best score, and is never a yardstick. Its fit is in `models` or, if it is no network, in
        `estimators`. Without a true graph, the choice for discovery is the search that fits held-out rows best, passing
        over `tan` and `tuned`, which keep doubtful edges.
        """
        return recommended(self)

    def save(self, folder: PathLike) -> Path:
        """Write the report with its scores, models, figures and tables, all or nothing.

        `load_comparison` reads them back. Of `estimators`, only pgmstudy's text classifiers are saved.

        Args:
            folder: Where to write; it is made if need be. An earlier comparison there is replaced, and files that
                pgmstudy did not write are never touched.

        Returns:
            The path of `report.html`.
        """
        from pgmstudy.report.comparison import comparison_report

        write_folder(folder, result_files(self) | comparison_report(self).files())
        return Path(folder) / "report.html"

    def __repr__(self) -> str:
        return str(comparison_answer(self))

    def _repr_html_(self) -> str:
        return comparison_answer(self).html(brief_notes(self))


def compare(
    data: pd.DataFrame,
    target: Names | None = None,
    learners: Learners = None,
    truth: "Structure | None" = None,
    folds: int = 5,
    seed: int = 0,
    n_jobs: int | None = None,
    *,
    extra_learners: Learners = None,
    test: pd.DataFrame | None = None,
    groups: Name | None = None,
    weights: Name | None = None,
    time: Name | None = None,
    lags: int | None = None,
    text: Name | None = None,
    ignore: Names = (),
    categorical: Names = (),
    numeric: Names = (),
    states: States | None = None,
    bins: Bins = DEFAULT_BINS,
    score: str = "sparse",
    pseudo_count: float = 1.0,
    required: "Structure | None" = None,
    forbidden: "Structure | None" = None,
    tiers: Tiers | None = None,
    max_parents: int | None = None,
    curves: bool = False,
    name: str = "",
    progress: Progress | None = None,
    counts: Name | None = None,
) -> Comparison:
    """Say which model of a table is best for each goal, and whether its lead is more than noise.

    Every learner is fitted on the same folds, and scored on density estimation, on prediction of the `target` and,
    given the `truth`, on discovery. A learner that fails is reported with its reason, and the others finish.

    Args:
        data: The table, with NaN, None or `pd.NA` in missing cells. A column is a measurement if it holds dates, more
            than 20 different whole numbers, or more than 10 different numbers of which some are fractions; any other
            column holds states. Empty columns, identifiers and free text are left out, with a note.
        target: The column to predict, or a list of them. With several, the default learners that take only one do not
            run. None leaves prediction out.
        learners: What to compare, as a list or as a mapping from names of your own. None runs about eight that suit the
            table's columns and size, and with `truth` every search for a sparse graph. Each is one of these:

            - The name of a built-in learner. Those that need no target are "independent", "chow_liu", "hill_climb",
              "order", "pc", "tuned", "latent_classes", "regression_network", "dense_network", "boosted_network",
              "averaged" and "markov". Those that need one are "naive_bayes", "tan", "discriminative",
              "discriminative_tan", "logistic_regression" and "spline_network", and the yardsticks "boosted_trees"
              and, for a numeric target, "least_squares", which are scored but never win. With `text` there are only
              "multinomial", "bernoulli", "bigrams" and "nb_weighted".
            - A graph or a list of edges. Its tables are fitted in each fold, and columns that it lacks have no edges.
              An undirected graph becomes a Markov network.
            - A finished model. It is scored as it is, which flatters it if it was learned from these rows. If it has
              bins, all learners use them. One that lacks some columns gets no `log_likelihood`.
            - A scikit-learn classifier, or a regressor of a numeric target. It is cloned for each fold and target, and
              seeded unless it has a seed. It gets states as indicators, numbers scaled and with the median for gaps,
              and texts as TF-IDF; `NaiveBayes` gets states and numbers as they are, and one that takes only categories,
              such as `CategoricalNB`, gets states and bins as codes. A class that its training rows lack
              gets the share of one row. Nothing else is clipped, so probability zero for a true label makes the log
              score infinite. One without `predict_proba` has only its errors.
            - A scikit-learn pipeline. It gets the raw columns, identifiers too, but not the targets, the ignored ones
              or those that say how the rows were collected. With `text` it gets the texts.
            - A learner from `pgmpy.causal_discovery`, or a class such as `TreeSearch`. It learns a graph from each
              fold's complete, binned rows.
            - A function. It gets each fold's training rows with states as categoricals and measurements as floats,
              and returns a model, a graph, or an object with a method of `pgmstudy.protocols`. A model of tables must
              have bins for every measurement, as `fit_parameters` gives it with `bins`. An object's `log_likelihood` is
              taken as the log density of the numbers.
            - A DataFrame of another tool's held-out probabilities, made on the `folds` of an earlier run with the same
              options. Its columns are `row`, `fold` and one named after each state of the target; of two states, one is
              enough.
            - A DataFrame of another tool's graphs, each learned without one fold's rows, in the columns `fold`, `from`
              and `to`. An edge listed both ways is undirected, and a fold without edges has one row with empty ends.
              The fold "all" is the graph of all rows, without which there is no model and no `shd`.
        truth: The true graph, which adds `shd`, or the true model, which adds `kl_divergence` too. Columns that a true
            model lacks are left out; those that a true graph lacks have no edges in it.
        folds: The number of folds of cross-validation, at least 2. They are stratified by a target that has states.
        seed: Fixes the folds and all else that is random.
        n_jobs: The number of worker processes; -1 for every core. None starts up to eight if the work is long enough,
            unless a learner is your own code. It does not change the results.
        extra_learners: Learners to run as well as the default ones or `learners`, given in the same way.
        test: A table to score on in place of folds; each learner is then fitted once, on `data`. A state that only this
            table has is an error, unless it is a count or `states` lists it.
        groups: The column that says which rows belong together, such as a patient's number. They stay in one fold and
            count as one piece of evidence. None finds such a column by its name and values, and False looks for none.
            Without one, rows that look like exact copies are kept together; to stop that, give a numbering of the rows.
        weights: The column of survey weights, for fits, scores and verdicts. A learner that takes no weights gets rows
            in proportion to them.
        time: The column of dates or period numbers, or True for the dates in the index or else the order of the rows.
            Each fold then holds out a stretch of the later half, and is fitted on the rows before it. Scores are those
            of a row given its past. None takes the one column of dates if rows follow those before them, and False
            takes them as independent.
        lags: With time, how many earlier periods each row is given, as columns such as `x[t-1]`. None lets the rows of
            the earlier half choose, up to 8.
        text: A column of free text. Text classifiers are then compared on it alone, which needs a `target`.
        ignore: Columns to leave out.
        categorical: Columns whose values are states, whatever they look like.
        numeric: Columns that are measurements, however few values they have.
        states: By column, all of its states, including any that no row has.
        bins: How the learners of tables cut measurements: a number of bins of about equal counts, or by column that
            number or the cut points, as in `{"age": [18, 65], "weight": 3}`. A column named here is a measurement
            whatever it looks like. Edges come from each fold's training rows, and a value on a cut point falls into the
            lower bin. "tuned" chooses its own bins, except for the target and the columns named here.
        score: What "order" and "hill_climb" maximise: "sparse", "bic", "aic", "bdeu" or "k2".
        pseudo_count: What is added to every count of a table; 0 gives maximum likelihood. "tuned" and "latent_classes"
            choose their own smoothing, and the learners for `text` add one.
        required: Edges that must be there, as (parent, child) pairs or a graph. This and the next three bind
            "chow_liu", "hill_climb", "order", "pc", "tuned" and "regression_network".
        forbidden: Edges that must not be there. Each rules out its own direction only.
        tiers: Groups of columns, earliest first, as in `[["age", "sex"], ["illness"]]`. No edge goes back to an earlier
            group. A lone group comes before all other columns; with more, a column in none is free.
        max_parents: The most parents that a variable may have. None sets no bound.
        curves: Whether to add learning curves, at four sizes on three folds. Yardsticks get none, and "tuned",
            "latent_classes" and the networks of regressions get one only if they are recommended. They are left out,
            with a note, past 100 columns, 5 million cells or 20,000 texts.
        name: What the report calls the table.
        progress: A function to call with the numbers of finished tasks and of all tasks.
        counts: A column of whole numbers that says how many cases each row stands for. The results are those of the
            expanded table.

    Returns:
        A `Comparison`. Print it for the answer, or `save` it for the report.

    Examples:
        >>> from pgmstudy.datasets import load_election
        >>> compare(load_election(), "vote", ["independent", "naive_bayes"]).recommended["prediction"]
        'naive_bayes'
    """
    schema = Schema.of(
        ignore=ignore,
        categorical=categorical,
        numeric=numeric,
        states=states,
        bins=bins,
        counts=counts,
        groups=groups,
        weights=weights,
        time=time,
        lags=lags,
    )
    task = Task(
        _targets(target, data), Knowledge.of(required, forbidden, tiers, max_parents), score, pseudo_count, seed
    )
    request = Request(schema, task, learners, extra_learners, truth, folds, test, text)
    design = design_comparison(data, request)
    return Comparison(**vars(run_comparison(design, {"name": name, **request.settings}, curves, n_jobs, progress)))


def learning_curve(
    data: pd.DataFrame,
    target: Names | None = None,
    learners: Learners = None,
    truth: "Structure | None" = None,
    folds: int = 5,
    seed: int = 0,
    n_jobs: int | None = None,
    *,
    metric: str | None = None,
    sizes: Sequence[int] | None = None,
    test: pd.DataFrame | None = None,
    groups: Name | None = None,
    weights: Name | None = None,
    time: Name | None = None,
    lags: int | None = None,
    text: Name | None = None,
    ignore: Names = (),
    categorical: Names = (),
    numeric: Names = (),
    states: States | None = None,
    bins: Bins = DEFAULT_BINS,
    score: str = "sparse",
    pseudo_count: float = 1.0,
    progress: Progress | None = None,
    counts: Name | None = None,
) -> pd.DataFrame:
    """Every metric of `compare` against the number of training rows, which shows whether more rows would help.

    Learners are fitted on nested subsets of each fold's training rows, and scored on at most 20,000 rows for each
    point. Notes and failed learners are reported as warnings. `pgmstudy.plot.plot_learning_curve` draws the result.

    Args:
        data: The table, as for `compare`.
        target: The column to predict, or a list of them. None leaves prediction out.
        learners: What to fit, as for `compare`; None for its default learners. Another tool's results get no curve.
        truth: The true graph, which adds `shd`, or the true model, which adds `kl_divergence` too.
        folds: The number of folds that each point is averaged over, at least 2.
        seed: Fixes the folds, the subsets and all else that is random.
        n_jobs: The number of worker processes, as for `compare`.
        metric: The one metric to return, such as "log_likelihood". None returns all.
        sizes: The numbers of training rows. None takes five in equal ratios, from a thirtieth of a fold's training
            rows, but at least 10, to all of them.
        test: A table to score on in place of folds.
        groups: A column whose rows with the same value stay in one fold. This and the next three are as for `compare`.
        weights: The column of survey weights.
        time: The column of dates or period numbers.
        lags: How many earlier periods each row is given.
        text: A column of free text, on which text classifiers are then fitted.
        ignore: Columns to leave out.
        categorical: Columns whose values are states, whatever they look like.
        numeric: Columns that are measurements, however few values they have.
        states: By column, all of its states, including any that no row has.
        bins: The number of bins for measurements, or by column that number or the cut points.
        score: What "order" and "hill_climb" maximise: "sparse", "bic", "aic", "bdeu" or "k2".
        pseudo_count: What is added to every count of a table; 0 gives maximum likelihood.
        progress: A function to call with the numbers of finished tasks and of all tasks.
        counts: A column of whole numbers that says how many cases each row stands for.

    Returns:
        A row for each `learner`, `metric`, `split` and number of training `rows`. The split is "held_out" or "training"
        for the rows that were scored, or "model" for a score that needs none. `value` is the mean over the folds,
        `stderr` its standard error, and `lower` and `upper` the ends of a 95% interval. A point at which any fold
        failed is left out.

    Examples:
        >>> from pgmstudy.datasets import load_election
        >>> voters = load_election()[["vote", "party", "own_views"]]
        >>> curve = learning_curve(voters, "vote", "naive_bayes", metric="auc", sizes=[10, 500])
        >>> curve.query("split == 'held_out'")[["rows", "value"]].round(2)
           rows  value
        0    10   0.89
        1   500   0.95
    """
    if metric is not None:
        require_choice("metric", metric, METRICS)
    schema = Schema.of(
        ignore=ignore,
        categorical=categorical,
        numeric=numeric,
        states=states,
        bins=bins,
        counts=counts,
        groups=groups,
        weights=weights,
        time=time,
        lags=lags,
    )
    task = Task(_targets(target, data), Knowledge(), score, pseudo_count, seed)
    design = design_comparison(data, Request(schema, task, learners, None, truth, folds, test, text))
    trials = curve_trials(design, sizes)
    outcomes = run_trials(run_trial, design, trials, n_jobs, progress)
    failures = {
        trial.learner: f"{trial.learner} failed on {trial.n_train} rows: {outcome.failure}"
        for trial, outcome in outcomes.items()
        if outcome.failure
    }
    warn(*design.notes, *failures.values())
    table = curve_table(design, outcomes)
    table = table if metric is None else table[table["metric"] == metric].reset_index(drop=True)
    if table.empty:
        lacking = f"No learner has {metric or 'a curve'}: prediction needs a target, and KL and SHD need the truth."
        raise PgmStudyError(" ".join(failures.values()) or lacking)
    return table


def load_comparison(folder: PathLike) -> Comparison:
    """Read a saved comparison, which can be plotted and saved again without refitting. No code in it is run.

    Args:
        folder: The folder that `Comparison.save` or `pgmstudy compare` wrote, or its `results.json`.

    Returns:
        The `Comparison` as it was saved, except that a true model comes back as its graph, and `estimators` has only
        pgmstudy's text classifiers.
    """
    return Comparison(**vars(read_results(folder)))


def _targets(target: Names | None, data: pd.DataFrame) -> tuple[Name, ...]:
    if target is None:
        return ()
    is_one_name = isinstance(target, tuple) and target in getattr(data, "columns", ())
    return (target,) if is_one_name else tuple(as_names(target))
