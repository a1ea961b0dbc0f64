"""The paths and names of earlier releases still import. Nothing in this project uses them."""

import importlib
import importlib.abc
import importlib.util
import sys
from types import ModuleType
from typing import Any

MODULES = {
    "data.question": "corpus.question",
    "data.typed": "corpus.untokenized",
    "experiment": "training",
    "experiment.catalog": "training.registry",
    "experiment.reading": "training.inference",
    "experiment.run": "training.run",
    "experiment.scores": "training.metrics",
    "experiment.starting": "training.trainer",
    "experiment.tiny": "training.gradient_check",
    "experiment.trainer": "training.trainer",
    "rivals.recurrent.gru": "nn.gru",
}
NAMES = {
    "Exam": "Predictor",
    "Reading": "Prediction",
    "score_readings": "score_predictions",
    "typed_question": "parse_question",
}


class _Finder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Makes an old module, and fills it from the new one."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        package, _, module = name.partition(".")
        if package == "minimemnet" and module in MODULES:
            return importlib.util.spec_from_loader(name, self, is_package=True)
        return None

    def exec_module(self, old: ModuleType) -> None:
        new = importlib.import_module("minimemnet." + MODULES[old.__name__.partition(".")[2]])
        public = {name: value for name, value in vars(new).items() if name[0] != "_"}
        vars(old).update({a: public[b] for a, b in NAMES.items() if b in public})
        if not hasattr(new, "__path__"):
            vars(old).update(public)


def install() -> None:
    sys.meta_path.append(_Finder())
