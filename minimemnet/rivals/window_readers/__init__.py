"""The rivals with no recurrence: they look at windows, or count and measure."""

from minimemnet.models.base import Entry
from minimemnet.models.baselines import Baseline
from minimemnet.rivals.window_readers.deep_pointer import DeepPointer
from minimemnet.rivals.window_readers.entity_features import FEATURES, EntityFeatures
from minimemnet.rivals.window_readers.lambdamart import LambdaMart
from minimemnet.rivals.window_readers.memnet_plus import INGREDIENTS, MemNetPlus
from minimemnet.rivals.window_readers.self_supervised import SelfSupervised
from minimemnet.rivals.window_readers.sharp_pointer import SharpPointer
from minimemnet.rivals.window_readers.word_distance import by_word_distance

__all__ = ["FEATURES", "INGREDIENTS", "MODELS"]


MODELS: dict[str, Entry] = {
    "word-distance": Entry(
        "baseline: Hermann et al.'s fit of the query around a mention",
        Baseline(rule=by_word_distance, needs_gap=True),
    ),
    "entity-features": Entry(
        "rival: Chen et al.'s features, with a softmax ranker",
        EntityFeatures(),
        {"lr": 0.02, "epochs": 5},
    ),
    "lambdamart": Entry(
        "rival: the same features, with boosted trees; on the CPU only",
        LambdaMart(),
        {"lr": 0.1, "batch_size": 4096},
    ),
    "self-supervised": Entry(
        "rival: Hill et al.'s window memory, trained on its own best window",
        SelfSupervised(),
        {"dim": 300, "lr": 0.002, "epochs": 2},
    ),
    "sharp-pointer": Entry(
        "the pointer with a scaled cosine, gated places and summed attention",
        SharpPointer(),
        {"epochs": 2},
    ),
    "deep-pointer": Entry(
        "a memory of windows whose score is a small network, with no hand-made features",
        DeepPointer(),
        {"dim": 32, "window": 3, "hidden": 128, "dropout": 0.5, "lr": 0.003}
        | {"batch_size": 64, "epochs": 3},
    ),
    "memnet-plus": Entry(
        "rival: a ranker of windows on hand-made features",
        MemNetPlus(),
        {"dim": 16, "window": 3, "hidden": 128, "dropout": 0.25, "optimizer": "adam", "epochs": 5},
    ),
}
