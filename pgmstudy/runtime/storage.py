"""Writing files so that an interruption loses nothing and other people's files stay untouched."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from pgmstudy.errors import PgmStudyError, listing
from pgmstudy.runtime.locking import locked

PathLike = str | os.PathLike[str]

UNFINISHED = ".pgmstudy-unfinished"

_MANIFEST = ".pgmstudy-files.json"
_MANIFEST_VERSION = 1
_STAGING = ".pgmstudy-staging"
# The file by which each kind of result is known, also in a folder from an earlier version.
_KINDS = {
    "results.json": "a comparison",
    "model.xml": "a discovered graph",
    "model.json": "a discovered graph",
    "tables/people.csv": "a pedigree report",
    "classes.csv": "segmented images",
}


def write_file(path: PathLike, content: bytes) -> None:
    """Replace one file in a single step: it holds either its old content or all of the new."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        partial.unlink(missing_ok=True)


def write_folder(folder: PathLike, files: Mapping[str, bytes]) -> None:
    """Replace what pgmstudy last wrote in `folder` by `files`, which are keyed by relative path.

    Everything is staged first, and the staged manifest, written last, commits the change. Before that the earlier
    results are untouched; after it only renames remain, which `finish_writing` completes after a kill.
    """
    folder = Path(folder)
    staging = folder / _STAGING
    with locked(folder):
        require_writable(folder, files)
        try:
            for name, content in files.items():
                write_file(staging / _staged_name(name), content)
            manifest = {"version": _MANIFEST_VERSION, "files": {name: _digest(data) for name, data in files.items()}}
            write_file(staging / _MANIFEST, json.dumps(manifest, indent=1).encode())
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(folder)) from error
        finally:
            finish_writing(folder)


def finish_writing(folder: Path) -> None:
    """Complete a committed `write_folder` that was cut short, or discard one that was not committed."""
    staging = folder / _STAGING
    if not staging.exists():
        return
    with locked(folder):  # another run may be staging it now
        if (staging / _MANIFEST).exists():
            names = _manifest(staging)
            for name in names:
                staged = staging / _staged_name(name)
                if staged.exists():
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    staged.replace(folder / name)
            for name in _own_files(folder) - set(names):
                (folder / name).unlink()
            (staging / _MANIFEST).replace(folder / _MANIFEST)
        shutil.rmtree(staging, ignore_errors=True)


def require_writable(folder: PathLike, names: Iterable[str]) -> None:
    """Refuse if writing `names` in `folder` would replace a file that pgmstudy did not write, or other results."""
    folder = Path(folder)
    finish_writing(folder)
    own, names = _own_files(folder), list(dict.fromkeys(names))
    if (earlier := _kind(own)) not in (None, _kind(names)):
        raise PgmStudyError(f"{folder} holds {earlier}, which this would delete. Choose another output folder.")
    in_the_way = [name for name in names if os.path.lexists(folder / name) and name not in own]
    parents = sorted({parent for name in names for parent in Path(name).parents})
    in_the_way += [str(parent) for parent in parents if (folder / parent).is_file()]
    if in_the_way:
        raise PgmStudyError(
            f"{folder} holds {listing(in_the_way)}, which pgmstudy did not write or which changed since. "
            "Nothing was replaced. Move it away or choose another output folder."
        )


def require_spared(folder: Path, inputs: Iterable[Path]) -> None:
    """Refuse if saving in `folder` would replace or delete an input file, or a file in an input folder."""
    own = {os.path.realpath(folder / name) for name in _own_files(folder)}
    own |= {os.path.realpath(path) for path in (folder / UNFINISHED).glob("*")}
    for given in map(Path, map(os.path.expanduser, inputs)):
        for path in sorted(given.iterdir()) if given.is_dir() else [given]:
            if os.path.realpath(path) in own:
                raise PgmStudyError(
                    f"The input {path} is one of the earlier results in {folder}, which this run would replace. "
                    "Use a copy of it, or choose another output folder."
                )


def edited_files(folder: Path) -> list[str]:
    """Those that pgmstudy wrote in `folder`, and that have changed since."""
    finish_writing(folder)
    return sorted(name for name in set(_manifest(folder)) - _own_files(folder) if os.path.lexists(folder / name))


def file_stems(names: Iterable[object]) -> list[str]:
    """A harmless file stem for each name, distinct even where the file system ignores case."""
    stems: dict[str, str] = {}
    for name in names:
        base = re.sub(r"[^\w-]+", "_", str(name)).strip("_-")[:50] or "unnamed"
        stem, copy = base, 1
        while stem.casefold() in stems:
            copy += 1
            stem = f"{base}_{copy}"
        stems[stem.casefold()] = stem
    return list(stems.values())


def _kind(names: Collection[str]) -> str | None:
    return next((kind for name, kind in _KINDS.items() if name in names), None)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _staged_name(name: str) -> str:
    return _digest(os.fsencode(name)) + ".partial"


def _manifest(folder: Path) -> dict[str, str]:
    path = folder / _MANIFEST
    if not path.exists():
        return {}
    try:
        files = json.loads(path.read_bytes())["files"]
        # A folder can come from anyone, and its manifest decides what is deleted.
        inside = Path(os.path.realpath(folder))
        return {name: each for name, each in files.items() if inside in Path(os.path.realpath(folder / name)).parents}
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise PgmStudyError(f"{path} is damaged. Choose another output folder.") from error


def _own_files(folder: Path) -> set[str]:
    return {
        name
        for name, digest in _manifest(folder).items()
        if (folder / name).is_file() and _digest((folder / name).read_bytes()) == digest
    }
