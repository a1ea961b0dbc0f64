"""The end-to-end memory network, which reads whole sentences in several hops."""

from minimemnet.models.base import Entry
from minimemnet.rivals.sentence_reader.memn2n import MemN2N

MODELS: dict[str, Entry] = {
    "memn2n": Entry(
        "rival: Sukhbaatar et al.'s hops over sentences; the model for bAbI",
        MemN2N(),
        {
            "epochs": 70,
            "memory": 50,
            "lr": 0.01,
            "batch_size": 64,
            "optimizer": "adam",
            "clip": 0.5,
        },
    )
}
