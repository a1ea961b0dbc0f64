"""Every model by name, and the settings that each accepts."""

from dataclasses import fields, replace
from functools import partial
from typing import Any

from minimemnet.data.naming import NAMINGS
from minimemnet.errors import UserError
from minimemnet.models import stages
from minimemnet.models.base import AnyModel
from minimemnet.models.entry import Entry
from minimemnet.models.memnet import MemNet
from minimemnet.models.variants import vary
from minimemnet.rivals import recurrent, shallow
from minimemnet.settings import PARTS, Settings, flag


def _memnet(summary: str, model: MemNet, *head_parts: str) -> Entry:
    parts = ("hops", "names", "memories", "encoding", "attention", *head_parts)
    names = next(name for name, naming in NAMINGS.items() if naming is model.naming)
    return Entry(summary, partial(vary, model), parts, {"names": names})


MODELS: dict[str, Entry] = {
    "vanilla": _memnet("the memory network of Eq. 1 to 4", stages.VANILLA, "output"),
    "pointer": _memnet("answers with the window that has most attention", stages.POINTER),
    "anonymized": _memnet("vanilla with numbered entities", stages.ANONYMIZED, "output"),
    "attention-feat": _memnet(
        "anonymized, told whose window is best (Eq. 5)", stages.ATTENTION_FEAT, "output", "feature"
    ),
    "attention-feat-only": _memnet(
        "control: that feature and nothing else", stages.ATTENTION_FEAT_ONLY, "feature"
    ),
    "best-window": _memnet(
        "control: anonymized, reading one window (Eq. 6)", stages.BEST_WINDOW, "output"
    ),
    "query-only": Entry(
        "control: a classifier that never reads the passage",
        lambda settings: replace(stages.QUERY_ONLY, naming=NAMINGS[settings.names]),
        ("names",),
    ),
    "random": Entry("baseline: any entity of the passage", lambda settings: stages.RANDOM),
    "max-freq": Entry("baseline: its most frequent entity", lambda settings: stages.MAX_FREQ),
    "sim-window": Entry(
        "baseline: the window most like the query, by fixed vectors",
        partial(vary, stages.SIM_WINDOW),
        ("memories", "encoding"),
    ),
    **shallow.MODELS,
    **recurrent.MODELS,
}


def make_settings(model: str = Settings.model, **changes: Any) -> Settings:
    """The named model's defaults with `changes`, or an error if they make no sense for it."""
    entry = _entry(model)
    known = [setting.name for setting in fields(Settings)]
    for name in changes.keys() - known:
        raise UserError(f"there is no setting {name!r}; the settings are {', '.join(known)}")
    defaults = Settings(model=model, **entry.defaults)
    settings = replace(defaults, **changes)
    for part in PARTS:
        if part not in entry.parts and getattr(settings, part) != getattr(defaults, part):
            takers = ", ".join(name for name, other in MODELS.items() if part in other.parts)
            raise UserError(f"{model} has no part for {flag(part)} to change; it is for {takers}")
    entry.build(settings)  # which refuses parts that do not go together
    return settings


def build_model(settings: Settings) -> AnyModel:
    return _entry(settings.model).build(settings)


def _entry(model: str) -> Entry:
    if model not in MODELS:
        raise UserError(f"there is no model {model!r}; choose from {', '.join(MODELS)}")
    return MODELS[model]
