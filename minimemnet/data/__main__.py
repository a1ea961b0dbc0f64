import sys

from minimemnet.console import run_command
from minimemnet.corpus.command import main

if __name__ == "__main__":
    sys.exit(run_command(main))
