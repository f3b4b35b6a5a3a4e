"""Which tasks go to workers unasked, and the work that learners and stages share."""

import gc
import time
import weakref
from operator import itemgetter
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.special import log_expit

from pgmstudy import compare
from pgmstudy.comparison import running
from pgmstudy.learn import learn_network, posing
from pgmstudy.learn.registry import LEARNERS
from pgmstudy.runtime import parallel
from pgmstudy.tables.schema import Schema
from pgmstudy.tables.sharing import once_for_a_table
from pgmstudy.tables.table import as_table


@pytest.fixture
def sent(monkeypatch):
    """On a machine of two cores, the numbers of the tasks in each batch that workers are given."""
    batches_sent = []

    def by_workers(run, shared, batches, n_jobs):
        batches_sent.extend([number for number, _ in batch] for batch in batches)
        return (result for batch in batches for result in parallel._run_batch(run, shared, batch))

    monkeypatch.setattr(parallel, "_finished_by_workers", by_workers)
    monkeypatch.setattr(parallel, "cpu_count", lambda: 2)
    monkeypatch.setattr(parallel.psutil, "virtual_memory", lambda: SimpleNamespace(available=2**40))
    return batches_sent


@pytest.fixture
def rows():
    rng = np.random.default_rng(0)
    x = rng.lognormal(size=2_100)
    return pd.DataFrame({"x": x, "z": np.log(x) + rng.normal(size=2_100), "y": x > rng.lognormal(size=2_100)})


@pytest.mark.parametrize(("seconds", "n_tasks", "n_here"), [(0.01, 50, 50), (0.6, 10, 10), (0.6, 30, 2), (20, 2, 2)])
def test_workers_start_unasked_only_for_much_work_that_can_be_shared_out(sent, monkeypatch, seconds, n_tasks, n_here):
    done = []
    monkeypatch.setattr(parallel, "time", SimpleNamespace(perf_counter=lambda: seconds * len(done), sleep=time.sleep))
    results = parallel.run_tasks(lambda _, task: done.append(task) or -task, None, range(n_tasks), None)
    assert results == [-task for task in range(n_tasks)]
    assert sent == [[number] for number in range(n_here, n_tasks)]


def test_no_more_workers_start_than_memory_allows(sent, monkeypatch):
    assert parallel.spare_jobs() == 2
    monkeypatch.setattr(parallel.psutil, "virtual_memory", lambda: SimpleNamespace(available=10**7))
    assert parallel.spare_jobs() == 1


def test_tasks_that_share_work_stay_together_unless_a_worker_would_be_idle(sent):
    tasks = ["a1", "a2", "b1", "b2", "c1", "c2"]
    assert parallel.run_tasks(str.__add__, "", tasks, 2, None, itemgetter(0)) == tasks
    assert sent == [[0, 1], [2, 3], [4], [5]]


def test_a_users_function_stays_in_this_process(sent, rows, monkeypatch):
    monkeypatch.setattr(running, "_MANY_CELLS", 0)
    compare(rows, learners=["dense_network", lambda _: [("x", "y")]], folds=2)
    assert sent == []
    compare(rows, learners=["dense_network", [("x", "y")]], folds=2)
    assert sent[:2] == [[0, 1], [2, 3]]


def test_a_fold_gets_its_normal_scores_once_and_each_learner_scores_as_it_does_alone(rows, monkeypatch):
    calls = []
    with_normal_scores = posing.with_normal_scores
    monkeypatch.setattr(posing, "with_normal_scores", lambda *given: calls.append(1) or with_normal_scores(*given))
    names = ["regression_network", "dense_network", "spline_network"]
    together = compare(rows, "y", names, folds=2)
    assert len(calls) == 3
    for name in names:
        alone = compare(rows, "y", [name], folds=2).pointwise
        pd.testing.assert_frame_equal(together.pointwise[alone.columns], alone, check_exact=True)


def test_the_leader_is_looked_into_without_another_fit_and_with_the_same_result(rows, monkeypatch):
    fits = []
    learner = LEARNERS["dense_network"]
    counted = type(learner)(**vars(learner) | {"fit": lambda *given: fits.append(1) or learner.fit(*given)})
    monkeypatch.setitem(LEARNERS, "dense_network", counted)
    kept = compare(rows, "y", ["dense_network"], folds=2)
    assert len(fits) == 3
    monkeypatch.setattr(running, "_with_earlier_fit", lambda trial, _: trial)
    refitted = compare(rows, "y", ["dense_network"], folds=2)
    pd.testing.assert_frame_equal(kept.reliance, refitted.reliance, check_exact=True)
    assert kept.fit_check.auc == refitted.fit_check.auc


@pytest.mark.parametrize("work", [lambda table: table, lambda table: table.take(slice(5))])
def test_shared_work_is_freed_with_its_table(rows, work):
    table = as_table(rows, Schema())
    remembered = once_for_a_table(work)
    assert remembered(table) is remembered(table)
    result = weakref.ref(remembered(table))
    del table
    gc.collect()
    assert result() is None


def test_a_users_predictor_is_not_replaced_by_a_network_that_it_holds(rows):
    class ByZ:
        def __init__(self, train):
            self.model = learn_network(train, "independent")

        def log_probabilities(self, data, target):
            return pd.DataFrame({False: log_expit(-data["z"] / 2), True: log_expit(data["z"] / 2)})

    reliance = compare(rows, "y", [lambda train: ByZ(train)], folds=2).reliance
    assert reliance.set_index("column").loc["z", "loss"] > 0.1
