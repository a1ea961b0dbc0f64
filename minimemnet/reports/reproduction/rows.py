"""Every row that `reproduce` can make: a name for a model with some settings."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from minimemnet.errors import UserError
from minimemnet.rivals.shallow import FEATURES, INGREDIENTS
from minimemnet.training.registry import find_model


@dataclass(frozen=True)
class Row:
    model: str
    suffix: str = ""
    changes: Mapping[str, Any] = field(default_factory=dict)  # to the model's own settings
    one_seed: bool = False  # it is slow, or no seed changes it
    pretrained: bool = False  # it starts from the vectors of --embeddings
    ensemble: bool = False  # its seeds answer together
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
        Row("self-supervised"),
        Row("memnet-plus"),
        Row("memnet-plus", "ensemble", ensemble=True),
        _pretrained("memnet-plus"),
    ],
    "recurrent": [
        Row("stanford", one_seed=True),
        Row("stanford", "real-names", {"names": "real"}, one_seed=True),
        Row("attention-sum", one_seed=True),
        Row("gated-attention", one_seed=True),
    ],
    "ablations": [
        *_ablations("entity-features", FEATURES),
        *_ablations("memnet-plus", INGREDIENTS),
    ],
}
DEFAULT_GROUPS = ("paper", "rivals")
BESIDE_USERS = ("vanilla", "pointer")  # the default rows with --model
COMPARED_GROUPS = ("variants", "ablations")  # each of their rows is set against its plain model
PAPER_MODELS = frozenset(row.model for row in GROUPS["paper"])

ROWS = {row.name: row for rows in GROUPS.values() for row in rows}
GROUP_OF = defaultdict(lambda: "yours", {r.name: g for g, rows in GROUPS.items() for r in rows})


def user_row(source: str) -> Row:
    """The row for --model. Its name is safe in a table and as a file's name."""
    if source in ROWS:
        return ROWS[source]
    return Row(re.sub(r"[^\w.:-]", "_", find_model(source)[1].model), source=source)


def select_rows(asked: Sequence[str], has_vectors: bool) -> list[Row]:
    """The rows of these groups and names, and those they are set against, in the tables' order."""
    names: set[str] = set()
    for name in " ".join(asked).replace(",", " ").split():
        if name in ROWS:
            if ROWS[name].pretrained and not has_vectors:
                raise UserError(f"the row {name} needs word vectors; give --embeddings FILE")
            names.add(name)
        elif name in GROUPS or name == "all":
            rows = GROUPS.get(name, ROWS.values())
            names.update(row.name for row in rows if has_vectors or not row.pretrained)
        else:
            raise UserError(
                f"there is no row or group {name!r}; the groups are {', '.join(GROUPS)} and all, "
                "and --help lists their rows"
            )
    if not names:
        raise UserError("--rows needs the name of a group or a row; --help lists them")
    if has_vectors and not any(ROWS[name].pretrained for name in names):
        raise UserError("none of these rows reads --embeddings; --help marks those that do")
    names |= {ROWS[name].model for name in names if GROUP_OF[name] in COMPARED_GROUPS}
    return [row for name, row in ROWS.items() if name in names]
