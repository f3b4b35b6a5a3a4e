"""Every result can be read in a notebook, and shows its user's text as text."""

import dataclasses
import inspect
import re
import sys
from pathlib import Path

import pandas as pd
import pytest

import pgmstudy
from pgmstudy import evaluate, infer, learn, models
from pgmstudy.models import pedigree
from tests.test_docstrings import public_objects

MARKUP = "<img src=x>"
NOT_RESULTS = {"Report", "CaseStudy", "Note"}  # pages, which are saved and opened, and a sentence


def result_classes():
    """The public classes, and those of ours that public functions, methods and properties return."""
    found, waiting = set(), [thing for _, thing in public_objects()]
    while waiting:
        thing = waiting.pop()
        if not inspect.isclass(thing):
            known = vars(sys.modules[thing.__module__])
            named = [known.get(word) for word in re.findall(r"\w+", str(thing.__annotations__.get("return")))]
            waiting += filter(inspect.isclass, named)
        elif thing.__module__.startswith("pgmstudy") and not issubclass(thing, Exception) and thing not in found:
            found.add(thing)
            public = [getattr(member, "fget", member) for name, member in inspect.getmembers(thing) if name[0] != "_"]
            waiting += filter(inspect.isfunction, public)
    return {kind.__name__: kind for kind in found if kind.__name__ not in NOT_RESULTS}


def has_own_repr(kind):
    """Not that of `object`, a dataclass or a named tuple."""
    written = inspect.unwrap(kind.__repr__)
    return inspect.isfunction(written) and Path(inspect.getfile(written)).is_relative_to(pgmstudy.__path__[0])


def test_every_result_has_a_readable_form():
    kinds = result_classes()
    assert {"Independence", "QueryCost", "Elimination", "EMResult", "Divergence", "Splits"} <= kinds.keys()
    assert [name for name, kind in kinds.items() if not (hasattr(kind, "_repr_html_") or has_own_repr(kind))] == []


@pytest.fixture(scope="module")
def results():
    odd = {MARKUP: 0.7, "plain": 0.3}
    model = models.network_from_tables({MARKUP: odd, ("B", MARKUP): {MARKUP: 0.1, "plain": 0.9}})
    rows = infer.sample(model, 80)
    family = pd.DataFrame({"id": [MARKUP], "father": "0", "mother": "0", "sex": "F"})
    return [
        infer.independence(model, MARKUP, "B"),
        infer.query_cost(model, "B"),
        infer.elimination_steps(model, "B"),
        infer.elimination_steps(model, MARKUP, order=["B"]).steps[0],
        pgmstudy.Estimate(1.0, note=MARKUP),
        evaluate.compare_structures(model, model),
        evaluate.check_fit(model, rows),
        learn.graph_posterior(rows),
        dataclasses.replace(learn.average_models(rows), note=MARKUP),
        pgmstudy.discover(rows, n_resamples=5),
        pgmstudy.compare(rows, MARKUP, ["independent"], folds=2),
        models.TextNaiveBayes(event_model=MARKUP),
        pedigree.read_pedigree(family),
        pedigree.biallelic(0.1, {MARKUP: (0, 0, 1)}),
    ]


def test_users_text_is_escaped(results):
    for result in results:
        page = result._repr_html_()
        assert MARKUP not in page and "&lt;img" in page, type(result)


def test_small_results_show_as_sentences():
    model = models.sinus_network()
    assert repr(infer.independence(model, "Flu", "Allergy")) == "Flu is independent of Allergy."
    assert infer.parameter_count(model)._repr_html_().startswith("<p>10 free parameters, against 31")
    assert repr(infer.query_cost(model, "Sinus", {"Flu": "no"})).endswith("Order: Allergy.")
    assert repr(learn.fit_em(model, infer.sample(model, 20).assign(Nose=None))).startswith("EM converged.")
    assert infer.elimination_steps(model, "Flu", {"Nose": "yes"})._repr_html_().count("<table") == 12
