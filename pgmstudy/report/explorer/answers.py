"""What the page asks of a model, answered by `pgmstudy.infer` and put as the page shows it.

A question is the part of the page's address after the #, such as `see.BP=LOW&see.BP=NORMAL&set.age=50&target=CO`.
"""

import math
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qs

import numpy as np
import pandas as pd

from pgmstudy import infer
from pgmstudy.errors import DataError, TooLargeError, require_choice
from pgmstudy.infer.restrictions import recording_grid, typed_value
from pgmstudy.local.protocol import is_slow
from pgmstudy.networks.arrays import Model
from pgmstudy.networks.memory import ranges_of
from pgmstudy.networks.regressions import Regressions, as_any_network
from pgmstudy.plot.networks import without_unused_past
from pgmstudy.report.explorer.measurements import Measurement
from pgmstudy.tables.states import Name, State

DRAWS = 10_000  # behind the histograms

_MOST_NEARBY_STORIES = 256


@dataclass(frozen=True)
class Question:
    evidence: dict[Name, Any]
    do: dict[Name, Any]
    target: Name | None


class Answers:
    def __init__(self, model: Model) -> None:
        self.model = model
        network = as_any_network(model)
        shown = set(without_unused_past(model).names)
        self.states = {name: own for name, own in zip(network.names, network.states, strict=True) if name in shown}
        self.prior = _by_variable(infer.marginals(model))
        self.is_slow = isinstance(network, Regressions) and any(map(is_slow, network.models))
        self._latest_gains: tuple[Question, pd.DataFrame] | None = None  # both pieces of advice may need them
        self.measurements: dict[Name, Measurement] = {}
        if isinstance(network, Regressions):
            ranges = ranges_of(model)
            draws = infer.sample(model, DRAWS, numbers=False)
            for name in [name for name, own in self.states.items() if not own]:
                grid = recording_grid(network, network.position[name], ranges.get(name))
                self.measurements[name] = Measurement(self.prior[name], draws[name].to_numpy(), ranges.get(name), grid)

    def posteriors(self, address: str) -> dict[str, Any]:
        """Each variable's bars or histogram."""
        question = self._read(address)
        answer = infer.marginals(self.model, question.evidence, do=question.do)
        found = _by_variable(answer)
        variables = [{"name": str(name), "shares": found[name].tolist()} for name, own in self.states.items() if own]
        if self.measurements:
            draws = infer.sample(self.model, DRAWS, evidence=question.evidence, do=question.do, numbers=False)
            for name, measurement in self.measurements.items():
                variables.append({"name": str(name), **measurement.shown(found[name], draws[name].to_numpy())})
        return {"variables": variables, "exact": answer.attrs["exact"], "draws": DRAWS if self.measurements else 0}

    def checks(self, address: str) -> dict[str, Any]:
        """What would tell most about the target."""
        gains = self._gains(self._read(address))
        ranked = [{"name": str(name), "bits": bits} for name, bits in gains["information_gain"].items()]
        return {"ranked": ranked, "exact": gains.attrs["exact"]}

    def explanation(self, address: str) -> dict[str, Any]:
        """The likeliest states of the unknown variables together, and the measurements' means given those.

        The target comes first, and then the values that would be least expected without evidence.
        """
        question = self._read(address)
        settled = {name for name, value in (question.evidence | question.do).items() if isinstance(value, str)}
        unknown = [name for name, own in self.states.items() if own and name not in settled]
        try:
            story, probability, is_exact = self._story(
                question, self._nearest(question, unknown) if self.is_slow else unknown
            )
        except TooLargeError:
            story, probability, is_exact = self._story(question, self._nearest(question, unknown))
        values = {name: str(state) for name, state in story.items()}
        usualness = {
            name: self.prior[name][self.states[name].index(state)] / self.prior[name].max()
            for name, state in story.items()
        }
        if measured := [name for name in self.measurements if name not in settled]:
            answer = infer.marginals(self.model, question.evidence | values, do=question.do)
            is_exact &= answer.attrs["exact"]
            found = _by_variable(answer)
            values |= {name: self.measurements[name].mean_text(found[name]) for name in measured}
            usualness |= {name: self.measurements[name].usualness(found[name]) for name in measured}
        order = sorted(values, key=lambda name: (name != question.target, usualness[name]))
        parts = [{"name": str(name), "value": values[name]} for name in order]
        return {"parts": parts, "probability": probability, "leftOut": len(unknown) - len(story), "exact": is_exact}

    def _gains(self, question: Question) -> pd.DataFrame:
        if self._latest_gains is None or self._latest_gains[0] != question:
            target, evidence, do = question.target, question.evidence, question.do
            gains = infer.next_observation(self.model, [target], evidence, do=do, candidates=list(self.states))
            self._latest_gains = question, gains
        return self._latest_gains[1]

    def _story(self, question: Question, names: list[Name]) -> tuple[dict[Name, State], float | None, bool]:
        if not names:
            return {}, None, True
        best = infer.marginal_map(self.model, names, question.evidence, do=question.do)
        *states, probability = next(best.itertuples(index=False, name=None))
        return dict(zip(names, states, strict=True)), probability, best.attrs["exact"]

    def _nearest(self, question: Question, names: list[Name]) -> list[Name]:
        """As many as can be explained together quickly in any network, of those that tell most about the target."""
        if math.prod(len(self.states[name]) for name in names) <= _MOST_NEARBY_STORIES:
            return names
        is_asked = question.target is not None
        bits = self._gains(question)["information_gain"].to_dict() if is_asked else {}
        ordered = sorted(names, key=lambda name: (name != question.target, -bits.get(name, 0)))
        n_stories = np.cumprod([float(len(self.states[name])) for name in ordered])
        return ordered[: max(1, int((n_stories <= _MOST_NEARBY_STORIES).sum()))]

    def _read(self, address: str) -> Question:
        fields = parse_qs(address, keep_blank_values=True)
        target = self._named(fields.pop("target")[0]) if "target" in fields else None
        given: dict[str, dict[Name, Any]] = {"see": {}, "set": {}}
        for key, texts in fields.items():
            role, _, text = key.partition(".")
            if role not in given:
                raise DataError(f"The address has {key!r}. It takes see.VARIABLE, set.VARIABLE and target.")
            name = self._named(text)
            what = f"The range of {text!r}"
            given[role][name] = texts if len(texts) > 1 else typed_value(texts[0], self.states[name], what)
        return Question(given["see"], given["set"], target)

    def _named(self, text: str) -> Name:
        names = {str(name): name for name in self.states}
        require_choice("variable", text, names)
        return names[text]


def _by_variable(marginals: pd.Series) -> dict[Name, np.ndarray]:
    values = marginals.to_numpy()
    places = marginals.index.codes[0]
    return {name: values[places == place] for place, name in enumerate(marginals.index.levels[0])}
