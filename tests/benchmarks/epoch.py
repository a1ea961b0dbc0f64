"""Whole epochs on a data set, batching included, against tuned PyTorch."""

import copy
from functools import partial

import torch

from minimemnet import load_data
from minimemnet.backend import get_backend
from minimemnet.support.console import Parser
from minimemnet.training.registry import build_model, make_settings
from minimemnet.training.start import start_training
from tests.benchmarks.step import MODELS, cpu_backends
from tests.benchmarks.timing import machine, race, report, same_losses
from tests.benchmarks.torch_reader import TorchReader


def contest(name, data, rounds):
    settings, backend = make_settings(name), get_backend("numpy")
    trainers = [start_training(data, build_model(settings), settings, b) for b in cpu_backends()]
    trainer = trainers[0]
    examples, size = trainer.examples, settings.batch_size
    theirs = TorchReader(trainer.run.weights, settings.lr, sparse=True)
    rng = copy.deepcopy(trainer.rng)  # the same batches in the same order

    def torch_epoch():
        order, total = rng.permutation(trainer.usable), 0.0
        for start in range(0, len(order), size):
            indices = order[start : start + size]
            x = theirs.tensors(examples.batch(indices, backend), examples.text.answers[indices])
            total += theirs.step(x) * len(indices)
        return float(total) / len(order)

    epochs = {f"minimemnet, {ours.run.backend.name}": ours.epoch for ours in trainers}
    epochs["PyTorch, tuned"] = torch_epoch
    # SparseAdam places ε differently, so over an epoch the two drift a little.
    # This epoch is also the round that warms up.
    same_losses({side: epoch() for side, epoch in epochs.items()}, tolerance=0.01)
    contestants = {side: partial(lambda f, number: [f], epoch) for side, epoch in epochs.items()}
    report(f"{name}, one epoch", race(contestants, rounds, first_round=1), unit="s")


def main(argv=None):
    parser = Parser("python -m tests.benchmarks.epoch", __doc__)
    parser.add_argument("--data", metavar="SOURCE", default="toy-clinic")
    parser.add_argument("--model", choices=MODELS, action="append", help="default: all three")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args(argv)
    data = load_data(args.data)
    print(f"{data.name}; {machine()}, PyTorch {torch.__version__}")
    for name in args.model or MODELS:
        contest(name, data, args.rounds)


if __name__ == "__main__":
    main()
