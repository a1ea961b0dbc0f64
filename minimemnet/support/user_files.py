"""Run a Python file of the user's, and run it again when it or a module that it imports changes."""

import hashlib
import re
import site
import sys
import sysconfig
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from minimemnet.support.errors import UserError

_LIBRARIES = {"minimemnet", "numpy", "cupy", *sys.stdlib_module_names}
_INSTALLED = [sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()]

_files: dict[Path, tuple[str, ModuleType]] = {}  # each file that was run: its digest and module
_imported: dict[str, tuple[str, str]] = {}  # each module of the user's: its file and its digest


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


def load_file(path: Path) -> ModuleType:
    """Run a file as a module, unless it has already run and none of the user's code has changed."""
    path = path.resolve()
    if not is_unchanged(code_that_ran()):
        _files.clear()
        _forget(list(_imported))
    if path not in _files or _files[path][0] != digest_of(path):
        _files[path] = digest_of(path), _run(path)
    return _files[path][1]


def code_that_ran() -> dict[str, str]:
    """Return the file of each module of the user's that has been imported, with its digest then."""
    return dict(_imported.values())


def is_unchanged(digests: Mapping[str, str]) -> bool:
    return all(Path(file).is_file() and digest_of(file) == then for file, then in digests.items())


def digest_of(file: str | Path) -> str:
    return hashlib.sha256(Path(file).read_bytes()).hexdigest()


def _forget(names: list[str]) -> None:
    """Make the next import of these modules, and of their packages, run them again."""
    for name in names:
        _imported.pop(name, None)
        sys.modules.pop(name, None)
        sys.modules.pop(name.partition(".")[0], None)


def _run(path: Path) -> ModuleType:
    folder = path.parent
    beside = {entry.stem for entry in folder.iterdir() if entry.suffix in ("", ".py")}
    for name in [name for name in sys.modules if name.partition(".")[0] in beside]:
        file = getattr(sys.modules.get(name), "__file__", None)
        if _is_own(name, file) and Path(str(file)).is_relative_to(folder):
            _imported.setdefault(name, (str(file), digest_of(str(file))))  # It came before us.
        elif name in _imported:  # Another folder has a module of the same name.
            _forget([name])
    if _Watcher not in sys.meta_path:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), _Watcher)

    module = ModuleType(f"user_{path.stem}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    sys.path.insert(0, str(folder))  # As for a script, the files beside it are found first.
    sys.path_importer_cache.pop(str(folder), None)
    try:
        with located():
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
    finally:
        sys.path.remove(str(folder))
        if str(folder) not in sys.path:
            sys.path.append(str(folder))  # for the imports inside its functions
    return module


class _Watcher(SourceFileLoader):
    """This imports the user's own modules, and notes which code ran.

    It never uses a compiled copy, which Python would trust after a quick edit of the same size.
    """

    @classmethod
    def find_spec(cls, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if is_users(name) else None
        if spec is None or not _is_own(name, spec.origin):
            return None
        spec.loader = cls(name, str(spec.origin))
        return spec

    def get_code(self, name: str) -> CodeType:
        _imported[name] = self.path, digest_of(self.path)
        return self.source_to_code(self.get_data(self.path), self.path)


def _is_own(name: str, file: str | None) -> bool:
    """Return whether this is a module of the user's, in Python, and not an installed one."""
    if not (is_users(name) and file and file.endswith(".py")):
        return False
    is_in_an_environment = {"site-packages", "dist-packages"} & set(Path(file).parts)
    return not is_in_an_environment and not any(map(Path(file).is_relative_to, _INSTALLED))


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
