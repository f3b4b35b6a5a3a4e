"""A DataFrame as the package holds it."""

from pgmstudy.tables.schema import Schema
from pgmstudy.tables.table import as_table


def typed(data, keep=(), **schema):
    """As `compare` reads it. With keep=None no column is left out, as in the learners."""
    return as_table(data, Schema.of(**schema), keep=keep)


def cards(data, **schema):
    return typed(data, None, **schema).binned().variables.cards.tolist()
