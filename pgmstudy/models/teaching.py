"""Small networks for teaching. Their numbers are illustrative, not measured."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from pgmstudy.errors import require_choice
from pgmstudy.models.labelled_tables import network_from_tables

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork

_SINUS = {
    "Flu": 0.1,
    "Allergy": 0.2,
    "Sinus | Flu, Allergy": {("no", "no"): 0.05, ("no", "yes"): 0.7, ("yes", "no"): 0.8, ("yes", "yes"): 0.9},
    "Headache | Sinus": {"no": 0.1, "yes": 0.6},
    "Nose | Sinus": {"no": 0.15, "yes": 0.8},
}

_NETWORKS: dict[str, dict[str, Any]] = {
    "chain": {"X": 0.3, "Z | X": {"no": 0.2, "yes": 0.9}, "Y | Z": {"no": 0.1, "yes": 0.7}},
    "fork": {"X | Z": {"no": 0.2, "yes": 0.9}, "Z": 0.4, "Y | Z": {"no": 0.1, "yes": 0.7}},
    "collider": {
        "X": 0.3,
        "Z | X, Y": {("no", "no"): 0.05, ("no", "yes"): 0.8, ("yes", "no"): 0.7, ("yes", "yes"): 0.95},
        "Y": 0.4,
    },
    "rain": {"Rain": 0.3, "Coats | Rain": {"no": 0.2, "yes": 0.9}, "Accidents | Rain": {"no": 0.05, "yes": 0.2}},
    "lightning": {
        "Lightning": 0.05,
        "Rain | Lightning": {"no": 0.2, "yes": 0.85},
        "Thunder | Lightning": {"no": 0.01, "yes": 0.95},
    },
    "seven_nodes": {
        "X1": 0.3,
        "X2": 0.6,
        "X3": 0.45,
        "X4 | X1, X2, X3": {
            ("no", "no", "no"): 0.05,
            ("no", "no", "yes"): 0.3,
            ("no", "yes", "no"): 0.4,
            ("no", "yes", "yes"): 0.65,
            ("yes", "no", "no"): 0.5,
            ("yes", "no", "yes"): 0.7,
            ("yes", "yes", "no"): 0.8,
            ("yes", "yes", "yes"): 0.95,
        },
        "X5 | X1, X3": {("no", "no"): 0.1, ("no", "yes"): 0.55, ("yes", "no"): 0.6, ("yes", "yes"): 0.9},
        "X6 | X4": {"no": 0.2, "yes": 0.75},
        "X7 | X4, X5": {("no", "no"): 0.05, ("no", "yes"): 0.5, ("yes", "no"): 0.65, ("yes", "yes"): 0.85},
    },
}


def sinus_network(
    *, flu: Any = None, allergy: Any = None, sinus: Any = None, headache: Any = None, nose: Any = None
) -> DiscreteBayesianNetwork:
    """Flu -> Sinus <- Allergy, Sinus -> Headache and Sinus -> Nose, each with the states `no` and `yes`.

    Each argument replaces one table, written as for `network_from_tables`. None keeps the illustrative default.

    Args:
        flu: P(Flu = yes), by default 0.1.
        allergy: P(Allergy = yes), by default 0.2.
        sinus: P(Sinus = yes) by the states of (Flu, Allergy), as in `{("no", "no"): 0.01, ...: 0.9}`. By default it is
            0.05 with neither, 0.7 with allergy only, 0.8 with flu only and 0.9 with both.
        headache: P(Headache = yes) by the state of Sinus, by default `{"no": 0.1, "yes": 0.6}`.
        nose: P(Nose = yes) by the state of Sinus, by default `{"no": 0.15, "yes": 0.8}`.

    Returns:
        A pgmpy `DiscreteBayesianNetwork`.

    Examples:
        >>> from pgmstudy.infer import posterior
        >>> print(f"{posterior(sinus_network(flu=0.3), 'Flu', {'Nose': 'yes'})['yes']:.3f}")
        0.523
    """
    replacements = zip(_SINUS, (flu, allergy, sinus, headache, nose), strict=True)
    return network_from_tables(_SINUS | {heading: table for heading, table in replacements if table is not None})


def teaching_network(name: str) -> DiscreteBayesianNetwork:
    """A small network from the classroom, over no/yes variables with illustrative numbers.

    Args:
        name: `"chain"` (X -> Z -> Y), `"fork"` (X <- Z -> Y), `"collider"` (X -> Z <- Y), `"rain"` (Coats <- Rain ->
            Accidents), `"lightning"` (Rain <- Lightning -> Thunder), or `"seven_nodes"`, which is
            P(X1) P(X2) P(X3) P(X4 | X1, X2, X3) P(X5 | X1, X3) P(X6 | X4) P(X7 | X4, X5).

    Returns:
        A pgmpy `DiscreteBayesianNetwork`.

    Examples:
        >>> sorted(teaching_network("collider").edges())
        [('X', 'Z'), ('Y', 'Z')]
    """
    require_choice("teaching network", name, _NETWORKS)
    return network_from_tables(_NETWORKS[name])
