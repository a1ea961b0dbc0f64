"""List the built-in models by name. A model's module is imported only when the model is chosen."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from minimemnet.models.base import AnyModel


@dataclass(frozen=True)
class Entry:
    """An entry says where a model is defined, and which settings it starts from."""

    summary: str  # one line, for --help
    module: str  # within `minimemnet`
    variable: str = "MODEL"
    defaults: Mapping[str, Any] = field(default_factory=dict)  # where they differ from `Settings`

    @property
    def model(self) -> AnyModel:
        model: AnyModel = getattr(import_module(f"minimemnet.{self.module}"), self.variable)
        return model


def _stage(summary: str, variable: str) -> Entry:
    return Entry(summary, "models.stages", variable)


def _window_reader(summary: str, file: str, **defaults: Any) -> Entry:
    return Entry(summary, f"rivals.window_readers.{file}", defaults=defaults)


def _passage_reader(summary: str, file: str, **defaults: Any) -> Entry:
    shared = {"dim": 32, "hidden": 32, "dropout": 0.2, "clip": 10.0, "epochs": 5}
    return Entry(summary, f"rivals.passage_readers.{file}", defaults=shared | defaults)


MODELS: dict[str, Entry] = {
    "vanilla": _stage("the memory network of Eq. 1 to 4", "VANILLA"),
    "pointer": _stage("answers with the window that has most attention", "POINTER"),
    "anonymized": _stage("vanilla with numbered entities", "ANONYMIZED"),
    "attention-feat": _stage("anonymized, plus the attention feature (Eq. 5)", "ATTENTION_FEAT"),
    "attention-feat-only": _stage("control: the attention feature alone", "ATTENTION_FEAT_ONLY"),
    "best-window": _stage("control: anonymized, reading one window (Eq. 6)", "BEST_WINDOW"),
    "query-only": _stage("control: a classifier that never reads the passage", "QUERY_ONLY"),
    "random": _stage("baseline: any entity of the passage", "RANDOM"),
    "max-freq": _stage("baseline: its most frequent entity", "MAX_FREQ"),
    "sim-window": _stage("baseline: the best window by fixed vectors", "SIM_WINDOW"),
    "word-distance": _window_reader(
        "baseline: Hermann et al.'s distances of the query's words", "word_distance"
    ),
    "entity-features": _window_reader(
        "rival: Chen et al.'s features, with a softmax ranker", "entity_features", lr=0.02, epochs=5
    ),
    "lambdamart": _window_reader(
        "rival: the same features, with boosted trees; on the CPU only",
        "lambdamart",
        lr=0.1,
        batch_size=4096,
    ),
    "self-supervised": _window_reader(
        "rival: Hill et al.'s window memory, trained on its own best window",
        "self_supervised",
        dim=300,
        lr=0.002,
        epochs=2,
    ),
    "sharp-pointer": _window_reader(
        "the pointer with a scaled cosine, gated places and summed attention",
        "sharp_pointer",
        epochs=2,
    ),
    "deep-pointer": _window_reader(
        "the pointer with a small network that scores each window",
        "deep_pointer",
        dim=32,
        window=3,
        hidden=128,
        dropout=0.5,
        lr=0.003,
        batch_size=64,
        epochs=3,
    ),
    "memnet-plus": _window_reader(
        "rival: a ranker of windows on hand-made features",
        "memnet_plus",
        dim=16,
        window=3,
        hidden=128,
        dropout=0.25,
        optimizer="adam",
        epochs=5,
    ),
    "stanford": _passage_reader(
        "rival: Chen et al.'s GRUs, bilinear attention and classifier", "stanford"
    ),
    "attention-sum": _passage_reader(
        "rival: Kadlec et al.'s GRUs, which point at mentions", "attention_sum"
    ),
    "gated-attention": _passage_reader(
        "rival: Dhingra et al.'s layers of GRUs, gated by the query", "gated_attention", epochs=4
    ),
    "attentive": _passage_reader(
        "rival: Hermann et al.'s GRUs, additive attention and classifier", "attentive"
    ),
    "impatient": _passage_reader(
        "rival: attentive, which attends again at each word of the query", "impatient", lr=0.008
    ),
    "attention-over-attention": _passage_reader(
        "rival: Cui et al.'s GRUs, where every word of the query points", "attention_over_attention"
    ),
    "bidaf": _passage_reader("rival: Seo et al.'s attention in both directions", "bidaf", epochs=4),
    "qanet": _passage_reader(
        "rival: Yu et al.'s convolutions and self-attention", "qanet", hidden=16, lr=0.002, epochs=4
    ),
    "memn2n": Entry(
        "rival: Sukhbaatar et al.'s hops over sentences; the model for bAbI",
        "rivals.sentence_reader.memn2n",
        defaults={
            "epochs": 70,
            "memory": 50,
            "lr": 0.01,
            "batch_size": 64,
            "optimizer": "adam",
            "clip": 0.5,
        },
    ),
}
