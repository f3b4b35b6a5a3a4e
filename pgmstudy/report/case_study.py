"""The command line that every case study shares."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from pgmstudy.errors import PgmStudyError
from pgmstudy.report.page import Report


def run_case_study(
    study: Callable[[argparse.Namespace], Report], parser: argparse.ArgumentParser | None = None
) -> None:
    """Parse `--out`, `--quick` and whatever `parser` adds, run the study and save its report."""
    parser = parser or argparse.ArgumentParser(description=sys.modules[study.__module__].__doc__)
    default = Path("results") / Path(sys.argv[0]).stem
    parser.add_argument("--out", type=Path, default=default, metavar="DIR", help=f"output folder (default: {default})")
    parser.add_argument("--quick", action="store_true", help="a small run that needs no download")
    options = parser.parse_args()
    try:
        page = study(options).save(options.out)
    except (PgmStudyError, OSError) as error:
        parser.exit(1, f"Error: {error}\n")
    sys.stdout.write(f"Report: {page}\n")
