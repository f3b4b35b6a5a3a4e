"""What learners are called in sentences and figures."""

from collections.abc import Sequence

LABELS = {
    "independent": "independent columns",
    "naive_bayes": "naive Bayes",
    "tan": "tree-augmented naive Bayes",
    "chow_liu": "Chow-Liu tree",
    "hill_climb": "hill climbing",
    "order": "order search",
    "pc": "PC algorithm",
    "discriminative": "discriminative naive Bayes",
    "logistic_regression": "logistic regression",
    "tuned": "tuned order search",
    "latent_classes": "latent-class model",
    "regression_network": "sparse regression network",
    "dense_network": "dense regression network",
    "spline_network": "spline regression network",
    "least_squares": "least squares",
    "boosted_trees": "boosted trees",
    "discriminative_tan": "discriminative tree",
    "averaged": "model average",
    "markov": "Markov network",
    "multinomial": "multinomial naive Bayes",
    "bernoulli": "Bernoulli naive Bayes",
    "bigrams": "naive Bayes on word pairs",
    "nb_weighted": "NB-weighted regression",
}
_WITHOUT_ARTICLE = ("Bayes", "pairs", "search", "climbing", "regression", "squares", "trees")


def label(name: str) -> str:
    """For a figure or a table. A user's learner keeps the name that it was given."""
    return LABELS[name][0].upper() + LABELS[name][1:] if name in LABELS else name


class Namer:
    """Names learners in running text, with the code name beside the first mention."""

    def __init__(self) -> None:
        self._mentioned: set[str] = set()

    def __call__(self, name: str, opening: bool = False) -> str:
        if name not in LABELS:
            return name
        text = "the model of " * (name == "independent") + LABELS[name]
        text = text if text.endswith(_WITHOUT_ARTICLE) or name == "independent" else f"the {text}"
        if name not in self._mentioned:
            self._mentioned.add(name)
            text += f" ({name})"
        return text[0].upper() + text[1:] if opening else text


def joined(words: Sequence[str]) -> str:
    return words[0] if len(words) == 1 else f"{', '.join(words[:-1])} and {words[-1]}"
