"""List the rows that `reproduce` can make. A row is a name for a model with some settings."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from minimemnet.reports.reproduction.options import format_settings, parse_row_settings
from minimemnet.rivals.passage_readers.attentive import EXTRAS
from minimemnet.rivals.window_readers.entity_features import FEATURES
from minimemnet.rivals.window_readers.memnet_plus import INGREDIENTS
from minimemnet.rivals.window_readers.sharp_pointer import CHANGES
from minimemnet.support.errors import UserError
from minimemnet.support.user_files import names_a_file
from minimemnet.training.registry import find_model, make_settings, takes


@dataclass(frozen=True)
class Row:
    model: str
    suffix: str = ""
    changes: Mapping[str, Any] = field(default_factory=dict)  # the settings that define the row
    given: Mapping[str, Any] = field(default_factory=dict)  # the settings that the user gave it
    seeds: int | None = None  # 1 if it is slow or no seed changes it, unless the user says more
    pretrained: bool = False  # whether it starts from the vectors of --embeddings
    ensemble: bool = False  # whether its seeds answer together
    source: str | None = None  # FILE.py:NAME, for a user's own model

    @property
    def name(self) -> str:
        return f"{self.model}-{self.suffix}" if self.suffix else self.model

    def label(self, point: Mapping[str, Any] | None = None) -> str:
        """Return the name with what the user or a point of the grid changed, as --rows takes it."""
        changed = {**self.given, **(point or {})}
        return f"{self.name}:{format_settings(changed)}" if changed else self.name


def _pretrained(model: str, seeds: int | None = None) -> Row:
    return Row(model, "pretrained", seeds=seeds, pretrained=True)


def _ablations(model: str, parts: Sequence[str]) -> list[Row]:
    return [Row(model, f"without-{part}", {"without": part}, seeds=1) for part in parts]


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
        Row("max-freq", seeds=1),
        Row("sim-window", seeds=1),
        _pretrained("sim-window", seeds=1),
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
        Row("word-distance", seeds=1),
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
        Row("stanford", seeds=1),
        Row("stanford", "real-names", {"names": "real"}, seeds=1),
        Row("attention-sum", seeds=1),
        Row("gated-attention", seeds=1),
        Row("attentive", seeds=1),
        Row("impatient", seeds=1),
        Row("attention-over-attention", seeds=1),
        Row("bidaf", seeds=1),
        Row("qanet", seeds=1),
    ],
    "ablations": [
        *_ablations("entity-features", FEATURES),
        *_ablations("memnet-plus", INGREDIENTS),
        Row("sharp-pointer", "without-scale", {"attention": "cosine"}, seeds=1),
        *_ablations("sharp-pointer", CHANGES),
        Row("attentive", "bilinear", {"attention": "bilinear"}, seeds=1),
        *_ablations("attentive", EXTRAS),
    ],
}
DEFAULT_GROUPS = ("paper", "rivals")
BESIDE_USERS = ("vanilla", "pointer")  # the default rows with --model
COMPARED_GROUPS = ("variants", "ablations")  # each of their rows is set against its plain model
PAPER_MODELS = frozenset(row.model for row in GROUPS["paper"])

ROWS = {row.name: row for rows in GROUPS.values() for row in rows}
GROUP_OF = defaultdict(lambda: "yours", {r.name: g for g, rows in GROUPS.items() for r in rows})


def user_row(source: str) -> Row:
    """Return the row of a user's own model. Its name is safe in a table and as a file's name."""
    return Row(re.sub(r"[^\w.:-]", "_", find_model(source)[1].model), source=source)


def select_rows(
    asked: Sequence[str], has_vectors: bool, groups: Mapping[str, list[Row]] = GROUPS
) -> dict[str, Row]:
    """Return the rows that these words ask for, by their names in the report, in the tables' order.

    A word that names one row, as `pointer:window=3` does, makes a row of its own. A word that names
    a group or a list, as `recurrent:epochs=1` does, gives its settings to all rows of those names.
    """
    known = {row.name: row for rows in groups.values() for row in rows}
    shared: dict[str, dict[str, Any]] = {}  # the settings from groups and lists, by row
    own: dict[str, list[dict[str, Any]]] = {}  # the settings of each word that names only that row
    for word in asked:
        for names, settings in _split(word):
            if len(names) == 1 and names[0] not in (*groups, "all"):
                name = _add_row(names[0], known, groups, has_vectors)
                own.setdefault(name, []).append(shared.get(name, {}) | settings)
                continue
            for name in _expand(names, known, groups, has_vectors):
                shared[name] = shared.get(name, {}) | settings
                own[name] = [earlier | settings for earlier in own.get(name, [])]
    chosen = {name: own[name] or [shared[name]] for name in own}
    if not chosen:
        raise UserError("--rows needs the name of a group or a row; --help lists them")
    if has_vectors and not any(known[name].pretrained for name in chosen):
        raise UserError("none of these rows reads --embeddings; --help marks those that do")
    for name in [name for name in chosen if GROUP_OF[name] in COMPARED_GROUPS]:
        chosen.setdefault(known[name].model, chosen[name])  # It is set against its plain model.

    rows: dict[str, Row] = {}
    for name, row in known.items():
        versions = [_with_settings(row, settings) for settings in chosen.get(name, ())]
        by_label = {version.label(): version for version in versions}
        rows |= {name: versions[-1]} if len(by_label) == 1 else by_label
    return rows


def _split(word: str) -> Iterator[tuple[list[str], dict[str, Any]]]:
    """Yield the names and the settings in a word, which may hold several with spaces between."""
    if own_model := re.fullmatch(r"(.+\.py(?::\w+)?)(?::(.*))?", word):
        yield [own_model[1]], parse_row_settings(own_model[2] or "")
        return
    for part in word.split():
        names, _, settings = part.partition(":")
        yield names.replace(",", " ").split(), parse_row_settings(settings)


def _expand(
    names: list[str], known: dict[str, Row], groups: Mapping[str, list[Row]], has_vectors: bool
) -> Iterator[str]:
    """Yield the name of every row that these groups and rows stand for."""
    for name in names:
        if name in groups or name == "all":
            rows = groups.get(name, list(known.values()))
            yield from (row.name for row in rows if has_vectors or not row.pretrained)
        else:
            yield _add_row(name, known, groups, has_vectors)


def _add_row(
    name: str, known: dict[str, Row], groups: Mapping[str, list[Row]], has_vectors: bool
) -> str:
    """Check one row's name, and return it. A user's own model is added to the `known` rows."""
    if names_a_file(name):
        row = user_row(name)
        if known.setdefault(row.name, row) != row:
            raise UserError(f"two models are called {row.name}; rename one of the files")
        return row.name
    if name not in known:
        choices = groups if len(groups) > 1 else known
        raise UserError(
            f"there is no row or group {name!r}; --rows takes {', '.join(choices)} or all, "
            "and --help lists every row"
        )
    if known[name].pretrained and not has_vectors:
        raise UserError(f"the row {name} needs word vectors; give --embeddings FILE")
    return name


def _with_settings(row: Row, settings: Mapping[str, Any]) -> Row:
    """Give a row those of the user's settings that it leaves open and that affect it."""
    model = row.source or row.model
    given = {k: v for k, v in settings.items() if k != "seeds" and k not in row.changes}
    make_settings(model, **given)  # This refuses a part that the model lacks.
    given = {name: value for name, value in given.items() if takes(model, name)}
    return replace(row, given=given, seeds=settings.get("seeds", row.seeds))
