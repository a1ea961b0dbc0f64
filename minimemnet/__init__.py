"""This is a window memory network with hand-derived gradients, on NumPy or CuPy.

docs/api.md lists what is public. Everything else is there to be read.
"""

import importlib.util
from typing import TYPE_CHECKING, Any

__version__ = "0.3.0"

if TYPE_CHECKING:
    from minimemnet.api import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        """Import `api.py` on first use, so that importing one part does not load all others."""
        if importlib.util.find_spec(f"minimemnet.{name}"):
            return importlib.import_module(f"minimemnet.{name}")
        return getattr(importlib.import_module("minimemnet.api"), name)
