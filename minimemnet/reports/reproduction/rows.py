"""Every row that `reproduce` can make: a name for a model with some settings."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

from minimemnet.errors import UserError
from minimemnet.rivals.passage_readers.attentive import EXTRAS
from minimemnet.rivals.window_readers.entity_features import FEATURES
from minimemnet.rivals.window_readers.memnet_plus import INGREDIENTS
from minimemnet.rivals.window_readers.sharp_pointer import CHANGES
from minimemnet.settings import Settings
from minimemnet.training.registry import find_model


@dataclass(frozen=True)
class Row:
    model: str
    suffix: str = ""
    changes: Mapping[str, Any] = field(default_factory=dict)  # to the model's own settings
    one_seed: bool = False  # it is slow, or no seed changes it
    pretrained: bool = False  # it starts from the vectors of --embeddings
    ensemble: bool = False  # its seeds answer together
    seeds: int | None = None  # if the user gave this row a number of its own
    source: str | None = None  # FILE.py:NAME, for a user's own model

    @property
    def name(self) -> str:
        return f"{self.model}-{self.suffix}" if self.suffix else self.model


def _pretrained(model: str, one_seed: bool = False) -> Row:
    return Row(model, "pretrained", one_seed=one_seed, pretrained=True)


def _ablations(model: str, parts: Sequence[str]) -> list[Row]:
    return [Row(model, f"without-{part}", {"without": part}, one_seed=True) for part in parts]


GROUPS: dict[str, list[Row]] = {
    "paper": [
        Row("vanilla"),
        Row("vanilla", "ten-candidates", {"candidates": 10}),
        Row("pointer"),
        Row("pointer", "untrained", {"epochs": 0}),
        Row("anonymized"),
        Row("anonymized", "shuffled", {"names": "shuffled"}),
        Row("attention-feat"),
        _pretrained("attention-feat"),
        Row("attention-feat-only"),
        _pretrained("attention-feat-only"),
        Row("best-window"),
        _pretrained("best-window"),
        Row("query-only"),
        Row("random"),
        Row("max-freq", one_seed=True),
        Row("sim-window", one_seed=True),
        _pretrained("sim-window", one_seed=True),
    ],
    "variants": [
        Row("vanilla", "2-hops", {"hops": 2}),
        Row("vanilla", "3-hops", {"hops": 3}),
        Row("vanilla", "key-value", {"memories": "key-value"}),
        Row("vanilla", "sentences", {"memories": "sentence"}),
        Row("vanilla", "position", {"encoding": "position"}),
        Row("vanilla", "bilinear", {"attention": "bilinear"}),
        Row("vanilla", "summed-output", {"output": "sum"}),
        Row("attention-feat", "soft", {"feature": "soft"}),
        Row("attention-feat", "frozen", {"freeze_embeddings": True}, pretrained=True),
    ],
    "rivals": [
        Row("word-distance", one_seed=True),
        Row("entity-features"),
        Row("lambdamart"),
        Row("self-supervised"),
        Row("sharp-pointer"),
        Row("deep-pointer"),
        Row("memnet-plus"),
        Row("memnet-plus", "ensemble", ensemble=True),
        _pretrained("memnet-plus"),
    ],
    "recurrent": [
        Row("stanford", one_seed=True),
        Row("stanford", "real-names", {"names": "real"}, one_seed=True),
        Row("attention-sum", one_seed=True),
        Row("gated-attention", one_seed=True),
        Row("attentive", one_seed=True),
        Row("impatient", one_seed=True),
        Row("attention-over-attention", one_seed=True),
        Row("bidaf", one_seed=True),
        Row("qanet", one_seed=True),
    ],
    "ablations": [
        *_ablations("entity-features", FEATURES),
        *_ablations("memnet-plus", INGREDIENTS),
        Row("sharp-pointer", "without-scale", {"attention": "cosine"}, one_seed=True),
        *_ablations("sharp-pointer", CHANGES),
        Row("attentive", "bilinear", {"attention": "bilinear"}, one_seed=True),
        *_ablations("attentive", EXTRAS),
    ],
}
DEFAULT_GROUPS = ("paper", "rivals")
BESIDE_USERS = ("vanilla", "pointer")  # the default rows with --model
COMPARED_GROUPS = ("variants", "ablations")  # each of their rows is set against its plain model
# What a user may set for a row. These change how a model trains, and not which model it is.
ROW_SETTINGS = ("epochs", "epoch_size", "batch_size", "lr", "dim", "hidden", "window", "dropout")
PAPER_MODELS = frozenset(row.model for row in GROUPS["paper"])

ROWS = {row.name: row for rows in GROUPS.values() for row in rows}
GROUP_OF = defaultdict(lambda: "yours", {r.name: g for g, rows in GROUPS.items() for r in rows})


def user_row(source: str) -> Row:
    """The row for --model. Its name is safe in a table and as a file's name."""
    if source in ROWS:
        return ROWS[source]
    return Row(re.sub(r"[^\w.:-]", "_", find_model(source)[1].model), source=source)


def select_rows(asked: Sequence[str], has_vectors: bool) -> list[Row]:
    """The rows of these groups and names, and those they are set against, in the tables' order.

    A name may bring settings, as in `recurrent:epochs=1,dim=64`. Later ones take precedence.
    """
    chosen: dict[str, dict[str, Any]] = {}
    for word in " ".join(asked).split():
        names, _, settings = word.partition(":")
        for name in names.replace(",", " ").split():
            for row in _rows_called(name, has_vectors):
                chosen[row.name] = chosen.get(row.name, {}) | _parse_settings(settings)
    if not chosen:
        raise UserError("--rows needs the name of a group or a row; --help lists them")
    if has_vectors and not any(ROWS[name].pretrained for name in chosen):
        raise UserError("none of these rows reads --embeddings; --help marks those that do")
    for name in [name for name in chosen if GROUP_OF[name] in COMPARED_GROUPS]:
        chosen.setdefault(ROWS[name].model, chosen[name])
    return [_with_settings(row, chosen[name]) for name, row in ROWS.items() if name in chosen]


def _rows_called(name: str, has_vectors: bool) -> list[Row]:
    if name in ROWS:
        if ROWS[name].pretrained and not has_vectors:
            raise UserError(f"the row {name} needs word vectors; give --embeddings FILE")
        return [ROWS[name]]
    if name in GROUPS or name == "all":
        return [row for row in GROUPS.get(name, ROWS.values()) if has_vectors or not row.pretrained]
    raise UserError(
        f"there is no row or group {name!r}; the groups are {', '.join(GROUPS)} and all, "
        "and --help lists their rows"
    )


def _parse_settings(text: str) -> dict[str, Any]:
    kinds = {s.name: s.metadata["kind"] for s in fields(Settings) if s.name in ROW_SETTINGS}
    kinds["seeds"] = int
    settings: dict[str, Any] = {}
    for pair in filter(None, text.split(",")):
        name, _, value = pair.partition("=")
        name = name.replace("-", "_")
        if pair == "freeze-embeddings":
            settings[name] = True
            continue
        if name not in kinds:
            known = ", ".join(kinds).replace("_", "-")
            raise UserError(
                f"in --rows, {pair!r} is not NAME=NUMBER with one of {known}, nor freeze-embeddings"
            )
        try:
            settings[name] = kinds[name](value)
        except ValueError:
            kind = "a whole number" if kinds[name] is int else "a number"
            raise UserError(f"in --rows, {pair!r} needs {kind} after the =") from None
    if settings.get("seeds", 1) < 1:
        raise UserError("in --rows, seeds must be at least 1")
    return settings


def _with_settings(row: Row, settings: Mapping[str, Any]) -> Row:
    """What defines the row, such as the untrained pointer's 0 epochs, comes first."""
    changes = {name: value for name, value in settings.items() if name != "seeds"}
    return replace(row, changes=changes | dict(row.changes), seeds=settings.get("seeds"))
