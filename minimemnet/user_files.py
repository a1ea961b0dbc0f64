"""Run a Python file of the user's, and run it again when it or a module that it imports changes."""

import ast
import hashlib
import re
import site
import sys
import sysconfig
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from minimemnet.errors import UserError

_LIBRARIES = {"minimemnet", "numpy", "cupy", *sys.stdlib_module_names}
_INSTALLED = [sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()]


class Loaded(NamedTuple):
    module: ModuleType
    digest: str  # of the file's code, and of the user's modules that it imports
    imported: set[str]  # the modules that were first imported while it ran


_loaded: dict[Path, Loaded] = {}


def is_users(module: str | None) -> bool:
    """Return whether the module of this name is none of ours, NumPy's, CuPy's or Python's."""
    return module is not None and module.partition(".")[0] not in _LIBRARIES


def names_a_file(source: object) -> bool:
    """Return whether `source` is text of the form `FILE.py:NAME`."""
    return isinstance(source, str) and bool(re.search(r"\.py(:\w*)?$", source))


def path_and_name(source: str, flag: str) -> tuple[Path, str]:
    """Return the two parts of `FILE.py:NAME`, which is the value of `flag`."""
    file, _, name = source.rpartition(".py")
    path = Path(file + ".py")
    if not path.is_file():
        raise UserError(f"there is no file {path}, which {flag} names")
    return path, name.removeprefix(":")


def code_digest(source: str, flag: str) -> str:
    """Return a digest of the file of `FILE.py:NAME`, and of the user's modules that it imports."""
    path, _ = path_and_name(source, flag)
    return load_file(path).digest


def load_file(path: Path) -> Loaded:
    """Run a file as a module, unless it has already run and none of its code has changed since."""
    path = path.resolve()
    earlier = _loaded.get(path)
    modules = _own_modules(path, earlier.imported if earlier else ())
    if earlier and earlier.digest == _digest(path, modules):
        return earlier

    for name, spec in modules.items():
        sys.modules.pop(name, None)
        # Python would trust its compiled copy after an edit in the same second, of the same size.
        if spec.cached:
            with suppress(OSError):
                Path(spec.cached).unlink()
    before = set(sys.modules)
    module = _run(path)
    imported = set(sys.modules) - before - {module.__name__}
    _loaded[path] = Loaded(module, _digest(path, _own_modules(path, imported)), imported)
    return _loaded[path]


def _run(path: Path) -> ModuleType:
    module = ModuleType(f"user_{path.stem}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    folder = str(path.parent)
    sys.path.insert(0, folder)  # as for a script, the files beside it are found first
    sys.path_importer_cache.pop(folder, None)
    try:
        with located():
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
    finally:
        sys.path.remove(folder)
        if folder not in sys.path:
            sys.path.append(folder)  # for the imports inside its functions
    return module


def _digest(path: Path, modules: dict[str, ModuleSpec]) -> str:
    digest = hashlib.sha256(path.read_bytes())
    for _, spec in sorted(modules.items()):
        if spec.origin:
            digest.update(Path(spec.origin).read_bytes())
    return digest.hexdigest()


def _own_modules(path: Path, also: Iterable[str]) -> dict[str, ModuleSpec]:
    """Find the user's modules that a file imports, directly or not, without running any of them."""
    found: dict[str, ModuleSpec] = {}
    waiting = [*_imported_names(path, package=""), *also]
    while waiting:
        folders = [str(path.parent), *sys.path]
        parts = waiting.pop().split(".")
        for depth, part in enumerate(parts, 1):  # importing a.b runs the package a first
            name = ".".join(parts[:depth])
            spec = None if parts[0] in _LIBRARIES else PathFinder.find_spec(part, folders)
            if spec is None or _is_installed(spec):
                break
            is_package = spec.submodule_search_locations is not None
            if name not in found and spec.origin:
                package = name if is_package else name.rpartition(".")[0]
                waiting += _imported_names(Path(spec.origin), package)
            found[name] = spec
            folders = list(spec.submodule_search_locations or ())
    return found


def _is_installed(spec: ModuleSpec) -> bool:
    place = Path(spec.origin or next(iter(spec.submodule_search_locations or ()), ""))
    if {"site-packages", "dist-packages"} & set(place.parts):  # also of another environment
        return True
    return any(place.is_relative_to(folder) for folder in _INSTALLED)


def _imported_names(path: Path, package: str) -> list[str]:
    """Return the full names in a file's import statements, also in those inside functions."""
    names = []
    with suppress(SyntaxError, ValueError, ImportError):  # running the file reports these
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), package)
                names += [f"{module}.{alias.name}" for alias in node.names]
    return names


@contextmanager
def located(hint: str = "") -> Iterator[None]:
    """Report an exception at the line of the user's file that caused it.

    `hint` is added to the message of a `TypeError`.
    """
    try:
        yield
    except SyntaxError as error:
        raise UserError(f"{error.filename}, line {error.lineno}: {error.msg}") from error
    except (Exception, SystemExit) as error:
        steps = [
            (frame.f_code, line)
            for frame, line in traceback.walk_tb(error.__traceback__)
            if is_users(frame.f_globals.get("__name__"))
        ]
        if not steps or isinstance(error, MemoryError):
            raise
        # The first of these steps is in the user's own file. Later ones may be in a package.
        file = steps[0][0].co_filename
        code, line = [step for step in steps if step[0].co_filename == file][-1]
        cause = str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
        if isinstance(error, TypeError):
            cause += hint
        raise UserError(f"{Path(file).name}, line {line}, in {code.co_name}: {cause}") from error
