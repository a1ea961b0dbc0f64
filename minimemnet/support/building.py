"""Put only the project's own files into a wheel or a source archive. `pyproject.toml` names this.

A teacher's clone may also hold exams and solutions. Only a build imports this module.
"""

import hashlib
import shutil
from pathlib import Path
from typing import Any

from setuptools.command.build_py import build_py
from setuptools.command.sdist import sdist

BUILD_FILES = ("README.md", "PKG-INFO")


def is_ours(path: str) -> bool:
    """Tell whether `lessons/files.txt` lists a file, and whether it is blank if it should be."""
    lines = Path("lessons/files.txt").read_text(encoding="utf-8").splitlines()
    checksums = dict(line.partition(" ")[::2] for line in lines)
    name = Path(path).as_posix()
    if not checksums.get(name):
        return name in checksums or name in BUILD_FILES
    text = Path(path).read_text(encoding="utf-8-sig", errors="replace")
    return hashlib.sha256(text.encode()).hexdigest().startswith(checksums[name])


class BuildOurFiles(build_py):  # type: ignore[misc]
    def run(self) -> None:
        if not self.editable_mode:  # An earlier build may have left other files there.
            shutil.rmtree(Path(self.build_lib, "minimemnet"), ignore_errors=True)
        super().run()

    def find_package_modules(self, *arguments: Any) -> list[Any]:
        return [found for found in super().find_package_modules(*arguments) if is_ours(found[-1])]

    def find_data_files(self, *arguments: Any) -> list[str]:
        return list(filter(is_ours, super().find_data_files(*arguments)))


class ArchiveOurFiles(sdist):  # type: ignore[misc]
    def make_release_tree(self, folder: str, files: list[str]) -> None:
        super().make_release_tree(folder, list(filter(is_ours, files)))
