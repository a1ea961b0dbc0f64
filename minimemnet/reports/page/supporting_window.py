"""Find the piece of the passage that stands behind an answer."""

from bisect import bisect_right
from dataclasses import replace

import numpy as np

from minimemnet.corpus.question import Text
from minimemnet.settings import Settings
from minimemnet.training.inference import Prediction

CONTEXT = 12  # most tokens that are quoted to each side of a window


def window_behind(prediction: Prediction, settings: Settings, candidate: int) -> int | None:
    """Return which of the candidate's windows, sentences or tokens has most attention, if any."""
    own = prediction.owners == candidate
    if settings.memories == "sentence":  # a sentence stands for every candidate in it
        passage = prediction.question.passage
        is_own = np.array(passage.mention_names()) == list(passage.entities())[candidate]
        mentions = np.array(passage.mentions)[is_own, None]
        own = ((mentions >= prediction.spans[:, 0]) & (mentions < prediction.spans[:, 1])).any(
            axis=0
        )
    return int(np.where(own, prediction.attention, -1).argmax()) if own.any() else None


def unit_of(prediction: Prediction, settings: Settings) -> str:
    """Return what each attention weight lies on."""
    if settings.memories == "sentence" or prediction.hops is not None:
        return "sentence"
    if (np.diff(prediction.spans) > 1).any():
        return "window"
    is_every_token = len(prediction.spans) == len(prediction.question.passage.tokens)
    return "token" if is_every_token else "mention"


def on_mentions_only(prediction: Prediction) -> Prediction:
    """Drop the other tokens of a reader that can attend only to mentions, and gives them all 0."""
    is_mention = prediction.owners >= 0
    if not len(prediction.attention) or prediction.attention[~is_mention].any():
        return prediction
    if prediction.hops is not None or not is_mention.any():
        return prediction
    return replace(
        prediction,
        attention=prediction.attention[is_mention],
        spans=prediction.spans[is_mention],
        owners=prediction.owners[is_mention],
    )


def quote(passage: Text, first: int, end: int) -> str:
    """Return the tokens from `first` to `end`, marked >> like this << inside their sentence."""
    bounds = (0, *passage.sentence_ends)
    start, stop = bounds[bisect_right(bounds, first) - 1], bounds[bisect_right(bounds, end - 1)]
    before, after = passage.tokens[start:first], passage.tokens[end:stop]
    if len(before) > CONTEXT:
        before = ("...", *before[-CONTEXT:])
    if len(after) > CONTEXT:
        after = (*after[:CONTEXT], "...")
    return " ".join([*before, ">>", *passage.tokens[first:end], "<<", *after])
