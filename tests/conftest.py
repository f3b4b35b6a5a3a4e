import os
from pathlib import Path

import matplotlib
import pytest

matplotlib.use("Agg")
os.environ["LOKY_MAX_CPU_COUNT"] = "1"  # the tests share out the cores, so no workers start unasked


@pytest.fixture(scope="session")
def public_data():
    folder = os.environ.get("PGMSTUDY_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs the public data sets: set PGMSTUDY_DATA to their folder")
    return Path(folder)


@pytest.fixture
def cli(capsys):
    """Run `pgmstudy ARGUMENTS` in this process, and return its exit code, output and error output."""
    from pgmstudy.cli.main import main

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        captured = capsys.readouterr()
        return stopped.value.code or 0, captured.out, captured.err

    return run


@pytest.fixture(autouse=True)
def close_figures():
    yield
    from matplotlib import pyplot

    pyplot.close("all")
