"""The words for how an answer was computed."""

from typing import Self

EXACT = "exact"
SAMPLING = "importance sampling"


class Sampled(str):
    """The method's name, with the largest standard error of the numbers that it gave."""

    stderr: float

    def __new__(cls, stderr: float) -> Self:
        method = super().__new__(cls, SAMPLING)
        method.stderr = stderr
        return method


def method_of(sampled: bool, stderr: float) -> str:
    return Sampled(float(stderr)) if sampled else EXACT


def roughest(*methods: str) -> str:
    return max(methods, key=lambda method: (method != EXACT, getattr(method, "stderr", 0.0)), default=EXACT)


def method_note(method: str) -> str:
    if method == SAMPLING:
        error = f", with standard errors of up to {method.stderr:.2g}" if isinstance(method, Sampled) else ""
        return f"No closed form or small sum, so estimated by {method}{error}."
    return "" if method == EXACT else f"Past the memory budget, so approximated by {method}."
