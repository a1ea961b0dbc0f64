import inspect

from tests.lessons import solutions

SOLUTIONS = inspect.getsource(solutions)


def written(name, old="", new=""):
    """The solution as a learner's own code, with `old` changed to `new` in that function."""
    source = inspect.getsource(getattr(solutions, name))
    assert old in source
    namespace = {"__name__": "learner"}
    exec(SOLUTIONS + source.replace(old, new), namespace)
    return namespace[name]
