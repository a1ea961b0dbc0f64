"""Read a lesson's file as a list of cells, in the `# %%` format that editors and Jupytext read.

Definitions stand at the top level, so that later lessons can import them. Experiments stand under
`if __name__ == "__main__":`. A reader sees the code of definitions and only the output of
experiments, unless the cell has the tag "show" or "hide". A cell with the tag "answer" answers a
prompt, and stays out of sight until the reader asks for it.
"""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[1]
GUARD = 'if __name__ == "__main__":\n'


@dataclass(frozen=True)
class Cell:
    is_prose: bool
    text: str  # Markdown without its comment marks, or Python
    lines_above: int
    tags: tuple[str, ...] = ()

    @property
    def code(self) -> str:
        """Return the Python as a reader sees it, without the `if` line of an experiment."""
        is_experiment = self.text.startswith(GUARD)
        return textwrap.dedent(self.text.removeprefix(GUARD)) if is_experiment else self.text

    @property
    def is_shown(self) -> bool:
        return "show" in self.tags or not ("hide" in self.tags or self.text.startswith(GUARD))

    @property
    def is_answer(self) -> bool:
        return "answer" in self.tags


@dataclass(frozen=True)
class Script:
    path: Path

    @property
    def number(self) -> int:
        """Return the lesson's number. The capstone's comes after those of all the lessons."""
        return len(course()) if self == CAPSTONE else int(self.path.name[1:3])

    @property
    def command(self) -> str:
        return f"python -m lessons.{self.path.stem}"

    @property
    def title(self) -> str:
        return self.cells()[0].text.splitlines()[0].lstrip("# ")

    def cells(self) -> list[Cell]:
        source, cells = self.path.read_text(encoding="utf-8-sig"), []
        for match in re.finditer(r"^# %%([^\n]*)\n(.*?)(?=^# %%|\Z)", source, re.M | re.S):
            is_prose, tags = "[markdown]" in match[1], tuple(re.findall(r'"(.+?)"', match[1]))
            text = re.sub(r"(?m)^# ?", "", match[2]) if is_prose else match[2]
            cells.append(Cell(is_prose, text.rstrip(), source.count("\n", 0, match.start(2)), tags))
        return cells


CAPSTONE = Script(FOLDER / "capstone.py")


def course() -> list[Script]:
    return [Script(path) for path in sorted(FOLDER.glob("l[0-9][0-9]_*.py"))]
