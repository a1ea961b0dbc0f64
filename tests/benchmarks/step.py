"""Training steps and inference at the paper's scale, against PyTorch. Needs about 21 GB."""

from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import torch

from minimemnet.backend import get_backend
from minimemnet.support.console import Parser
from tests.benchmarks.timing import machine, race, report, same_losses
from tests.benchmarks.torch_reader import TorchReader
from tests.benchmarks.workload import OurReader, Workload

MODELS = ("vanilla", "pointer", "attention-feat")
DENSE = "PyTorch, dense"
LOOPS = f"{Path(__file__).parents[2] / 'lessons' / 'loops.py'}:BACKEND"


def cpu_backends():
    """Return the compiled loops, if Numba is installed, and NumPy."""
    if not find_spec("numba"):
        print("Numba is not installed, so the compiled loops are left out")
        return [get_backend("numpy")]
    return [get_backend(LOOPS), get_backend("numpy")]


def contest(name, backends, scale, rounds, steps):
    workload = Workload(name, scale)
    weights, lr = workload.weights(), workload.settings.lr
    batches = list(workload.batches((rounds + 1) * steps, None))
    sides = {}
    for backend in backends:
        own = [(replace(batch, backend=backend), backend.to_device(a)) for batch, a in batches]
        copies = {name: weight.copy() for name, weight in weights.items()}
        sides[f"minimemnet, {backend.name}"] = OurReader(workload, copies, backend), own
    tuned = TorchReader(weights, lr, sparse=True)
    for_torch = [tuned.tensors(batch, answers) for batch, answers in batches]
    sides["PyTorch, tuned"] = tuned, for_torch
    sides[DENSE] = TorchReader(weights, lr, sparse=False), for_torch
    del weights

    # The second loss, on the same batch, shows that the gradients and the update agree too.
    same_losses({side: [float(r.step(x[0])) for _ in range(2)] for side, (r, x) in sides.items()})

    def calls(side, method, number):
        reader, inputs = sides[side]
        chosen = inputs[number * steps :][: 1 if side == DENSE else steps]
        return [partial(getattr(reader, method), x) for x in chosen]

    for title, method in (("training step", "step"), ("inference", "infer")):
        contestants = {side: partial(calls, side, method) for side in sides}
        report(f"{name}, {title}", race(contestants, rounds))


def main(argv=None):
    parser = Parser("python -m tests.benchmarks.step", __doc__)
    parser.add_argument("--model", choices=MODELS, action="append", help="default: all three")
    parser.add_argument("--scale", type=float, default=1.0, help="of the vocabulary and labels")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--steps", type=int, default=10, help="in a round (dense PyTorch takes 1)")
    args = parser.parse_args(argv)
    backends = cpu_backends()
    print(f"generated batches; {machine()}, PyTorch {torch.__version__}")
    for name in args.model or MODELS:
        contest(name, backends, args.scale, args.rounds, args.steps)


if __name__ == "__main__":
    main()
