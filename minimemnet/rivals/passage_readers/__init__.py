"""The readers of the whole passage and the whole query. All but QANet run GRUs over them."""

from minimemnet.data.naming import numbered
from minimemnet.models.base import Entry
from minimemnet.rivals.passage_readers.attention_over_attention import AttentionOverAttentionReader
from minimemnet.rivals.passage_readers.attention_sum import AttentionSumReader
from minimemnet.rivals.passage_readers.attentive import AttentiveReader
from minimemnet.rivals.passage_readers.bidaf import BiDAF
from minimemnet.rivals.passage_readers.gated_attention import GatedAttentionReader
from minimemnet.rivals.passage_readers.impatient import ImpatientReader
from minimemnet.rivals.passage_readers.qanet import QANet
from minimemnet.rivals.passage_readers.stanford import StanfordReader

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
    "attentive": Entry(
        "rival: Hermann et al.'s GRUs, additive attention and classifier",
        AttentiveReader(naming=numbered),
        _DEFAULTS,
    ),
    "impatient": Entry(
        "rival: attentive, which attends again at each word of the query",
        ImpatientReader(naming=numbered),
        _DEFAULTS,
    ),
    "attention-over-attention": Entry(
        "rival: Cui et al.'s GRUs, where every word of the query points",
        AttentionOverAttentionReader(),
        _DEFAULTS,
    ),
    "bidaf": Entry(
        "rival: Seo et al.'s attention in both directions", BiDAF(), _DEFAULTS | {"epochs": 4}
    ),
    "qanet": Entry(
        "rival: Yu et al.'s convolutions and self-attention",
        QANet(),
        _DEFAULTS | {"hidden": 16, "lr": 0.002, "epochs": 4},
    ),
}
