"""Every model by name, and how a model and its settings are made to agree."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

from minimemnet.console import warn
from minimemnet.errors import UserError
from minimemnet.models import stages
from minimemnet.models.base import AnyModel, Entry, Model
from minimemnet.models.host_model import has_gradient
from minimemnet.models.variants import parts_of, vary
from minimemnet.rivals import passage_readers, sentence_reader, window_readers
from minimemnet.settings import PARTS, Settings, flag
from minimemnet.training import user_models
from minimemnet.training.gradient_check import PROBES, depends_on

MODELS: dict[str, Entry] = {
    "vanilla": Entry("the memory network of Eq. 1 to 4", stages.VANILLA),
    "pointer": Entry("answers with the window that has most attention", stages.POINTER),
    "anonymized": Entry("vanilla with numbered entities", stages.ANONYMIZED),
    "attention-feat": Entry("anonymized, told whose window is best (Eq. 5)", stages.ATTENTION_FEAT),
    "attention-feat-only": Entry("control: that feature alone", stages.ATTENTION_FEAT_ONLY),
    "best-window": Entry("control: anonymized, reading one window (Eq. 6)", stages.BEST_WINDOW),
    "query-only": Entry("control: a classifier that never reads the passage", stages.QUERY_ONLY),
    "random": Entry("baseline: any entity of the passage", stages.RANDOM),
    "max-freq": Entry("baseline: its most frequent entity", stages.MAX_FREQ),
    "sim-window": Entry("baseline: the best window by fixed vectors", stages.SIM_WINDOW),
    **window_readers.MODELS,
    **passage_readers.MODELS,
    **sentence_reader.MODELS,
}


def find_model(model: str | AnyModel) -> tuple[AnyModel, Settings]:
    """The model for a name, a `FILE.py:NAME` or an object, and its default settings."""
    if isinstance(model, Model):
        name = next((n for n, e in MODELS.items() if e.model == model), type(model).__name__)
        return model, Settings(model=name, **parts_of(model))
    if isinstance(model, str) and model in MODELS:
        entry = MODELS[model]
        return entry.model, Settings(model=model, **entry.defaults, **parts_of(entry.model))
    if user_models.names_a_file(model):
        name, found = user_models.load_model(model)
        return found, Settings(model=name, **parts_of(found))
    raise UserError(
        f"there is no model {model!r}; choose from {', '.join(MODELS)}, "
        "or give your own as FILE.py:NAME"
    )


def configure(
    model: str | AnyModel,
    changes: Mapping[str, Any],
    quiet: bool = False,
    start: Settings | None = None,
) -> tuple[AnyModel, Settings]:
    """The model with `changes` to its defaults (or to `start`), and its true settings.

    A setting with no effect is put back to its default, with a warning. If it names a part that
    the model lacks, it is refused, except with a model object, which has always accepted it.
    """
    base, defaults = find_model(model)
    known = asdict(defaults)
    for name in changes.keys() - known:
        raise UserError(f"there is no setting {name!r}; the settings are {', '.join(known)}")
    settings = replace(start or defaults, **changes)
    network = vary(base, settings)
    unused = [name for name in changes if not _has_effect(network, settings, name)]
    for name in unused:
        is_part = name in PARTS and changes[name] not in (known[name], getattr(Settings, name))
        if is_part and isinstance(model, str) and not _takes(model, name):
            takers = ", ".join(other for other in MODELS if _takes(other, name))
            raise UserError(f"{model} has no part for {flag(name)} to change; it is for {takers}")
    if unused and not quiet:
        warn(f"warning: {', '.join(map(flag, unused))}: no effect on {settings.model}, so ignored")
    return network, replace(settings, **{name: known[name] for name in unused})


def _has_effect(model: AnyModel, settings: Settings, name: str) -> bool:
    if name in ("lr", "epochs", "epoch_size"):
        return model.learns
    if name == "clip":
        return has_gradient(model)
    if name == "optimizer":  # the two differ on tables only
        shapes = [weight.shape for weight in user_models.weights_of(model, settings).values()]
        return model.learns and any(isinstance(axis, str) for shape in shapes for axis in shape)
    if name == "seed" and (model.learns or settings.candidates):
        return True
    if name == "dim" and settings.embeddings:
        return True
    if name in PROBES:
        return depends_on(model, settings, name)
    if name == "attention":
        return parts_of(model).get(name) == settings.attention
    return name in parts_of(model) or name not in PARTS


def _takes(model: str, name: str) -> bool:
    return _has_effect(*find_model(model), name)


def make_settings(model: str = Settings.model, **changes: Any) -> Settings:
    return configure(model, changes, quiet=True)[1]


def build_model(settings: Settings) -> AnyModel:
    """One of our own models. It never opens a file, so `settings` may come from anyone."""
    return vary(MODELS[settings.model].model, settings)


def changed_settings(settings: Settings) -> dict[str, Any]:
    """The settings that are not the model's defaults."""
    is_ours = settings.model in MODELS
    defaults = find_model(settings.model)[1] if is_ours else Settings(model=settings.model)
    return dict(item for item in asdict(settings).items() if item not in asdict(defaults).items())
