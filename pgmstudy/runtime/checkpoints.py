"""Finished tasks, kept in the output folder until the run is done, so that an interrupted one can go on."""

import json
import pickle
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pgmstudy.errors import PgmStudyError, listing
from pgmstudy.runtime.storage import write_file

_FOLDER = ".pgmstudy-unfinished"
_IDENTITY = "run.json"


class Checkpoints:
    """`identity` describes all that the results depend on. Nothing is written or removed until a task finishes."""

    def __init__(self, out: Path, identity: Mapping[str, str], resume: bool) -> None:
        self.folder, self.identity, self._stage = out / _FOLDER, dict(identity), 0
        self.continued = self._started = resume and (self.folder / _IDENTITY).exists()
        if self.continued:
            earlier = json.loads((self.folder / _IDENTITY).read_bytes())
            if changed := sorted(key for key in {*earlier, *identity} if earlier.get(key) != identity.get(key)):
                raise PgmStudyError(
                    f"Cannot resume: {listing(changed)} changed since the run in {out} was interrupted. "
                    "Restore that, or leave out --resume to start again."
                )

    @property
    def has_work(self) -> bool:
        return self._started and self.folder.exists()

    def begin_stage(self) -> dict[int, Any]:
        """Move on to the run's next set of tasks, and return those of them that had finished."""
        self._stage += 1
        paths = self.folder.glob(f"{self._stage}-*.pickle") if self.continued else ()
        return {int(path.stem.split("-")[1]): pickle.loads(path.read_bytes()) for path in paths}

    def keep(self, number: int, result: Any) -> None:
        if not self._started:
            self.discard()
            write_file(self.folder / _IDENTITY, json.dumps(self.identity).encode())
            self._started = True
        write_file(self.folder / f"{self._stage}-{number}.pickle", pickle.dumps(result))

    def discard(self) -> None:
        (self.folder / _IDENTITY).unlink(missing_ok=True)  # first, so that half a removal is never resumed
        shutil.rmtree(self.folder, ignore_errors=True)
