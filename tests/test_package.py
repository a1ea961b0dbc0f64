"""What the package promises as a whole."""

import ast
import doctest
import re
import sys
from pathlib import Path

import pytest

import minimemnet
from tests.processes import python

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def imports(folder):
    found = set()
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                found |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                found |= {f"{node.module}.{alias.name}" for alias in node.names}
            elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith("import_module"):
                found.add(ast.unparse(node.args[0]).removeprefix("f").strip("'"))
    return found


def test_only_numpy_and_tqdm_are_needed():
    names = imports("minimemnet")
    packages = {name.split(".")[0] for name in names} - sys.stdlib_module_names
    assert packages == {"minimemnet", "numpy", "tqdm", "setuptools", "cupy", "matplotlib"}

    # Only the build needs setuptools. The other two are imported when they are asked for.
    program = (
        "import pkgutil, sys, minimemnet\n"
        "sys.modules.update(setuptools=None, cupy=None, matplotlib=None)\n"
        "for module in pkgutil.walk_packages(minimemnet.__path__, 'minimemnet.'):\n"
        "    if not module.name.endswith('.building') and 'course_files' not in module.name:\n"
        "        __import__(module.name)\n"
        "minimemnet.fit('toy-clinic:questions=20', epochs=1)"
    )
    result = python("-c", program)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    ("layer", "above"),
    [
        ("support", "nn data models rivals training runs reports"),
        ("backend", "nn corpus data models rivals training runs reports"),
        ("nn", "corpus data models rivals training runs reports"),
        ("corpus", "nn data models rivals training runs reports"),
        ("data", "nn models rivals training runs reports"),
        ("models", "rivals training runs reports"),
        ("rivals", "training runs reports"),
        ("training", "runs reports"),
        ("runs", "reports"),
    ],
)
def test_imports_go_one_way(layer, above):
    forbidden = tuple(f"minimemnet.{name}." for name in above.split())
    found = {name for name in imports(f"minimemnet/{layer}") if f"{name}.".startswith(forbidden)}
    assert found <= {"minimemnet.runs.keeper.keeper_for"}  # the one object that `fit` asks for


def test_the_public_names_are_all_documented():
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    released = "Dataset Run Split UserError fit load_data load_run read_questions"
    assert set(released.split()) <= set(minimemnet.__all__)
    assert [name for name in minimemnet.__all__ if f"`{name}" not in page] == []


def test_the_example_of_the_api_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names := {})
    assert capsys.readouterr().out.splitlines()[-1] == "aspirin"
    session = re.search(r"```pycon\n(.*?)```", page, re.DOTALL)[1]
    example = doctest.DocTestParser().get_doctest(session, names, "api.md", None, 0)
    assert doctest.DocTestRunner().run(example) == (0, 3)


@pytest.mark.parametrize("words", [["--version"], ["train", "--version"]])
def test_the_version_is_printed_and_has_a_changelog(words):
    version = minimemnet.__version__
    assert python("-m", "minimemnet", *words).stdout.decode().strip() == f"minimemnet {version}"
    assert f"## {version}" in (ROOT / "docs" / "changelog.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([\w./-]+\.\w+)[#)]", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_operations_import_without_the_rest():
    loaded = python("-c", "import sys, minimemnet.nn.ops; print(*sys.modules)").stdout.decode()
    assert "minimemnet.nn.ops" in loaded and "minimemnet.corpus" not in loaded
