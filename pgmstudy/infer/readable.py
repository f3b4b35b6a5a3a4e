"""Results that show as sentences."""

from html import escape


class Readable:
    """Shows as its `str` at a prompt and in a notebook. A dataclass needs `repr=False` to inherit that."""

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return f"<p>{escape(repr(self))}</p>"
