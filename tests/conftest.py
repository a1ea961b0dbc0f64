import os
import shutil
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from minimemnet import UserError, load_data
from minimemnet.__main__ import main as minimemnet_main
from minimemnet.backend import get_backend
from minimemnet.support import user_files
from minimemnet.support.console import run_command
from tests.backend.stand_in import StandIn

LOOPS = f"{Path(__file__).parents[1] / 'lessons' / 'loops.py'}:BACKEND"


def pytest_configure():
    # The tests' arrays are small, and processes that run side by side should not share cores.
    os.environ.setdefault("OMP_NUM_THREADS", "1")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        try:
            get_backend("cupy")
        except UserError as error:
            pytest.skip(f"needs a GPU: {str(error).split('. ')[0]}")


@pytest.fixture(autouse=True)
def keep_our_modules():
    """When a test edits a user's file, the modules of the course and the tests must not reload."""
    for name in list(user_files._imported):
        if name.partition(".")[0] in ("lessons", "tests"):
            del user_files._imported[name]


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data sets that MINIMEMNET_DATA names."""
    if not os.environ.get("MINIMEMNET_DATA"):
        pytest.skip("needs real data: set MINIMEMNET_DATA (see docs/testing.md)")
    return Path(os.environ["MINIMEMNET_DATA"]).resolve()


@pytest.fixture(scope="session")
def small_data():
    return load_data("toy-clinic:questions=120,candidates=8")


@pytest.fixture(scope="session")
def loops():
    """The compiled backend."""
    pytest.importorskip("numba", reason="needs the loops extra")
    return get_backend(LOOPS)


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="the browser tests need playwright")
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("the browser tests need chromium on the PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def stand_in(monkeypatch):
    """Makes `import cupy` give the strict stand-in, so `--backend cupy` runs without a GPU."""
    module = StandIn()
    module.counts.clear()
    monkeypatch.setitem(sys.modules, "cupy", module)
    return module


@pytest.fixture(params=["stand-in", pytest.param("gpu", marks=pytest.mark.gpu)])
def cupy_backend(request):
    """The CuPy backend, on the stand-in and on a real GPU."""
    if request.param == "stand-in":
        request.getfixturevalue("stand_in")
    return get_backend("cupy")


@pytest.fixture
def run_main(capsys, tmp_path, monkeypatch):
    """Runs a command's `main` in an empty folder, and gives its status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def run(main, *args):
        return run_command(main, [str(arg) for arg in args]), *capsys.readouterr()

    return run


@pytest.fixture
def command(run_main):
    """The same for `minimemnet ARGS...`."""
    return partial(run_main, minimemnet_main)
