"""List the figures of Šuster, Sushil and Daelemans (2019), and recognise their data sets."""

import re
from dataclasses import dataclass
from typing import Any

from minimemnet.corpus.question import Dataset, Split

# Table 1, on CliCR: exact match and F1, then both on seen answers where the paper has them.
_TABLE_1: dict[str, tuple[float, ...]] = {
    "vanilla": (12.8, 16.8, 21.0, 25.0),
    "vanilla-ten-candidates": (23.9, 26.3, 55.7, 57.5),
    "pointer": (27.5, 34.7),
    "anonymized": (13.3, 18.1),
    "attention-feat": (27.8, 33.9),
    "attention-feat-pretrained": (30.3, 36.7),
    "attention-feat-only-pretrained": (32.2, 38.7),
    "best-window": (30.3, 36.8),
    "best-window-pretrained": (29.0, 35.4),
    "query-only": (10.7, 15.1, 16.8, 21.4),
    "random": (2.7, 6.9),
    "max-freq": (14.6, 19.0),
    "sim-window-pretrained": (35.7, 43.7),
    "stanford-pretrained": (34.0, 41.3),
    "stanford-real-names-pretrained": (10.8, 15.8),
    "gated-attention-pretrained": (38.2, 45.6),  # without anonymization, like ours
    "qanet-pretrained": (39.5, 46.5),
    "bidaf-pretrained": (44.7, 52.8),
}

CBT_PARTS = ("NE", "CN", "V", "P")
# Table 2, on CBT: exact match for each part, then on seen answers where the paper has it.
_TABLE_2: dict[str, tuple[tuple[float, ...], ...]] = {
    "vanilla": ((44.5, 48.2, 67.5, 63.2), (57.1, 49.0, 68.1, 63.2)),
    "query-only": ((43.1, 45.3, 67.2, 63.5), (53.3, 46.2, 68.1, 63.5)),
    "random": ((10.0, 10.0, 10.0, 10.0),),
    "max-freq": ((35.2, 28.1, 29.5, 27.7),),
    "sim-window-pretrained": ((31.4, 26.0, 30.7, 23.2),),
}
_TABLE_3 = {
    "test_questions": (2500, 2500, 2500, 2500),
    "answer_types_in_train": (5078, 4253, 2322, 85),
    "answer_types_in_test": (422, 696, 406, 43),
    "test_types_found_in_train": (56, 93, 93, 100),
}
ATTENTION = {"peak": 0.016, "deviation": 0.009}  # §3: the anonymized model on CliCR

_CLICR_SIZES = [91_344, 6_391, 7_184]  # train, dev and test, with the questions that are skipped
_CBT_FILE = re.compile(r"cbtest_(NE|CN|V|P)_(train|valid|test)")
_FEWEST_IN_CBT_TRAIN = 80_000  # each part has over 100,000, of which a fifth may become dev


@dataclass(frozen=True)
class Relation:
    """This says how a data set relates to the paper's. One that is not recognised is other data."""

    is_clicr: bool
    cbt_part: str | None  # the part whose official test file this is
    cbt_training: str | None  # "train" for all of that part's training file, "valid", or neither


def relate(data: Dataset) -> Relation:
    assert data.test is not None
    is_clicr = [_size(split) for split in (data.train, data.dev, data.test)] == _CLICR_SIZES
    train, test = _CBT_FILE.match(data.train.name), _CBT_FILE.match(data.test.name)
    part = test[1] if test and test[2] == "test" and _size(data.test) == 2500 else None
    training = train[2] if train and train[1] == part else None
    if training == "test" or (training == "train" and _size(data.train) < _FEWEST_IN_CBT_TRAIN):
        training = None
    return Relation(is_clicr, part, training)


def figures(row: str, relation: Relation) -> dict[str, dict[str, Any]]:
    """Return the paper's figures for a row. `pretrained` is set if only theirs used vectors."""
    found: dict[str, dict[str, Any]] = {}
    for name in (f"{row}-pretrained", row):  # the row's own figure, if there is one, comes last
        if name in _TABLE_1:
            values = zip(("em", "f1", "seen_em", "seen_f1"), _TABLE_1[name], strict=False)
            found["clicr"] = {**dict(values), "pretrained": name != row}
        if name in _TABLE_2:
            own = (by_part[_column(relation)] for by_part in _TABLE_2[name])
            values = zip(("em", "seen_em"), own, strict=False)
            found["cbt"] = {**dict(values), "pretrained": name != row}
    return found


def answer_statistics(relation: Relation) -> dict[str, int]:
    return {name: by_part[_column(relation)] for name, by_part in _TABLE_3.items()}


def _column(relation: Relation) -> int:
    return CBT_PARTS.index(relation.cbt_part or "NE")


def _size(split: Split) -> int:
    return len(split.questions) + len(split.skipped) + split.left_out
