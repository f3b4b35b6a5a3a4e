"""Work on a table that several learners need, done once for as long as that table is in use."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

from pgmstudy.tables.table import Table

Result = TypeVar("Result")


def once_for_a_table(function: Callable[[Table], Result]) -> Callable[[Table], Result]:
    """Callers share the result, so none may change it. It must not refer to the table, unless it is the table."""
    results: WeakKeyDictionary[Table, Result] = WeakKeyDictionary()

    @wraps(function)
    def remembered(table: Table) -> Result:
        if table in results:
            return results[table]
        result = function(table)
        if result is not table:  # which would then never be freed
            results[table] = result
        return result

    return remembered
