"""The metrics of a comparison, and the words for its verdicts."""

from dataclasses import dataclass

BEST, WORSE, UNDECIDED = "best", "worse", "cannot be told apart"


@dataclass(frozen=True)
class Metric:
    goal: str
    higher_is_better: bool
    label: str


METRICS = {
    "log_likelihood": Metric("density", True, "log-likelihood (nats per row)"),
    "kl_divergence": Metric("density", False, "KL divergence from the truth (nats)"),
    "conditional_log_likelihood": Metric("prediction", True, "conditional log-likelihood (nats per row)"),
    "classification_error": Metric("prediction", False, "classification error"),
    "shd": Metric("discovery", False, "structural Hamming distance from the truth"),
    "parameters": Metric("cost", False, "free parameters"),
    "seconds": Metric("cost", False, "seconds to fit"),
}
ROW_METRICS = ("log_likelihood", "conditional_log_likelihood", "classification_error")

# The metric that names a goal's winner.
DECIDING = {"density": "log_likelihood", "prediction": "conditional_log_likelihood", "discovery": "shd"}
GOAL_NAMES = {"density": "Density estimation", "prediction": "Prediction", "discovery": "Knowledge discovery"}
