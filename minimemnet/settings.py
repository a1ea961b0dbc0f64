"""Define everything that decides a run's result, apart from its data. Each is a flag of `train`."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from minimemnet.support.errors import UserError

# These settings exchange one part of a model. A model that has no such part refuses them.
NETWORK_PARTS = ("hops", "names", "memories", "encoding", "attention", "output", "feature")
PARTS = (*NETWORK_PARTS, "hidden", "dropout", "without", "linear_start", "trees")
CUSTOM = "custom"  # the value of such a setting where the user wrote the part


def _setting(default: Any, kind: type, help: str, **limits: Any) -> Any:
    """Declare a setting. `limits` may hold `choices`, `least`, `most`, `above` and `below`."""
    return field(default=default, metadata={"kind": kind, "help": help, **limits})


def _choice(help: str, *choices: str) -> Any:
    """Declare a setting that is one of `choices`. The first is the default."""
    return _setting(choices[0], str, help, choices=choices)


@dataclass(frozen=True)
class Settings:
    """The defaults here are those of the paper's models; a rival may have its own."""

    model: str = _setting(
        "attention-feat", str, "a model that `train --help` lists, or your own as FILE.py:NAME"
    )
    seed: int = _setting(0, int, "for initial weights and the order of questions", least=0)
    epochs: int = _setting(10, int, "passes over the training questions; 0 trains nothing", least=0)
    dim: int = _setting(50, int, "width of the embeddings", least=1, most=10_000)
    window: int = _setting(2, int, "tokens to each side of an entity", least=1, most=100)
    memory: int = _setting(
        300,
        int,
        "most windows kept for a question in training; memn2n: most sentences",
        least=1,
        most=10**6,
    )
    lr: float = _setting(0.005, float, "the learning rate", above=0)
    batch_size: int = _setting(32, int, "questions in a step", least=1)
    optimizer: str = _choice("lazy-adam updates only the rows a batch read", "lazy-adam", "adam")
    clip: float | None = _setting(None, float, "largest norm of a step's gradient", above=0)
    candidates: int | None = _setting(
        None, int, "an ORACLE: choose among this many candidates, including the answer", least=2
    )
    embeddings: str | None = _setting(None, str, "a file of word vectors, GloVe or word2vec text")
    freeze_embeddings: bool = _setting(False, bool, "never update the word tables")
    hops: int = _setting(1, int, "rounds of attention", least=1, most=3)
    names: str = _choice("what entities are called", "real", "numbered", "shuffled")
    memories: str = _choice(
        "what each entry of the memory holds", "window", "key-value", "sentence"
    )
    encoding: str = _choice("how an entry's words are combined", "mean", "position")
    attention: str = _choice(
        "how an entry is compared with the query", "cosine", "scaled", "dot", "bilinear", "additive"
    )
    output: str = _choice("the classifier's input: [o; q; o+q; o*q], or o+q", "interactions", "sum")
    feature: str = _choice(
        "the attention feature uses the best window, or all windows", "hard", "soft"
    )
    hidden: int = _setting(64, int, "width of a rival's hidden state", least=1, most=10_000)
    dropout: float = _setting(0.0, float, "share of a rival's inputs dropped", least=0, below=1)
    without: str = _setting("", str, "features or ingredients to leave out, separated by commas")
    linear_start: int = _setting(
        0,
        int,
        "epochs before memn2n uses its full softmax; unless given, 3/7 of --epochs, at most 30",
        least=0,
    )
    trees: int = _setting(
        200, int, "the most trees of lambdamart; more --epochs raise it", least=1, most=100_000
    )
    epoch_size: int | None = _setting(
        None, int, "train each epoch on only this many questions, drawn at random", least=1
    )

    def __post_init__(self) -> None:
        for setting in fields(self):
            value = getattr(self, setting.name)
            is_custom = value == CUSTOM and setting.name in NETWORK_PARTS
            if not is_custom and (value is not None or setting.default is not None):
                problem = _problem(value, **setting.metadata)
                if problem:
                    raise UserError(f"{flag(setting.name)} must be {problem}, not {value!r}")


def remaining(names: tuple[str, ...], settings: Settings) -> tuple[str, ...]:
    """Return those of `names` that `--without` does not list."""
    left_out = settings.without.replace(",", " ").split()
    for name in left_out:
        if name not in names:
            raise UserError(
                f"{settings.model} has no {name!r} to leave out; --without takes {', '.join(names)}"
            )
    return tuple(name for name in names if name not in left_out)


def name_of(part: Any, choices: Mapping[str, Any]) -> str:
    """Return the name under which `choices` holds this part, or CUSTOM if it does not."""
    return next((name for name, choice in choices.items() if choice == part), CUSTOM)


def flag(setting: str) -> str:
    """Return the command-line flag of a setting."""
    return "--" + setting.replace("_", "-")


def _problem(value: Any, kind: type, **limits: Any) -> str | None:
    """Say what `value` should have been, or return `None` if it is valid."""
    right_kind = isinstance(value, (int, float) if kind is float else kind)
    if not right_kind:
        return {int: "a whole number", float: "a number", bool: "True or False"}.get(kind, "text")
    if "choices" in limits and value not in limits["choices"]:
        return "one of " + ", ".join(limits["choices"])
    if kind is float and not math.isfinite(value):
        return "a finite number"
    if "least" in limits and value < limits["least"]:
        return f"at least {limits['least']}"
    if "most" in limits and value > limits["most"]:
        return f"at most {limits['most']}"
    if "above" in limits and value <= limits["above"]:
        return f"above {limits['above']}"
    if "below" in limits and value >= limits["below"]:
        return f"below {limits['below']}"
    return None
