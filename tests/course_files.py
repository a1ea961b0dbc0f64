"""Rewrite the list of the course's own files from what git tracks: python -m tests.course_files

Run it after adding, renaming or deleting a file, and after changing an exercise or the capstone.
"""

import re
import subprocess

from minimemnet.course import LISTING, checksum, listed_files
from tests.processes import ROOT

HEADER = """\
# `minimemnet course` hands out only these files, and the book shows only these pages.
# A file that students answer in must still have the checksum that follows its name.
# `python -m tests.course_files` rewrites this list from the files that git tracks.
"""
BELONGS = re.compile(r"LICENSE|pyproject\.toml|docs/[^/]+|(lessons|minimemnet)/(?!\.).+")
TAKES_ANSWERS = re.compile(r"lessons/(capstone|exercises/\w+)\.py")


def tracked_files():
    """Return each file that the list should have, with its checksum if it needs one."""
    output = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, encoding="utf-8")
    names = sorted({name for name in output.split("\0") if BELONGS.fullmatch(name)} | {LISTING})
    return {
        name: checksum(ROOT / name) if TAKES_ANSWERS.fullmatch(name) else ""
        for name in names
        if (ROOT / name).is_file()
    }


if __name__ == "__main__":
    before, after = listed_files(), tracked_files()
    lines = [f"{name} {expected}".strip() for name, expected in after.items()]
    (ROOT / LISTING).write_text(HEADER + "\n".join(lines) + "\n", encoding="utf-8")
    for name in sorted(before.keys() | after.keys()):
        if before.get(name) != after.get(name):
            change = "removed" if name not in after else "changed" if name in before else "added"
            print(change, name)
