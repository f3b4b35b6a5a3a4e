"""What long commands share: `--scheduler` and `--resume`."""

import hashlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, get_args, get_type_hints

import typer

from pgmstudy.cli.console import note

Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run the tasks on this Dask scheduler.")]
Resume = Annotated[bool, typer.Option("--resume", help="Go on from the tasks that an interrupted run finished.")]

_NO_BEARING_ON_RESULTS = {"out", "jobs", "scheduler", "resume"}


@contextmanager
def long_run(context: typer.Context, folder: Path, scheduler: str | None, resume: bool) -> Iterator[None]:
    """Run a command's tasks where asked, and keep the finished ones in `folder` until the block has succeeded."""
    from pgmstudy.runtime.checkpoints import Checkpoints
    from pgmstudy.runtime.parallel import keeping, on_cluster

    identity = {"the command": str(context.info_name), "pgmstudy's version": version("pgmstudy")}
    kinds = get_type_hints(context.command.callback)
    for parameter in context.command.params:
        if parameter.name not in _NO_BEARING_ON_RESULTS:
            value = context.params[str(parameter.name)]
            kind = kinds[str(parameter.name)]
            names_files = Path in (kind, *get_args(kind)) or "FILE" in (parameter.metavar or "")
            identity[parameter.opts[0]] = _fingerprint(value, folder) if names_files else repr(value)
    checkpoints = Checkpoints(folder, identity, resume)
    if resume:
        note("Going on from the finished tasks." if checkpoints.continued else "Nothing to resume, so starting anew.")
    with ExitStack() as stack:
        if scheduler:
            stack.enter_context(on_cluster(scheduler))
        stack.enter_context(keeping(checkpoints))
        try:
            yield
        except (KeyboardInterrupt, OSError):
            if checkpoints.has_work:
                note("The finished tasks are kept. Run the same command with --resume to go on.")
            raise
    checkpoints.discard()


def _fingerprint(value: object, out: Path) -> str:
    """Stands for the content of a file, or of a folder's files apart from the run's own output."""
    if isinstance(value, list | tuple):
        return repr([_fingerprint(item, out) for item in value])
    if not isinstance(value, str | Path) or not Path(value).expanduser().exists():
        return repr(value)
    path, out, digests = Path(value).expanduser().resolve(), out.resolve(), hashlib.sha256()
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        is_output = path in out.parents and out in file.parents
        if file.is_file() and not is_output and not any(part.startswith(".pgmstudy") for part in file.parts):
            with file.open("rb") as stream:
                digests.update(bytes(file.relative_to(path)) + hashlib.file_digest(stream, "sha256").digest())
    return digests.hexdigest()
