"""Find the model that a user asks for, and make it agree with the settings that they give."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

from minimemnet.models.base import OPTIONAL_SETTINGS, AnyModel, Model
from minimemnet.models.variants import parts_of, vary
from minimemnet.settings import PARTS, Settings, flag
from minimemnet.support.console import warn
from minimemnet.support.errors import UserError
from minimemnet.support.user_files import is_users, names_a_file
from minimemnet.training import user_models
from minimemnet.training.catalog import MODELS as MODELS


def find_model(model: str | AnyModel) -> tuple[AnyModel, Settings]:
    """Return the model for a name, a `FILE.py:NAME` or an object, and its default settings."""
    if isinstance(model, Model):
        return model, Settings(model=_name_of(model), **parts_of(model))
    if isinstance(model, str) and model in MODELS:
        entry = MODELS[model]
        return entry.model, Settings(model=model, **entry.defaults, **parts_of(entry.model))
    if names_a_file(model):
        name, found = user_models.load_model(model)
        return found, Settings(model=name, **parts_of(found))
    raise UserError(
        f"there is no model {model!r}; choose from {', '.join(MODELS)}, "
        "or give your own as FILE.py:NAME"
    )


def _name_of(model: AnyModel) -> str:
    """Return the name of the built-in model that equals this object, or else its class's name."""
    for name, entry in MODELS.items():
        if entry.model == model:
            return name
    return type(model).__name__


def configure(
    model: str | AnyModel,
    changes: Mapping[str, Any],
    quiet: bool = False,
    start: Settings | None = None,
) -> tuple[AnyModel, Settings]:
    """Apply `changes` to a model's defaults, or to `start`. Return the model and its settings.

    A setting that names a part which the model lacks is refused. Any other setting with no effect
    is put back to its default, with a warning unless `quiet`.
    """
    base, defaults = find_model(model)
    known = asdict(defaults)
    for name in changes:
        if name not in known:
            raise UserError(f"there is no setting {name!r}; the settings are {', '.join(known)}")

    settings = replace(start or defaults, **changes)
    if start is None:
        settings = replace(settings, **(base.defaults_for(settings) | dict(changes)))
    network = vary(base, settings)

    unused = [name for name in changes if not _has_effect(network, settings, name)]
    for name in unused:
        is_default = changes[name] in (known[name], getattr(Settings, name))
        if name in PARTS and not is_default and not _has_effect(base, defaults, name):
            takers = [other for other in MODELS if takes(other, name)]
            raise UserError(
                f"{settings.model} has no part for {flag(name)} to change; "
                f"it is for {', '.join(takers)}"
            )
    if unused and not quiet:
        warn(f"warning: {', '.join(map(flag, unused))}: no effect on {settings.model}, so ignored")
    return network, replace(settings, **{name: known[name] for name in unused})


def _has_effect(model: AnyModel, settings: Settings, name: str) -> bool:
    """Return whether the setting of this name can change the model's results."""
    if name in ("lr", "epochs", "epoch_size"):
        return model.learns
    if name == "clip":
        return model.has_gradient
    if name == "optimizer":  # the two optimizers differ only in how they update tables
        weights = user_models.weights_of(model, settings).values()
        return model.learns and any(weight.is_table for weight in weights)
    if name == "seed" and (model.learns or settings.candidates):
        return True
    if name == "dim" and settings.embeddings:
        return True
    if name in OPTIONAL_SETTINGS:
        # A user's subclass inherits `reads`, and may read more than its parent does.
        return name in model.reads or is_users(type(model).__module__)
    if name == "attention":  # a model may take some kinds of attention, and not others
        return parts_of(model).get(name) == settings.attention
    return name in parts_of(model) or name not in PARTS


def takes(model: str, name: str) -> bool:
    """Return whether the setting of this name can change the results of the model."""
    return _has_effect(*find_model(model), name)


def make_settings(model: str = Settings.model, **changes: Any) -> Settings:
    """Return the settings of `configure`, without its warning."""
    return configure(model, changes, quiet=True)[1]


def build_model(settings: Settings) -> AnyModel:
    """Return the built-in model that `settings` describe. No file of the user's is run."""
    return vary(MODELS[settings.model].model, settings)


def changed_settings(settings: Settings) -> dict[str, Any]:
    """Return the settings that differ from the model's defaults."""
    defaults = Settings(model=settings.model)
    if settings.model in MODELS:
        model, defaults = find_model(settings.model)
        defaults = replace(defaults, **model.defaults_for(settings))
    return {
        name: value for name, value in asdict(settings).items() if value != getattr(defaults, name)
    }


def own_defaults(name: str) -> dict[str, Any]:
    """Return the defaults of a built-in model that differ from those of `Settings`."""
    defaults = asdict(find_model(name)[1])
    del defaults["model"]
    return {key: value for key, value in defaults.items() if value != getattr(Settings, key)}
