"""Print a story with each hop's attention beside its sentences."""

from typing import Any

from minimemnet.corpus.formats.babi import as_typed
from minimemnet.training.inference import Prediction


def sentences_by_hop(prediction: Prediction) -> list[dict[str, Any]]:
    """Return each sentence in memory, with the attention that each hop gave it."""
    assert prediction.hops is not None
    tokens = prediction.question.passage.tokens
    return [
        {"text": as_typed(tokens[first:end]), "hops": weights}
        for (first, end), weights in zip(prediction.spans, prediction.hops.T.tolist(), strict=True)
    ]


def hops_table(prediction: Prediction) -> str:
    assert prediction.hops is not None
    rows = [(sentence["hops"], sentence["text"]) for sentence in sentences_by_hop(prediction)]
    rows.append((abs(1 - prediction.hops.sum(axis=1)), "(the empty slots)"))
    lines = ["".join(f"  hop {k}" for k in range(1, len(prediction.hops) + 1))]
    lines += ["".join(f"{weight:7.2f}" for weight in own) + f"  {text}" for own, text in rows]
    return "\n".join(lines)
