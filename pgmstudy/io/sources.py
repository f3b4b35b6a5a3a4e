"""A file's bytes, unpacked within a limit, and their text."""

import codecs
import gzip
import io
import math
import zlib
from pathlib import Path

from charset_normalizer import from_bytes
from charset_normalizer.utils import iana_name

from pgmstudy.errors import PgmStudyError, TooLargeError, suggestion
from pgmstudy.limits import require_within

_GZIP = b"\x1f\x8b"
_BLOCK = 2**22
# Ranked by us, because on a short file the library's own ranking takes a UTF-8 "≥" for three Windows characters.
_ENCODINGS = ["utf_16", "utf_8", "cp1252"]


def read_bytes(path: Path, limit: int, error: type[PgmStudyError]) -> bytes:
    """The file's content, unpacked if it is gzipped. `error` is raised for a file that cannot be read."""
    if path.is_dir():
        raise error(f"{path} is a folder, not a file.")
    if not path.exists():
        others = sorted(file.name for file in path.parent.glob("*") if file.suffix == path.suffix and file.is_file())
        raise error(f"There is no file {path}. {suggestion(path.name, others) if others else ''}".rstrip())
    require_within(str(path), path.stat().st_size, limit, "bytes")
    content = io.BytesIO()
    with path.open("rb") as stream:  # in blocks, because a pipe has no size
        while block := stream.read(_BLOCK):
            content.write(block)
            _require_size(str(path), content.tell(), limit)
    return unpacked(content.getvalue(), str(path), limit, error)


def unpacked(content: bytes, name: str, limit: int, error: type[PgmStudyError]) -> bytes:
    if content.startswith(_GZIP):
        try:
            # Measured before it is kept, so that refusing a small file that unpacks to gigabytes takes no memory.
            size = 0
            with gzip.open(io.BytesIO(content)) as stream:
                while block := stream.read(_BLOCK):
                    size += len(block)
                    _require_size(name, size, limit)
                stream.seek(0)
                content = stream.read(size)
        except (EOFError, gzip.BadGzipFile, zlib.error) as cause:
            raise error(f"{name} is a damaged or truncated gzip file: {cause}.") from cause
    if not content or content.isspace():
        raise error(f"{name} is empty.")
    return content


def as_utf8(content: bytes, name: str, error: type[PgmStudyError], encoding: str | None = None) -> bytes:
    ranked = [iana_name(encoding, strict=False)] if encoding else _ENCODINGS
    matches = from_bytes(content, cp_isolation=ranked, threshold=math.inf, preemptive_behaviour=False)
    if not matches:
        raise error(f"{name} is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}. Save it as UTF-8.")
    match = min(matches, key=lambda match: ranked.index(match.encoding))
    return (content if match.encoding == "utf_8" else str(match).encode()).removeprefix(codecs.BOM_UTF8)


def _require_size(name: str, size: int, limit: int) -> None:
    if size > limit:
        raise TooLargeError(f"{name} holds more than the limit of {limit:,} bytes once it is unpacked.")
