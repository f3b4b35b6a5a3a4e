"""Run every case study, and write an index page of their reports."""

import argparse
import subprocess
import sys
from pathlib import Path

from pgmstudy.report import Report
from pgmstudy.report.case_study import markdown_paragraphs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("results/case_studies"), metavar="DIR", help="output folder")
    parser.add_argument("--quick", action="store_true", help="small runs that need no download")
    options = parser.parse_args()
    index = Report("pgmstudy's case studies", "Quick runs, on small or generated data" if options.quick else "")
    failed = []
    for script in sorted(set(Path(__file__).parent.glob("*.py")) - {Path(__file__)}):
        print(f"Running {script.stem}", flush=True)
        command = [sys.executable, script, "--out", options.out / script.stem, *["--quick"] * options.quick]
        run = subprocess.run(command, capture_output=True, text=True, check=False)
        index.heading(script.stem.replace("_", " ").capitalize())
        index.text(next((text for _, text in markdown_paragraphs(script) if not text.startswith("#")), ""))
        if run.returncode == 0:
            index.link("Read the report", f"{script.stem}/report.html")
        else:
            failed.append(script.stem)
            print(run.stderr, file=sys.stderr)
            index.text("This study failed. " + run.stderr.strip().rpartition("\n")[2])
    print(f"Index: {index.save(options.out, page='index.html')}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
