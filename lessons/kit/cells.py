"""A lesson's file as a list of cells, in the `# %%` format that editors and Jupytext read."""

import re
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[1]


@dataclass(frozen=True)
class Cell:
    is_prose: bool
    text: str  # Markdown without its comment marks, or Python
    lines_above: int


@dataclass(frozen=True)
class Script:
    path: Path

    @property
    def number(self) -> int:
        return int(self.path.name[1:3])

    @property
    def command(self) -> str:
        return f"python -m lessons.{self.path.stem}"

    @property
    def title(self) -> str:
        return self.cells()[0].text.splitlines()[0].lstrip("# ")

    def cells(self) -> list[Cell]:
        source, cells = self.path.read_text(encoding="utf-8-sig"), []
        for match in re.finditer(r"^# %%([^\n]*)\n(.*?)(?=^# %%|\Z)", source, re.M | re.S):
            is_prose = "[markdown]" in match[1]
            text = re.sub(r"(?m)^# ?", "", match[2]) if is_prose else match[2]
            cells.append(Cell(is_prose, text.rstrip(), source.count("\n", 0, match.start(2))))
        return cells


def course() -> list[Script]:
    return [Script(path) for path in sorted(FOLDER.glob("l[0-9][0-9]_*.py"))]
