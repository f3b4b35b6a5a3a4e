import errno
import json
import os
from pathlib import Path

import pytest

from pgmstudy import PgmStudyError
from pgmstudy.runtime.storage import file_stems, finish_writing, write_folder

OLD = {"report.html": b"old", "figures/a.png": b"old", "figures/stale.png": b"old"}
NEW = {"report.html": b"new", "figures/a.png": b"new", "models/m.xml": b"new"}


def visible(folder):
    paths = [path.relative_to(folder) for path in folder.rglob("*") if path.is_file()]
    return {path.as_posix(): (folder / path).read_bytes() for path in paths if not path.parts[0].startswith(".")}


def test_only_our_own_files_are_replaced_or_removed(tmp_path):
    write_folder(tmp_path, OLD)
    (tmp_path / "figures/mine.png").write_bytes(b"mine")
    write_folder(tmp_path, NEW)
    assert visible(tmp_path) == NEW | {"figures/mine.png": b"mine"}


@pytest.mark.parametrize("name", ["models/m.xml", "report.html", "models"])
def test_a_users_file_in_the_way_stops_everything(tmp_path, name):
    write_folder(tmp_path, OLD)
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_bytes(b"mine")
    with pytest.raises(PgmStudyError, match="did not write or which changed"):
        write_folder(tmp_path, NEW)
    assert visible(tmp_path) == OLD | {name: b"mine"}


@pytest.mark.parametrize("trouble", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
@pytest.mark.parametrize("after", range(4))
def test_a_full_disk_or_ctrl_c_leaves_the_earlier_results_whole(tmp_path, monkeypatch, trouble, after):
    write_folder(tmp_path, OLD)
    calls = iter(range(99))

    def fsync(descriptor):
        if next(calls) == after:
            raise trouble

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(type(trouble)):
        write_folder(tmp_path, NEW)
    assert visible(tmp_path) == OLD and not list(tmp_path.rglob("*.partial"))


@pytest.mark.parametrize("after", range(8))
def test_a_kill_at_any_rename_ends_as_all_old_or_all_new(tmp_path, monkeypatch, after):
    write_folder(tmp_path, OLD)
    calls, replace = iter(range(99)), Path.replace

    def dying(path, target):
        if next(calls) >= after:
            raise SystemExit
        return replace(path, target)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Path, "replace", dying)
        write_folder(tmp_path, NEW)
    finish_writing(tmp_path)
    assert visible(tmp_path) == (OLD if after < 4 else NEW)


def test_a_manifest_cannot_reach_outside_its_folder(tmp_path):
    write_folder(tmp_path / "out", OLD)
    (tmp_path / "outside").write_bytes(b"old")
    manifest = tmp_path / "out/.pgmstudy-files.json"
    content = json.loads(manifest.read_text())
    content["files"]["../outside"] = content["files"]["report.html"]
    manifest.write_text(json.dumps(content))
    write_folder(tmp_path / "out", NEW)
    assert (tmp_path / "outside").exists()


def test_names_become_distinct_harmless_stems():
    assert file_stems(["../a", "A", "<b>", "", "é"]) == ["a", "A_2", "b", "unnamed", "é"]
