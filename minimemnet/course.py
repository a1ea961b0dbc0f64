"""Write a student's copy of the course: lessons, notebooks, blank exercises and the library."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from minimemnet.console import Parser, run_command
from minimemnet.errors import UserError

LIBRARY = Path(__file__).resolve().parent
# A wheel carries the course as data inside the package. In a clone it lies beside the package.
SOURCE = LIBRARY / "course_files" if (LIBRARY / "course_files").is_dir() else LIBRARY.parent
KINDS = {".py", ".md", ".toml", ".typed", ".cu", ".css", ".js", ".svg", ".png"}
MADE_LATER = {"__pycache__", "course_files", "plots"}  # folders that installing or running makes
FOR_OTHERS = {"book", "teaching", "testing"}  # pages of the manual
LINK = re.compile(r"!?\[([^\]]*)\]\(([\w./-]+)(#[^)]*)?\)")  # to a file, not to the web


def files_to_copy() -> Iterator[tuple[Path, Path]]:
    """Each file, and its place in the copy."""
    yield from ((SOURCE / name, Path(name)) for name in ("LICENSE", "pyproject.toml"))
    yield from (
        (page, page.relative_to(SOURCE))
        for page in (SOURCE / "docs").glob("*")
        if page.suffix in (".md", ".png", ".svg") and page.stem not in FOR_OTHERS
    )
    for folder in (SOURCE / "lessons", LIBRARY):
        for path in folder.rglob("*"):
            place = path.relative_to(folder.parent)
            skipped = any(part in MADE_LATER or part.startswith(".") for part in place.parts)
            if path.suffix in KINDS and not skipped:
                yield path, place


def unlink_absent(page: Path) -> None:
    """Turn each link to a file that the copy lacks into plain text."""
    text = page.read_text(encoding="utf-8")
    text = LINK.sub(lambda link: link[0] if (page.parent / link[2]).exists() else link[1], text)
    page.write_text(text, encoding="utf-8")


def write_copy(folder: Path, student: str | None) -> None:
    for path, place in files_to_copy():
        (folder / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, folder / place)
    # The library never imports the lessons. The copy blanks its own exercises and adds the rest.
    finishing = subprocess.run(
        [sys.executable, "-B", "-m", "lessons.grading.handout", *filter(None, [student])],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(folder.resolve())},
        capture_output=True,
        text=True,
        errors="replace",
    )
    if finishing.returncode:
        cause = finishing.stderr.strip().rpartition("\n")[2].removeprefix("error: ")
        raise UserError(f"the copy could not be finished: {cause}")
    for page in folder.rglob("*.md"):
        unlink_absent(page)


def main(argv: Sequence[str]) -> int:
    parser = Parser("minimemnet course", __doc__, "minimemnet course copies/ada --student ada")
    parser.add_argument("folder", metavar="DIR", type=Path, help="a new or empty folder")
    parser.add_argument("--student", metavar="ID", help="add homework that is drawn from this id")
    args = parser.parse_args(argv)
    folder, is_new = args.folder, not args.folder.exists()
    if args.student is not None and not args.student.strip():
        parser.error("a student's id cannot be empty")
    if not is_new and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} already exists and is not an empty folder; choose a new one")
    if any(folder.resolve().is_relative_to(part) for part in (LIBRARY, SOURCE / "lessons")):
        raise UserError(f"{folder} is inside what is to be copied; choose a folder outside it")
    try:
        write_copy(folder, args.student)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        if not is_new:
            folder.mkdir(exist_ok=True)
        raise
    whose = f", with homework for {args.student}" if args.student else ""
    print(f"Wrote the course to {folder}{whose}. Its README.md says how to begin.")
    for page in SOURCE.glob("docs/teach*"):
        print(f"To set and mark work, see {page}")
    return 0


if __name__ == "__main__":
    sys.exit(run_command(main))
