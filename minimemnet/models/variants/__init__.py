"""Exchange a model's parts for the others that the paper mentions, as the settings ask."""

from collections.abc import Iterator
from dataclasses import is_dataclass, replace
from functools import partial, reduce
from typing import Any

from minimemnet.data.batches import plain_encoder
from minimemnet.data.naming import NAMINGS
from minimemnet.data.windows import key_value, sentences, windows
from minimemnet.models.attention import Attention, CosineAttention
from minimemnet.models.attention_feature import AttentionFeature
from minimemnet.models.base import AnyModel
from minimemnet.models.classifier import Classifier
from minimemnet.models.limits import PADDED_SENTENCES
from minimemnet.models.memnet import Head, MemNet
from minimemnet.models.pointer import Pointer
from minimemnet.models.variants.hops import ExtraHop
from minimemnet.models.variants.similarity import SIMILARITIES, SimilarityAttention
from minimemnet.nn import layers, ops, selection
from minimemnet.nn.position import PositionBags
from minimemnet.settings import CUSTOM, Settings, name_of
from minimemnet.support.errors import UserError

MEMORIES = {"window": windows, "key-value": key_value, "sentence": sentences}
ATTENTIONS: dict[str, Attention] = {"cosine": CosineAttention()}
ATTENTIONS |= {name: SimilarityAttention(how) for name, how in SIMILARITIES.items()}
OUTPUTS = {"interactions": ops.interactions, "sum": layers.summed_output}
FEATURES = {"hard": selection.hard_attention, "soft": selection.soft_attention}


def parts_of(model: AnyModel) -> dict[str, Any]:
    """Return `model.parts()`. Those of a MemNet are found here, to keep its own file simple."""
    if not isinstance(model, MemNet):
        return model.parts()
    encoder, hops = getattr(model.encoder, "func", model.encoder), _hops(model.attention)
    parts: dict[str, Any] = {
        "memories": name_of(model.memories, MEMORIES),
        "encoding": name_of(encoder, {"mean": plain_encoder, "position": PositionBags}),
    }
    if model.learns:
        parts["names"] = name_of(model.naming, NAMINGS)
        parts["attention"] = name_of(hops[-1], ATTENTIONS)
        parts["hops"] = len(hops) if len(hops) <= 3 else CUSTOM
    for head in _heads(model.head):
        if isinstance(head, Classifier):
            parts["output"] = name_of(head.combine, OUTPUTS)
        if isinstance(head, AttentionFeature):
            parts["feature"] = name_of(head.select, FEATURES)
    return parts


def vary(model: AnyModel, settings: Settings) -> AnyModel:
    """Return `model` with the parts that `settings` name. It keeps those that it has already."""
    changed = {name for name, part in parts_of(model).items() if getattr(settings, name) != part}
    if any(getattr(settings, name) == CUSTOM for name in changed):
        raise UserError(f"{settings.model} does not have the custom parts that the settings name")
    if not isinstance(model, MemNet):
        return model.with_parts(settings) if changed else model
    if {"memories", "names"} & changed:
        _refuse_misfits(model.head, settings)
    new: dict[str, Any] = {"head": _vary_head(model.head, settings, changed)}
    if "names" in changed:
        new["naming"] = NAMINGS[settings.names]
    if "memories" in changed:
        new["memories"] = MEMORIES[settings.memories]
    if settings.memories == "sentence":
        new["limits"] = (PADDED_SENTENCES,)
        if settings.encoding == "mean":  # a sentence has no width, but position encoding reads it
            new["reads"] = tuple(name for name in model.reads if name != "window")
    if settings.encoding != CUSTOM:
        by_position = partial(PositionBags, fewest_places=2 * settings.window + 1)
        new["encoder"] = by_position if settings.encoding == "position" else plain_encoder
    if {"attention", "hops"} & changed:
        hops = _hops(model.attention)
        one_hop = ATTENTIONS.get(settings.attention, hops[-1])
        count = settings.hops if "hops" in changed else len(hops)
        new["attention"] = reduce(ExtraHop, [one_hop] * count)
    return replace(model, **new)


def _refuse_misfits(head: Head, settings: Settings) -> None:
    """Refuse the memories and the names that this head cannot work with."""
    if settings.memories == "sentence" and isinstance(head, Pointer | AttentionFeature):
        raise UserError(
            f"{settings.model} needs the entity at a window's centre, and a sentence has none; "
            "use --memories sentence with vanilla, anonymized or best-window"
        )
    if settings.names == "real" and isinstance(head, AttentionFeature):
        raise UserError(
            "the attention feature has a weight for every pair of labels. For the paper's 567,000 "
            "real names, those would take 1.3 TB; use --names numbered or --names shuffled"
        )


def _hops(attention: Attention) -> list[Attention]:
    """List the attention of each hop, from the first to the last."""
    if isinstance(attention, ExtraHop):
        return [*_hops(attention.earlier), *_hops(attention.last)]
    return [attention]


def _inner_heads(head: Head) -> dict[str, Head]:
    fields: dict[str, Any] = vars(head) if is_dataclass(head) else {}
    return {name: inner for name, inner in fields.items() if isinstance(inner, Head)}


def _heads(head: Head) -> Iterator[Head]:
    """Yield a head and every head that it wraps."""
    yield head
    for inner in _inner_heads(head).values():
        yield from _heads(inner)


def _vary_head(head: Any, settings: Settings, changed: set[str]) -> Any:
    """Return the head with its output and its feature exchanged, also in the heads it wraps."""
    new: dict[str, Any] = {}
    if {"output", "feature"} & changed:
        new = {name: _vary_head(h, settings, changed) for name, h in _inner_heads(head).items()}
    if isinstance(head, Classifier) and "output" in changed:
        new |= {"combine": OUTPUTS[settings.output], "pieces": 1 if settings.output == "sum" else 4}
    if isinstance(head, AttentionFeature) and "feature" in changed:
        new["select"] = FEATURES[settings.feature]
    return replace(head, **new) if new else head
