"""Training steps and inference at the paper's scale, against PyTorch. Needs about 21 GB."""

from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import torch

from minimemnet.backend import get_backend
from minimemnet.console import Parser
from tests.benchmarks.timing import machine, race, report, same_losses
from tests.benchmarks.torch_reader import TorchReader, tensors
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


def contest(name, backends, device, scale, rounds, steps):
    workload = Workload(name, scale)
    weights, lr = workload.weights(), workload.settings.lr
    batches = list(workload.batches((rounds + 1) * steps, None))
    for_torch = [tensors(batch, answers, device) for batch, answers in batches]
    sides = {}
    for backend in backends:
        own = [(replace(batch, backend=backend), backend.to_device(a)) for batch, a in batches]
        copies = {name: weight.copy() for name, weight in weights.items()}
        sides[f"minimemnet, {backend.name}"] = OurReader(workload, copies, backend), own
    sides["PyTorch, tuned"] = TorchReader(weights, lr, True, device), for_torch
    sides[DENSE] = TorchReader(weights, lr, False, device), for_torch
    del weights

    # The second loss, on the same batch, shows that the gradients and the update agree too.
    same_losses({side: [float(r.step(x[0])) for _ in range(2)] for side, (r, x) in sides.items()})
    if device != "cpu":
        for reader, inputs in sides.values():
            for x in inputs:
                reader.step(x)  # which leaves all that the batch needs on the device

    def calls(side, method, number):
        reader, inputs = sides[side]
        chosen = inputs[number * steps :][: 1 if side == DENSE else steps]
        return [partial(getattr(reader, method), x) for x in chosen]

    wait = torch.cuda.synchronize if device != "cpu" else lambda: None  # for the whole device
    for title, method in (("training step", "step"), ("inference", "infer")):
        contestants = {side: partial(calls, side, method) for side in sides}
        report(f"{name}, {title}", race(contestants, rounds, wait))


def main(argv=None):
    parser = Parser("python -m tests.benchmarks.step", __doc__)
    parser.add_argument("--model", choices=MODELS, action="append", help="default: all three")
    parser.add_argument(
        "--gpu", action="store_true", help="both CuPy backends, and PyTorch on CUDA"
    )
    parser.add_argument("--scale", type=float, default=1.0, help="of the vocabulary and labels")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--steps", type=int, default=10, help="in a round (dense PyTorch takes 1)")
    args = parser.parse_args(argv)
    backends = [get_backend("cupy"), get_backend("cupy-fused")] if args.gpu else cpu_backends()
    if args.gpu and not torch.cuda.is_available():
        raise SystemExit("this PyTorch cannot use the GPU; install a CUDA build")
    gpu = f", {torch.cuda.get_device_name()}" if args.gpu else ""
    print(f"generated batches; {machine()}, PyTorch {torch.__version__}{gpu}")
    for name in args.model or MODELS:
        device = "cuda" if args.gpu else "cpu"
        contest(name, backends, device, args.scale, args.rounds, args.steps)


if __name__ == "__main__":
    main()
