"""Every small mistake that can be made in a solution, one at a time."""

import ast
import copy
import inspect

from tests.lessons import solutions

OPERATORS = {
    ast.Add: [ast.Sub, ast.Mult],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Div, ast.Add],
    ast.Div: [ast.Mult],
    ast.Pow: [ast.Mult],
    ast.NotEq: [ast.Eq, ast.GtE],
    ast.Gt: [ast.Lt],
    ast.Lt: [ast.LtE],
    ast.LtE: [ast.Lt],
}
METHODS = {
    "sum": ["mean", "max"],
    "mean": ["sum"],
    "max": ["min", "mean"],
    "argmax": ["argmin"],
    "maximum": ["minimum"],
    "any": ["all"],
    "zeros": ["ones"],
    "zeros_like": ["ones_like"],
    "tanh": ["sin"],
    "log": ["log2"],
}


def changes(node, arguments):
    """What might have been written in the place of `node`."""

    def but(**fields):
        changed = copy.copy(node)
        vars(changed).update(fields)
        return changed

    if isinstance(node, ast.BinOp | ast.AugAssign):
        yield from (but(op=op()) for op in OPERATORS.get(type(node.op), []))
    if isinstance(node, ast.BinOp):
        yield from (node.left, node.right)
    if isinstance(node, ast.AugAssign):
        yield ast.Assign([node.target], node.value, lineno=0)
    if isinstance(node, ast.UnaryOp):
        yield node.operand
    if isinstance(node, ast.Compare):
        for i, old in enumerate(node.ops):
            for op in OPERATORS.get(type(old), []):
                yield but(ops=[*node.ops[:i], op(), *node.ops[i + 1 :]])
    if isinstance(node, ast.Constant) and type(node.value) is int:
        yield from (ast.Constant(node.value + step) for step in (-1, 1))
    if isinstance(node, ast.Constant) and type(node.value) is float:
        yield from (ast.Constant(node.value * factor) for factor in (0, 100))
    if isinstance(node, ast.Attribute):
        yield from (but(attr=name) for name in METHODS.get(node.attr, []))
        yield from [node.value] * (node.attr == "T")
    if isinstance(node, ast.Call):
        yield from (but(keywords=[k for k in node.keywords if k is not x]) for x in node.keywords)
        yield from node.args[:2]  # the function was forgotten
        if isinstance(node.func, ast.Attribute) and node.func.attr == "sum":
            # One number from the whole batch, where each row has its own.
            for name in ("max", "mean"):
                yield (
                    ast.parse(f"(lambda x: 0 * x + x.{name}())({ast.unparse(node)})").body[0].value
                )
        if ast.unparse(node.func) == "np.add.at":
            yield ast.parse("{}[{}] += {}".format(*map(ast.unparse, node.args))).body[0]
    if isinstance(node, ast.Name) and node.id in arguments and isinstance(node.ctx, ast.Load):
        yield from (ast.Name(other) for other in arguments if other != node.id)
    if isinstance(node, ast.Assign | ast.AugAssign | ast.Expr):
        yield ast.Pass()


def mutants(name):
    """Pairs of "old → new" and the source of the solution with that one change."""
    [function] = ast.parse(inspect.getsource(getattr(solutions, name))).body
    arguments = [argument.arg for argument in function.args.args]
    for parent in [node for statement in function.body for node in ast.walk(statement)] + [
        function
    ]:
        measured = ast.unparse(parent).startswith("len(") or getattr(parent, "attr", "") == "shape"
        for field, value in ast.iter_fields(parent):
            for i, node in enumerate(value if isinstance(value, list) else [value]):
                for new in changes(node, [] if measured else arguments):
                    several = isinstance(value, list)
                    setattr(parent, field, [*value[:i], new, *value[i + 1 :]] if several else new)
                    source = ast.unparse(function)
                    setattr(parent, field, value)
                    yield f"{ast.unparse(node)} → {ast.unparse(new)}", source
