"""Train a model, keep its best epoch by dev exact match, score the test split, and save the run."""

import sys
import textwrap
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from minimemnet.backend import get_backend
from minimemnet.corpus.sources import files_of, load_data
from minimemnet.runs.folder import RUN_FILES, check_folder, numbered_folder
from minimemnet.runs.saving import MODEL
from minimemnet.settings import flag
from minimemnet.support.atomic import refuse_inputs
from minimemnet.support.console import Parser, given_settings, run_command
from minimemnet.training.fitting import fit
from minimemnet.training.registry import MODELS, make_settings, own_defaults


class TrainParser(Parser):
    def format_help(self) -> str:
        """List each model with its own defaults. Only --help imports them all for this."""
        lines = [f"{__doc__}\n\nmodels, and the defaults in which each differs from those below:"]
        for name, entry in MODELS.items():
            lines.append(f"  {name:<25} {entry.summary}")
            flags = [f"{flag(key)}={value}" for key, value in own_defaults(name).items()]
            wrapped = textwrap.wrap(" ".join(flags), 70, break_on_hyphens=False)
            lines += [f"{'':<30}{line.replace('=', ' ')}" for line in wrapped]
        self.description = "\n".join(lines)
        return super().format_help()


def make_parser() -> Parser:
    parser = TrainParser(
        "minimemnet train",
        __doc__,
        "minimemnet train --data toy-stories --model pointer --epochs 5",
    )
    parser.add_data()

    run = parser.add_argument_group("run")
    parser.add_backend()
    run.add_argument("--out", metavar="RUN", type=Path, help="default: a new folder in runs/")
    run.add_argument("--resume", action="store_true", help="continue the run in --out")
    run.add_argument("--overwrite", action="store_true", help="replace the run in --out")

    parser.add_settings()
    return parser


def main(argv: Sequence[str]) -> int:
    parser = make_parser()
    args = parser.parse_args(argv)
    changes = given_settings(args)
    # Whatever can be refused without the data is refused before it is read.
    if args.resume and not args.out:
        parser.error("--resume needs --out, the folder of the run to continue")
    if not args.resume:
        make_settings(**changes)
    if args.out:
        inputs = files_of(args.data, args.train, args.dev, args.test, changes.get("embeddings"))
        refuse_inputs([args.out / name for name in RUN_FILES], inputs)
        check_folder(args.out, args.resume, args.overwrite)
    backend = get_backend(args.backend)

    data = load_data(args.data, train=args.train, dev=args.dev, test=args.test)
    out = args.out or numbered_folder(Path("runs"))
    how = {"resume": args.resume, "overwrite": args.overwrite}
    earlier_model = _time_of_model(out)
    try:
        fit(data, backend=backend, out=out, verbose=True, **how, **changes)
    except KeyboardInterrupt:
        if not args.resume and _time_of_model(out) == earlier_model:
            raise KeyboardInterrupt("interrupted before anything was saved") from None
        raise KeyboardInterrupt(
            f"interrupted; to continue, repeat the command with --resume --out {out}"
        ) from None
    finally:
        for new in [] if args.out else [out, out.parent]:
            with suppress(OSError):
                new.rmdir()  # only if nothing was saved in it
    print(f"saved in {out}")
    return 0


def _time_of_model(folder: Path) -> int | None:
    """Return when the folder's model was saved, or None if it has none."""
    return (folder / MODEL).stat().st_mtime_ns if (folder / MODEL).exists() else None


if __name__ == "__main__":
    sys.exit(run_command(main))
