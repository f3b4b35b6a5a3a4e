"""Arguments of the form NAME=VALUE."""

from collections.abc import Hashable, Iterable

from pgmstudy.cli.constraints import column_named
from pgmstudy.errors import PgmStudyError


def named_values(flag: str, texts: list[str] | None, names: Iterable[Hashable]) -> dict[Hashable, str]:
    """The value given for each name. Either side may hold an equals sign itself, as in `Age=>=60`."""
    known = {str(name): name for name in names}
    found: dict[Hashable, str] = {}
    for text in texts or ():
        cuts = [at for at, character in enumerate(text) if character == "="]
        if not cuts:
            raise PgmStudyError(f"{flag} takes NAME=VALUE, not {text!r}.")
        cut = next((at for at in cuts if text[:at].strip() in known), cuts[0])
        name, value = column_named(text[:cut], known.values()), text[cut + 1 :].strip()
        if found.setdefault(name, value) != value:
            raise PgmStudyError(f"{flag} gives {str(name)!r} both as {found[name]!r} and as {value!r}.")
    return found
