"""The optional packages that segmentation needs."""

from importlib import import_module
from types import ModuleType

from pgmstudy.errors import PgmStudyError


def vision_module(name: str) -> ModuleType:
    """Import a module of the `vision` extra, or say how to get it."""
    try:
        return import_module(name)
    except ImportError as error:
        raise PgmStudyError(
            f"Segmentation needs the extra 'vision', and {name} could not be imported. In a clone of pgmstudy, "
            "run: pip install '.[vision]'. It brings scikit-image and PyMaxflow; PyMaxflow is under the GPL."
        ) from error
