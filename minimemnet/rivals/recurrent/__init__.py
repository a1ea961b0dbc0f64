"""The readers that run bidirectional GRUs over the whole passage and the whole query."""

from minimemnet.data.naming import numbered
from minimemnet.models.base import Entry
from minimemnet.rivals.recurrent.attention_sum import AttentionSumReader
from minimemnet.rivals.recurrent.gated_attention import GatedAttentionReader
from minimemnet.rivals.recurrent.stanford import StanfordReader

_DEFAULTS = {"dim": 32, "hidden": 32, "dropout": 0.2, "clip": 10.0, "epochs": 5}

MODELS: dict[str, Entry] = {
    "stanford": Entry(
        "rival: Chen et al.'s GRUs, bilinear attention and classifier",
        StanfordReader(naming=numbered),
        _DEFAULTS,
    ),
    "attention-sum": Entry(
        "rival: Kadlec et al.'s GRUs, which point at mentions", AttentionSumReader(), _DEFAULTS
    ),
    "gated-attention": Entry(
        "rival: Dhingra et al.'s layers of GRUs, gated by the query",
        GatedAttentionReader(layers=2),
        _DEFAULTS | {"epochs": 4},
    ),
}
