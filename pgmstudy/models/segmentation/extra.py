"""The optional packages that segmentation needs."""

from importlib import import_module
from types import ModuleType

from pgmstudy.errors import PgmStudyError


def vision_module(name: str) -> ModuleType:
    """Import a module of the `vision` extra, or say how to get it."""
    return _module(name, "Segmentation", "vision", "scikit-image and PyMaxflow; PyMaxflow is under the GPL")


def pretrained_module(name: str) -> ModuleType:
    """Import a module of the `pretrained` extra, or say how to get it."""
    return _module(name, "A pretrained model", "pretrained", "PyTorch and transformers")


def _module(name: str, purpose: str, extra: str, contents: str) -> ModuleType:
    try:
        return import_module(name)
    except ImportError as error:
        raise PgmStudyError(
            f"{purpose} needs the extra '{extra}', and {name} could not be imported. In a clone of pgmstudy, "
            f"run: pip install '.[{extra}]'. It brings {contents}."
        ) from error
