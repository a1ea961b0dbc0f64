"""Compare every hand-derived gradient with finite differences. Exits 1 on a mismatch.

With no --model it checks every operation and model. Here --dim is 3 unless it is given.
"""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from minimemnet.backend import Backend, get_backend
from minimemnet.nn.cases import operation_cases
from minimemnet.nn.checker import TOLERANCE, Comparison, check_gradients
from minimemnet.rivals.operations.cases import rival_cases
from minimemnet.settings import Settings, flag
from minimemnet.support.console import Parser, given_settings, run_command
from minimemnet.support.seeding import rng_for
from minimemnet.training.gradient_check import check_model
from minimemnet.training.registry import MODELS, configure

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
    ("anonymized", {"attention": "scaled", "hops": 2}),
    ("attention-sum", {"attention": "scaled"}),
    ("attention-feat", {"feature": "soft"}),
    ("sharp-pointer", {"attention": "cosine", "without": "centre-removal,gates"}),
    ("attentive", {"without": "output-layer,all-labels"}),
]


def checks(given: dict[str, Any], backend: Backend) -> Iterator[tuple[str, list[Comparison]]]:
    """Check everything, or one model with its variants, or one model with the given settings."""
    only, dim = given.pop("model", None), given.pop("dim", 3)
    rng = rng_for("gradcheck", given.pop("seed", 0))
    cases = [
        case for case in [*((name, {}) for name in MODELS), *VARIANTS] if only in (None, case[0])
    ]
    if given or not cases:
        cases = [(only or Settings.model, given)]
    elif only is None:
        operations = operation_cases(backend, rng) | rival_cases(backend, rng)
        for name, (operation, inputs) in operations.items():
            yield f"operation {name}", check_gradients(operation, inputs, rng, backend)
    for name, changes in cases:
        model, settings = configure(name, changes)
        title = " ".join([settings.model, *(f"{flag(k)} {value}" for k, value in changes.items())])
        settings = replace(settings, dim=dim)  # which checks the number
        yield (
            f"model {title}",
            check_model(model, settings, backend, rng, dim) if model.has_gradient else [],
        )


def main(argv: Sequence[str]) -> int:
    parser = Parser("minimemnet gradcheck", __doc__, "minimemnet gradcheck --model pointer")
    parser.add_settings()
    parser.add_backend()
    args = parser.parse_args(argv)
    backend = get_backend(args.backend)
    if backend.is_on_gpu:
        print(f"checking the CUDA kernels of {backend.description}, compiled for float64")

    checked = failed = 0
    for title, comparisons in checks(given_settings(args), backend):
        wrong = [comparison for comparison in comparisons if not comparison.ok]
        if comparisons:
            error = max(comparison.error for comparison in comparisons)
            print(f"{'WRONG' if wrong else 'ok':<6}{title:<52} worst relative error {error:.0e}")
        else:
            print(f"{'-':<6}{title:<52} has no backward pass")
        for comparison in wrong:
            print(f"      {comparison}")
        checked, failed = checked + len(comparisons), failed + len(wrong)
    print(f"{checked - failed} of {checked} gradients agree to a relative error of {TOLERANCE:.0e}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(run_command(main))
