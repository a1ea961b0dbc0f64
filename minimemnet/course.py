"""Write a student's copy of the course: lessons, notebooks, blank exercises and the library."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from minimemnet import __version__
from minimemnet.support.atomic import atomic_entries, entries, reserved_folder
from minimemnet.support.console import Parser, run_command
from minimemnet.support.errors import UserError

LIBRARY = Path(__file__).resolve().parent
# A wheel carries the course as data inside the package. In a clone it lies beside the package.
SOURCE = LIBRARY / "course_files" if (LIBRARY / "course_files").is_dir() else LIBRARY.parent
LISTING = "lessons/files.txt"
NOT_FOR_STUDENTS = {"docs/answers.md", "docs/book.md", "docs/teaching.md", "docs/testing.md"}
LINK = re.compile(r"!?\[([^\]]*)\]\(([\w./-]+)(#[^)]*)?\)")  # to a file, not to the web


def listed_files() -> dict[str, str]:
    """Return the course's own files. Each file that students answer in has its checksum."""
    lines = (SOURCE / LISTING).read_text(encoding="utf-8").splitlines()
    fields = [line.partition(" ") for line in lines if line and not line.startswith("#")]
    return {name: expected for name, _, expected in fields}


def checksum(path: Path) -> str:
    """Return a checksum of a file's text, which does not depend on its line ends."""
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def copy_files(folder: Path) -> None:
    """Copy the listed files, so that nothing else in a teacher's clone reaches a student."""
    for name, expected in listed_files().items():
        path = (LIBRARY.parent if name.startswith("minimemnet/") else SOURCE) / name
        if name in NOT_FOR_STUDENTS or not (expected or path.exists()):
            continue
        if expected and (not path.exists() or checksum(path) != expected):
            raise UserError(
                f"{path} has been changed or removed, and may hold answers; restore it or use a "
                "fresh clone. To hand out your version, run `python -m tests.course_files` there"
            )
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, folder / name)
    for page in folder.rglob("*.md"):
        unlink_absent(page)


def unlink_absent(page: Path) -> None:
    """Turn each link to a file that the copy lacks into plain text."""
    text = page.read_text(encoding="utf-8")
    text = LINK.sub(lambda link: link[0] if (page.parent / link[2]).exists() else link[1], text)
    page.write_text(text, encoding="utf-8")


def write_copies(folder: Path, flags: Sequence[str] = ()) -> str:
    """Write one copy into an empty folder, or one for each student. Return what was written.

    The library never imports the lessons, so their own `handout` module finishes the work.
    """
    with tempfile.TemporaryDirectory() as files:
        copy_files(Path(files))
        finishing = subprocess.run(
            [
                sys.executable,
                "-B",
                "-m",
                "lessons.grading.classes.handout",
                folder.resolve(),
                *flags,
            ],
            cwd=files,
            env=os.environ | {"PYTHONPATH": files, "PYTHONIOENCODING": "utf-8"},
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
    if finishing.returncode:
        cause = finishing.stderr.strip().rpartition("\n")[2].removeprefix("error: ")
        raise UserError(f"no copy was written: {cause}")
    return finishing.stdout.strip()


def main(argv: Sequence[str]) -> int:
    parser = Parser("minimemnet course", __doc__, "minimemnet course copies --roster class.csv")
    parser.add_argument("folder", metavar="DIR", type=Path, help="a new or empty folder")
    who = parser.add_mutually_exclusive_group().add_argument
    who("--student", metavar="ID", help="add the homework for this student id")
    who(
        "--roster", metavar="FILE", help="a copy for each id of a list or a learning system's sheet"
    )
    about = "the sheet's column of ids, if not the usual one"
    parser.add_argument("--id-column", metavar="NAME", help=about)
    args = parser.parse_args(argv)
    if args.student is not None and not args.student.strip():
        parser.error("a student's id cannot be empty")
    if args.id_column and not args.roster:
        parser.error("--id-column needs --roster")
    folder = args.folder
    if any(folder.resolve().is_relative_to(part) for part in (LIBRARY, SOURCE / "lessons")):
        raise UserError(f"{folder} is inside the course's own files; choose a folder outside them")

    roster = args.roster and os.path.abspath(args.roster)
    given = {"student": args.student, "roster": roster, "id-column": args.id_column}
    flags = [f"--{name}={value}" for name, value in given.items() if value]
    with reserved_folder(folder):
        if entries(folder):
            raise UserError(f"{folder} is not an empty folder; choose a new one")
        with atomic_entries(folder) as new:
            written = write_copies(new, flags)
    print(f"Wrote the course of minimemnet {__version__} to {folder}. {written}")
    if (teaching := SOURCE / "docs" / "teaching.md").exists():
        print(f"To set and mark work, see {teaching}")
    return 0


if __name__ == "__main__":
    sys.exit(run_command(main))
