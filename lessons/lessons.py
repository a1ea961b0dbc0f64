"""Make `import lessons` work from inside this folder, where Jupyter starts a notebook."""

import importlib
import sys
from pathlib import Path

if __name__ == "lessons":  # Python found this file in place of the package around it
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
    del sys.modules[__name__]
    importlib.import_module("lessons")
