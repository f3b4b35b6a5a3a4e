"""The names that pgmpy, pyAgrum and R's bnlearn all read in each format, and stand-ins for the others."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass

_BIF_WORD = r"(?!(?:network|variable|probability|property|type|discrete|table|default)\Z)"


@dataclass(frozen=True)
class Spelling:
    """Patterns for a variable and for a state. `fold` gives the same text for variables that a reader confuses."""

    format_name: str
    variable: str
    state: str
    fold: Callable[[str], str] = str

    def variables(self, texts: Sequence[str]) -> tuple[str, ...]:
        return _respelled(texts, self.variable, self.fold)

    def states(self, texts: Sequence[str]) -> tuple[str, ...]:
        return _respelled(texts, self.state, str)


# pgmpy takes "stable2" for the start of a table, and ignores the case of variables. pyAgrum takes "1e5" for a number.
# bnlearn cuts a variable's name at a dot or a hyphen.
BIF = Spelling(
    "BIF",
    rf"(?a){_BIF_WORD}(?!.*(?:table|default)[eE\d])[A-Za-z_]\w*",
    rf"(?a){_BIF_WORD}(?:[A-Za-z_][\w.-]*|-?\d+|\d+(?![eE\d])\w+)",
    str.lower,
)
# pgmpy and bnlearn look for "node " and "data=" anywhere. pyAgrum drops from a state whatever is not ASCII.
NET = Spelling(
    "NET",
    r"(?a)(?!(?:net|potential|data|experience|.*node)\Z)[A-Za-z_]\w*",
    r"(?a)(?:[\w.+<>?:'&\[\]-]|/(?!/)|(?<![a-z])=)+",
)
XDSL = Spelling("XDSL", r"[^\W\d]\w*", r"\w+")

_IN_WORDS = {
    r"\A[(\[]([^,]+),([^,]+)[)\]]\Z": r"from \1 to \2",
    r"(?<![^\s<=>])-(?=[\d.]|inf)": " minus ",
    r"<=": " le ",
    r">=": " ge ",
    r"<": " lt ",
    r">": " gt ",
    r"\+": " plus ",
    r"%": " percent ",
    r"[\u0300-\u036f]": "",  # accents
}


def _respelled(texts: Sequence[str], pattern: str, fold: Callable[[str], str]) -> tuple[str, ...]:
    """Texts that fit are kept, and each other one gets a stand-in that is not yet taken."""
    fits = re.compile(pattern).fullmatch
    owners = {fold(text): text for text in reversed(texts) if fits(text)}
    spelled = []
    for place, text in enumerate(texts, 1):
        if owners.get(fold(text)) == text:
            spelled.append(text)
            continue
        stand_in = next(filter(fits, _stand_ins(text)), "x")
        while fold(stand_in) in owners:
            stand_in += f"_{place}"
        owners[fold(stand_in)] = text
        spelled.append(stand_in)
    return tuple(spelled)


def _stand_ins(text: str) -> list[str]:
    """ASCII spellings, the closest first. A letter without one is given by its code point."""
    text = unicodedata.normalize("NFD", text.replace("≤", "<=").replace("≥", ">="))
    for pattern, words in _IN_WORDS.items():
        text = re.sub(pattern, words, text)
    text = re.sub(r"(?![\x00-\x7f])\w", lambda letter: f"u{ord(letter[0]):04x}", text)
    text = re.sub(r"(?a)[^\w.]+", " ", text).strip().replace(" ", "_")
    text = text if text[:1].isalpha() else f"x{text}"  # so that nothing takes it for a number
    plain = text.replace(".", "_")
    return [text, plain, f"{plain}_", re.sub("table|default", r"\g<0>_", plain)]
