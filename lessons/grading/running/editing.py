"""Edit the text of an exercise file: make it blank, or put an answer into it."""

import ast
from collections.abc import Collection

BLANK_BODY = "    raise NotImplementedError"


def _lines(source: str, node: ast.stmt) -> tuple[list[str], int, int]:
    first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
    return source.split("\n"), first - 1, node.end_lineno or first


def text_of(source: str, node: ast.stmt) -> str:
    lines, start, end = _lines(source, node)
    return "\n".join(lines[start:end])


def functions(source: str) -> dict[str, ast.FunctionDef]:
    return {node.name: node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef)}


def is_blank(function: ast.FunctionDef) -> bool:
    body = function.body[bool(ast.get_docstring(function)) :]
    return [ast.unparse(statement) for statement in body] == [BLANK_BODY.strip()]


def blank(source: str, names: Collection[str]) -> str:
    """Return a file's opening lines, then the signature and docstring of each of `names`."""
    lines, defined = source.split("\n"), functions(source)
    pieces = ["\n".join(lines[: min(_lines(source, node)[1] for node in defined.values())]).strip()]
    for node in (node for name, node in defined.items() if name in names):
        opening = node.body[0]
        end = opening.end_lineno if ast.get_docstring(node) else opening.lineno - 1
        pieces.append("\n".join([*lines[node.lineno - 1 : end], BLANK_BODY]))
    return "\n\n\n".join(pieces) + "\n"


def merge(source: str, cell: str) -> tuple[str, list[str]]:
    """Put a cell's imports, constants and functions into a file. Also return the old answers.

    A function replaces the one of its name, unless it is blank. Other statements, such as a
    `print`, are experiments and are left out.
    """
    replaced = []
    for node in ast.parse(cell).body:
        if not _defines(node) or (isinstance(node, ast.FunctionDef) and is_blank(node)):
            continue
        body = ast.parse(source).body
        old = next((other for other in body if _defines(other) == _defines(node)), None)
        if old is None:  # it goes above the first function, which may need it
            lines, start, _ = _lines(source, next(iter(functions(source).values())))
            lines[start:start] = [text_of(cell, node), "", ""]
        else:
            written = isinstance(old, ast.FunctionDef) and not is_blank(old)
            if written and ast.dump(old) != ast.dump(node):
                replaced.append(text_of(source, old))
            lines, start, end = _lines(source, old)
            lines[start:end] = [text_of(cell, node)]
        source = "\n".join(lines)
    return source, replaced


def _defines(node: ast.stmt) -> str:
    """Return what a statement defines, or ""."""
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return node.name
    if isinstance(node, ast.Assign) and not any(isinstance(x, ast.Call) for x in ast.walk(node)):
        return ast.unparse(node.targets[0])
    return ast.unparse(node) if isinstance(node, ast.Import | ast.ImportFrom) else ""
