"""The readers that run bidirectional GRUs over the whole passage and the whole query."""

from minimemnet.data.naming import NAMINGS
from minimemnet.models.entry import Entry
from minimemnet.rivals.recurrent.attention_sum import AttentionSumReader
from minimemnet.rivals.recurrent.gated_attention import GatedAttentionReader
from minimemnet.rivals.recurrent.stanford import StanfordReader

_PARTS = ("hidden", "dropout", "names")
_DEFAULTS = {"dim": 32, "hidden": 32, "dropout": 0.2, "clip": 10.0, "epochs": 5}

MODELS: dict[str, Entry] = {
    "stanford": Entry(
        "rival: Chen et al.'s GRUs, bilinear attention and classifier",
        lambda settings: StanfordReader(naming=NAMINGS[settings.names]),
        _PARTS,
        _DEFAULTS | {"names": "numbered"},
    ),
    "attention-sum": Entry(
        "rival: Kadlec et al.'s GRUs, which point at mentions",
        lambda settings: AttentionSumReader(naming=NAMINGS[settings.names]),
        _PARTS,
        _DEFAULTS,
    ),
    "gated-attention": Entry(
        "rival: Dhingra et al.'s layers of GRUs, gated by the query",
        lambda settings: GatedAttentionReader(naming=NAMINGS[settings.names], layers=settings.hops),
        (*_PARTS, "hops"),
        _DEFAULTS | {"hops": 2, "epochs": 4},
    ),
}
