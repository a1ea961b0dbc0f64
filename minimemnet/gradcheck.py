"""Compare every hand-derived gradient with finite differences. Exits 1 on a mismatch."""

import sys
from collections.abc import Iterator, Sequence
from typing import Any

from minimemnet.backend import get_backend
from minimemnet.console import Parser, run_command
from minimemnet.nn.cases import operation_cases
from minimemnet.nn.checker import TOLERANCE, Comparison, check_gradients
from minimemnet.seeding import rng_for
from minimemnet.settings import flag
from minimemnet.training.gradient_check import check_model
from minimemnet.training.registry import MODELS, build_model, make_settings

# Each variant, on a model that has the part.
VARIANTS: list[tuple[str, dict[str, Any]]] = [
    ("vanilla", {"hops": 2}),
    ("vanilla", {"hops": 3, "attention": "bilinear"}),
    ("vanilla", {"memories": "key-value"}),
    ("vanilla", {"memories": "sentence"}),
    ("vanilla", {"attention": "bilinear"}),
    ("vanilla", {"encoding": "position"}),
    ("vanilla", {"output": "sum"}),
    ("pointer", {"hops": 2}),
    ("attention-feat", {"feature": "soft"}),
]


def checks(only: str | None, seed: int) -> Iterator[tuple[str, list[Comparison]]]:
    backend, rng = get_backend("numpy"), rng_for("gradcheck", seed)
    if only is None:
        for name, (operation, inputs) in operation_cases(backend, rng).items():
            yield f"operation {name}", check_gradients(operation, inputs, rng)
    for name, changes in [*((name, {}) for name in MODELS), *VARIANTS]:
        if only in (None, name):
            settings = make_settings(name, **changes)
            model = build_model(settings)
            title = " ".join([name, *(f"{flag(key)} {value}" for key, value in changes.items())])
            comparisons = check_model(model, settings, backend, rng) if model.learns else []
            yield f"model {title}", comparisons


def main(argv: Sequence[str]) -> int:
    parser = Parser("minimemnet gradcheck", __doc__, "minimemnet gradcheck --model pointer")
    parser.add_argument("--model", metavar="NAME", choices=MODELS, help="default: everything")
    parser.add_argument("--seed", type=int, default=0, help="for the random inputs (default: 0)")
    args = parser.parse_args(argv)

    checked = failed = 0
    for title, comparisons in checks(args.model, args.seed):
        wrong = [comparison for comparison in comparisons if not comparison.ok]
        if comparisons:
            error = max(comparison.error for comparison in comparisons)
            print(f"{'WRONG' if wrong else 'ok':<6}{title:<52} worst relative error {error:.0e}")
        else:
            print(f"{'-':<6}{title:<52} learns nothing, so it has no gradient")
        for comparison in wrong:
            print(f"      {comparison}")
        checked, failed = checked + len(comparisons), failed + len(wrong)
    print(f"{checked - failed} of {checked} gradients agree to a relative error of {TOLERANCE:.0e}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(run_command(main))
