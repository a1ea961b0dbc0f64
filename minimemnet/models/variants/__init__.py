"""The other parts that the paper reports or mentions, and how settings put them in a MemNet."""

from dataclasses import replace
from functools import partial

from minimemnet.data.naming import NAMINGS
from minimemnet.data.windows import key_value, sentences, windows
from minimemnet.errors import UserError
from minimemnet.models.attention_feature import AttentionFeature
from minimemnet.models.best_window import BestWindow
from minimemnet.models.classifier import Classifier
from minimemnet.models.memnet import Head, MemNet
from minimemnet.models.pointer import Pointer
from minimemnet.models.variants.hops import ExtraHop
from minimemnet.models.variants.similarity import Bilinear, ScaledCosine, SimilarityAttention
from minimemnet.nn.layers import summed_output
from minimemnet.nn.position import PositionBags
from minimemnet.nn.selection import soft_attention
from minimemnet.settings import Settings

MEMORIES = {"window": windows, "key-value": key_value, "sentence": sentences}


def vary(model: MemNet, settings: Settings) -> MemNet:
    """`model` with the parts that `settings` ask for."""
    if settings.memories == "sentence" and isinstance(model.head, Pointer | AttentionFeature):
        raise UserError(
            f"{settings.model} needs the entity at a window's centre, and a sentence has none; "
            "use --memories sentence with vanilla, anonymized or best-window"
        )
    if settings.names == "real" and isinstance(model.head, AttentionFeature):
        raise UserError(
            "the attention feature has a weight for every pair of labels, which under real names "
            "is 1.3 TB for the paper's 567,000; use --names numbered or --names shuffled"
        )
    similarity = {"bilinear": Bilinear(), "scaled": ScaledCosine()}.get(settings.attention)
    one_hop = SimilarityAttention(similarity) if similarity else model.attention
    attention = one_hop
    for _ in range(settings.hops - 1):
        attention = ExtraHop(attention, one_hop)
    if settings.encoding == "position":
        model = replace(model, encoder=partial(PositionBags, fewest_places=2 * settings.window + 1))
    return replace(
        model,
        naming=NAMINGS[settings.names],
        memories=MEMORIES[settings.memories],
        attention=attention,
        head=_vary_head(model.head, settings),
    )


def _vary_head(head: Head, settings: Settings) -> Head:
    if isinstance(head, Classifier) and settings.output == "sum":
        return Classifier(combine=summed_output, pieces=1)
    if isinstance(head, AttentionFeature) and settings.feature == "soft":
        head = replace(head, select=soft_attention)
    if isinstance(head, AttentionFeature | BestWindow):
        return replace(head, classifier=_vary_head(head.classifier, settings))
    return head
