"""An epoch of a recurrent reader, against the same reader in PyTorch on the same batches."""

from functools import partial

import numpy as np
import torch

from minimemnet import load_data
from minimemnet.backend import get_backend
from minimemnet.support.console import Parser, run_command
from minimemnet.training.registry import build_model, make_settings
from minimemnet.training.start import start_training
from tests.benchmarks.timing import machine, race, report, same_losses
from tests.rivals import PASSAGE_READERS
from tests.rivals.torch_readers import PackedGRU, PaddedGRU, TorchReader


def contest(data, name, steps):
    settings, backend = make_settings(name), get_backend("numpy")
    trainer = start_training(data, build_model(settings), settings, backend)
    examples, answers = trainer.examples, trainer.examples.text.answers
    order, size = trainer.rng.permutation(trainer.usable), settings.batch_size
    epoch = [order[start : start + size] for start in range(0, len(order), size)]

    def ours(indices, training=True):
        batch = examples.batch(indices, backend, trainer.rng if training else None)
        return float(trainer.step(batch, answers[indices]))

    def theirs(reader, indices, training=True):
        batch = examples.batch(indices, backend)
        return float(reader.step(batch, answers[indices], settings.dropout * training))

    sides = {"minimemnet": ours}
    for way, bi_gru in (("padded", PaddedGRU), ("packed", PackedGRU)):
        reader = TorchReader(trainer.run.weights, settings, bi_gru)
        sides[f"PyTorch, {way}"] = partial(theirs, reader)
    # Without dropout. The second loss shows that the gradients and the update agree too.
    same_losses({side: [step(epoch[0], False) for _ in range(2)] for side, step in sides.items()})

    def calls(step, number):
        return [partial(step, epoch[number % len(epoch)])]

    steps = min(steps or len(epoch), len(epoch))
    seconds = race({side: partial(calls, step) for side, step in sides.items()}, steps)
    report(f"{name}, training step", seconds)
    our_epoch, *torch_epochs = (np.mean(times) * len(epoch) for times in seconds.values())
    print(
        f"an epoch, from {steps} of its {len(epoch)} steps: {our_epoch:.1f} s, which is "
        f"{our_epoch / min(torch_epochs):.2f} times the faster PyTorch's {min(torch_epochs):.1f} s"
    )


def main(argv):
    parser = Parser("python -m tests.benchmarks.recurrent", __doc__)
    parser.add_argument("--data", metavar="SOURCE", help="as for train")
    parser.add_argument(
        "--model", choices=PASSAGE_READERS, action="append", help="default: stanford"
    )
    parser.add_argument("--steps", type=int, help="time only this many (default: a whole epoch)")
    args = parser.parse_args(argv)
    data = load_data(args.data)
    threads = torch.get_num_threads()
    print(f"{data.name}; {machine()}, PyTorch {torch.__version__} (threads: {threads})")
    for name in args.model or ["stanford"]:
        contest(data, name, args.steps)
    return 0


if __name__ == "__main__":
    raise SystemExit(run_command(main))
