"""The rivals with no recurrence: they look at windows, or count and measure."""

from minimemnet.errors import UserError
from minimemnet.models.baselines import Baseline
from minimemnet.models.entry import Entry
from minimemnet.rivals.shallow.entity_features import FEATURES, EntityFeatures
from minimemnet.rivals.shallow.memnet_plus import INGREDIENTS, MemNetPlus
from minimemnet.rivals.shallow.self_supervised import SelfSupervised
from minimemnet.rivals.shallow.word_distance import by_word_distance
from minimemnet.settings import Settings

__all__ = ["FEATURES", "INGREDIENTS", "MODELS"]


def _remaining(names: tuple[str, ...], settings: Settings) -> tuple[str, ...]:
    """Those of `names` that `--without` does not list."""
    left_out = settings.without.replace(",", " ").split()
    for name in left_out:
        if name not in names:
            raise UserError(
                f"{settings.model} has no {name!r} to leave out; --without takes {', '.join(names)}"
            )
    return tuple(name for name in names if name not in left_out)


def _entity_features(settings: Settings) -> EntityFeatures:
    features = _remaining(FEATURES, settings)
    if not features:
        raise UserError("--without leaves entity-features no feature; keep at least one")
    return EntityFeatures(features=features)


MODELS: dict[str, Entry] = {
    "word-distance": Entry(
        "baseline: Hermann et al.'s fit of the query around a mention",
        lambda settings: Baseline(rule=by_word_distance),
    ),
    "entity-features": Entry(
        "rival: Chen et al.'s features, with a softmax ranker",
        _entity_features,
        ("without",),
        {"lr": 0.02, "epochs": 5},
    ),
    "self-supervised": Entry(
        "rival: Hill et al.'s window memory, trained on its own best window",
        lambda settings: SelfSupervised(),
        defaults={"dim": 300, "lr": 0.002, "epochs": 2},
    ),
    "memnet-plus": Entry(
        "the strongest window memory network here",
        lambda settings: MemNetPlus(ingredients=_remaining(INGREDIENTS, settings)),
        ("without", "hidden", "dropout"),
        {"dim": 16, "window": 3, "hidden": 128, "dropout": 0.25, "optimizer": "adam", "epochs": 5},
    ),
}
