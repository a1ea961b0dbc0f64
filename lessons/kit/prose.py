"""Lay out a lesson's Markdown and code for the width of the terminal."""

import re

from lessons.kit.terminal import BOLD, DIM, styled, width, wrap
from lessons.kit.tex import to_text

HINT = "**Hint.**"


def blocks(markdown: str) -> list[str]:
    """Cut Markdown into its paragraphs."""
    return re.split(r"\n\n+", markdown.strip("\n"))


def show_prose(markdown: str) -> None:
    for block in blocks(markdown):
        print(_laid_out(block), end="\n\n")


def show_source(source: str) -> None:
    """Print code. A comment that makes its line too long is moved above that line."""
    bar, room = styled("  | ", DIM), width() - 4
    for line in source.rstrip().splitlines():
        indent = " " * (len(line) - len(line.lstrip()))
        code, _, comment = line.strip().partition("  # ")
        parts = [f"# {comment}", code] if comment and len(line) > room else [line.strip()]
        for part in parts:
            rest = "# " if part.startswith("#") else "    "
            print(wrap(part, bar + indent, bar + indent + rest, width()))
    print()


def _laid_out(block: str) -> str:
    if heading := re.fullmatch(r"(#+) (.*)", block):
        title = wrap(_inline(heading[2]))
        rule = ("=" if heading[1] == "#" else "-") * max(map(len, title.splitlines()))
        return "\n" + styled(f"{title}\n{rule}", BOLD)
    if block.startswith("$$"):
        return "\n".join(map(_equations, to_text(block.strip("$\n")).splitlines()))
    if block.startswith("    "):
        return "\n".join(wrap(line[4:], "    ", "        ") for line in block.splitlines())
    if block.startswith("|"):  # a table: each row becomes an item
        rows = [line.strip("| ").split(" | ") for line in block.splitlines()[2:]]
        block = "\n".join(f"- **{first}**: {'; '.join(others)}" for first, *others in rows)
    items = re.split(r"\n(?=- |\d+\. )", block)
    rest = "  " if re.match(r"- |\d+\. ", block) else ""
    return "\n".join(wrap(_inline(" ".join(item.split())), rest=rest) for item in items)


def _equations(line: str) -> str:
    """Set a line's equations side by side if they fit, and otherwise one under the other."""
    together = "    " + line.replace("\t", " " * 8)
    if len(together) <= width():
        return together
    return "\n".join(wrap(part, "    ", "        ") for part in line.split("\t"))


def _inline(text: str) -> str:
    text = re.sub(r"\[([^\]$]+)\]\([\w./#:-]+\)", r"\1", text)
    text = re.sub(r"\$([^$]+)\$", lambda math: to_text(math[1]), text)
    return re.sub(r"\*\*(.+?)\*\*", lambda bold: styled(bold[1], BOLD), text)
