"""What learners are called in sentences and figures."""

from collections.abc import Sequence

from pgmstudy.comparison.learners.catalogue import FOR_TEXT
from pgmstudy.learn.registry import LEARNERS

_WITHOUT_ARTICLE = ("Bayes", "pairs", "search", "climbing", "regression", "squares", "trees")


def plain_label(name: str) -> str | None:
    """As in running text. None for a user's learner."""
    if name in FOR_TEXT:
        return FOR_TEXT[name][0]
    return LEARNERS[name].label if name in LEARNERS else None


def label(name: str) -> str:
    """For a figure or a table. A user's learner keeps the name that it was given."""
    text = plain_label(name)
    return name if text is None else text[0].upper() + text[1:]


class Namer:
    """Names learners in running text, with the code name beside the first mention."""

    def __init__(self) -> None:
        self._mentioned: set[str] = set()

    def __call__(self, name: str, opening: bool = False) -> str:
        if (text := plain_label(name)) is None:
            return name
        if name == "independent":
            text = f"the model of {text}"
        elif not text.endswith(_WITHOUT_ARTICLE):
            text = f"the {text}"
        if name not in self._mentioned:
            self._mentioned.add(name)
            text += f" ({name})"
        return text[0].upper() + text[1:] if opening else text


def joined(words: Sequence[str]) -> str:
    return words[0] if len(words) == 1 else f"{', '.join(words[:-1])} and {words[-1]}"
