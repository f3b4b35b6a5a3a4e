"""Run benchmark suites, each beside its peers, and print Markdown tables. Use an otherwise idle machine."""

import argparse
import pkgutil
import subprocess
import sys
import warnings
from importlib import import_module

import benchmarks


def main() -> None:
    suites = [module.name for module in pkgutil.iter_modules(benchmarks.__path__) if module.name != "measure"]
    suites = [name for name in suites if not name.startswith("_")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(suites)} (default: all)")
    parser.add_argument("--quick", action="store_true", help="small sizes, only to see that the suite runs")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(suites):
        parser.error(f"unknown suite {', '.join(sorted(unknown))}; choose from {', '.join(suites)}")
    if len(options.suites) == 1:
        warnings.simplefilter("ignore", FutureWarning)
        import_module(f"benchmarks.{options.suites[0]}").run(options.quick)
        return
    # A process for each suite keeps its peak memory its own.
    for suite in options.suites or suites:
        subprocess.run([sys.executable, __file__, suite, *["--quick"] * options.quick], check=True)


if __name__ == "__main__":
    main()
