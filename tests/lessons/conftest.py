import inspect
from pathlib import Path

import pytest

from minimemnet.console import run_command
from tests.lessons import solutions

ROOT = Path(__file__).resolve().parents[2]
SOLUTIONS = inspect.getsource(solutions)


def written(name, old="", new=""):
    """The solution as a learner's own code, with `old` changed to `new` in that function."""
    source = inspect.getsource(getattr(solutions, name))
    assert old in source
    namespace = {"__name__": "learner"}
    exec(SOLUTIONS + source.replace(old, new), namespace)
    return namespace[name]


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs a command's `main` in an empty folder, and gives its status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def run(main, *args):
        return run_command(main, [str(arg) for arg in args]), *capsys.readouterr()

    return run
