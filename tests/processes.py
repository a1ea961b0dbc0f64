"""Run Python in a process of its own, as a user would."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def python(*args, cwd=ROOT, **environment):
    arguments = [sys.executable, *map(str, args)]
    return subprocess.run(arguments, cwd=cwd, env=os.environ | environment, capture_output=True)
