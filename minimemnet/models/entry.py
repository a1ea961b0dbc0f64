"""How a model is offered by name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from minimemnet.models.base import AnyModel
from minimemnet.settings import Settings


@dataclass(frozen=True)
class Entry:
    summary: str  # one line, for --help
    build: Callable[[Settings], AnyModel]
    parts: tuple[str, ...] = ()  # which of `settings.PARTS` it lets a user change
    defaults: Mapping[str, Any] = field(default_factory=dict)  # where they differ from `Settings`
