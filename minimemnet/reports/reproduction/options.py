"""Read the settings that --rows and --vary take, which are written as NAME=VALUE."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from minimemnet.corpus.files import display_name
from minimemnet.settings import Settings
from minimemnet.support.errors import UserError

Grid = dict[str, Sequence[Any]]  # the values to try for each setting

PAPER_GRID: Grid = {"lr": (0.01, 0.005, 0.001, 0.0005), "dim": (50, 100, 200), "hops": (1, 2, 3)}

_SETTINGS = {field.name: field for field in fields(Settings) if field.name not in ("model", "seed")}
_TRUTH = {"true": True, "yes": True, "false": False, "no": False}


def parse_grid(options: Sequence[str]) -> Grid:
    """Read options such as `window=1,2,3`. A setting that comes twice gets the values of both."""
    grid: Grid = {}
    for option in options:
        name, _, texts = option.partition("=")
        name = _setting_name(name, "--vary")
        values = [_value(name, text, "--vary") for text in texts.split(",") if text.strip()]
        if not values:
            raise UserError(f"in --vary, {option!r} has no values; write it as in window=1,2,3")
        grid[name] = list(dict.fromkeys([*grid.get(name, ()), *values]))
    return grid


def parse_row_settings(text: str) -> dict[str, Any]:
    """Read a row's settings, such as `epochs=1,freeze-embeddings,seeds=2`."""
    settings: dict[str, Any] = {}
    for pair in filter(None, text.split(",")):
        name, has_value, value = pair.partition("=")
        if name == "seeds":
            if not value.isdecimal() or int(value) < 1:
                raise UserError("in --rows, seeds must be a whole number, and at least 1")
            settings[name] = int(value)
            continue
        name = _setting_name(name, "--rows")
        is_switch = _SETTINGS[name].metadata["kind"] is bool and not has_value
        settings[name] = True if is_switch else _value(name, value, "--rows")
    return settings


def format_value(name: str, value: Any) -> str:
    """Return a value as it is typed. Of a file, only the name is shown."""
    if value is None or value == "":
        return "none"
    if name == "embeddings":
        return display_name(Path(value))
    return str(value).lower() if isinstance(value, bool) else str(value).replace(",", "+")


def format_settings(settings: Mapping[str, Any]) -> str:
    pairs = (f"{k.replace('_', '-')}={format_value(k, v)}" for k, v in settings.items())
    return ",".join(pairs)


def _setting_name(text: str, option: str) -> str:
    name = text.strip().removeprefix("--").replace("-", "_")
    if name in ("seed", "seeds", "model"):
        raise UserError(f"{option} does not take {name}; give --seeds N, and models with --rows")
    if name not in _SETTINGS:
        known = ", ".join(_SETTINGS).replace("_", "-")
        raise UserError(f"in {option}, {text!r} is not a setting; the settings are {known}")
    return name


def _value(name: str, text: str, option: str) -> Any:
    setting, text = _SETTINGS[name], text.strip()
    kind = setting.metadata["kind"]
    if text.lower() == "none" and setting.default in (None, ""):
        return setting.default
    try:
        value: Any = _TRUTH[text.lower()] if kind is bool else kind(text)
    except (KeyError, ValueError):
        wanted = {int: "a whole number", float: "a number", bool: "true or false"}[kind]
        raise UserError(f"in {option}, {name} needs {wanted} after the =, not {text!r}") from None
    if name == "without":  # Commas divide the values here, so + joins the parts of one.
        value = value.replace("+", ",")
    Settings(**{name: value})  # This refuses a value that is out of range.
    return value
