"""The stated limits. Input past one is refused before the work starts."""

from pgmstudy.errors import TooLargeError

MEMORY_BUDGET = 2**30  # bytes of working tables for one exact computation, unless the caller gives another
MAX_TABLE_BYTES = 2 * 2**30  # a table file, after decompression
MAX_TABLE_CELLS = 500_000_000
MAX_CASES = 10**11  # that a column of counts stands for. At up to 11 nats each, a search's scores still fit
MAX_EXPANDED_CELLS = 100_000_000  # of those cases, where each needs a row of its own
MAX_COLUMNS = 20_000
MAX_LAGS = 60
FEWEST_SHARING = 3  # cases with one number, before a model may hold it: a rarer one could give someone away
MAX_NUMBER = 1e150  # the size of a measurement, which must be squared
MAX_STATES = 1_000
MAX_MODEL_BYTES = 512 * 2**20  # a model file, after decompression
MAX_MODEL_CELLS = 50_000_000  # entries in all of a model's probability tables
MAX_SHOWN_CELLS = 10_000  # in all the tables of an elimination that is shown step by step
MAX_IMAGE_PIXELS = 64_000_000


def require_within(what: str, amount: float, limit: float, unit: str, advice: str = "") -> None:
    """Refuse `what` if it has more than `limit` of `unit`."""
    if amount > limit:
        shown = f"{amount:,.0f}" if amount < 1e15 else "more than 10^15"
        raise TooLargeError(f"{what} has {shown} {unit}; the limit is {limit:,.0f}. {advice}".rstrip())
