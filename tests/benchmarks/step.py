"""Training steps and inference at the paper's scale, against PyTorch. Needs about 17 GB."""

from dataclasses import replace
from functools import partial

import torch

from minimemnet.backend import get_backend
from minimemnet.console import Parser
from tests.benchmarks.timing import machine, race, report, same_losses
from tests.benchmarks.torch_reader import TorchReader, tensors
from tests.benchmarks.workload import OurReader, Workload

MODELS = ("vanilla", "pointer", "attention-feat")
DENSE = "PyTorch, dense"


def contest(name, backends, device, scale, rounds, steps):
    workload = Workload(name, scale)
    weights, lr = workload.weights(), workload.settings.lr
    batches = list(workload.batches((rounds + 1) * steps, None))
    for_torch = [tensors(batch, answers, device) for batch, answers in batches]
    tuned, dense = (TorchReader(weights, lr, sparse, device) for sparse in (True, False))
    sides = {}
    for backend in backends:  # only NumPy trains `weights` itself; the others work on a copy
        own = [(replace(batch, backend=backend), backend.to_device(a)) for batch, a in batches]
        sides[f"minimemnet, {backend.name}"] = OurReader(workload, weights, backend), own
    sides |= {"PyTorch, tuned": (tuned, for_torch), DENSE: (dense, for_torch)}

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
    backends = [get_backend(name) for name in (("cupy", "cupy-fused") if args.gpu else ("numpy",))]
    if args.gpu and not torch.cuda.is_available():
        raise SystemExit("this PyTorch cannot use the GPU; install a CUDA build")
    gpu = f", {torch.cuda.get_device_name()}" if args.gpu else ""
    print(f"generated batches; {machine()}, PyTorch {torch.__version__}{gpu}")
    for name in args.model or MODELS:
        contest(name, backends, "cuda" if args.gpu else "cpu", args.scale, args.rounds, args.steps)


if __name__ == "__main__":
    main()
