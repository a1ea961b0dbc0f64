"""How long does an epoch take on this GPU? It is timed beside NumPy, and PyTorch on CUDA.

Each side takes whole steps on the same batches, and cuts and sends those batches itself. A second
table has the paper's models as the two kernels of lessons/memnet_gpu.py.
"""

import sys
import time
import timeit
from functools import partial
from itertools import cycle, islice

import numpy as np
import torch

from lessons import memnet, memnet_gpu
from lessons.kit.library import copy_of
from lessons.kit.plain import records
from minimemnet import __version__, load_data
from minimemnet.backend import Backend, get_backend
from minimemnet.support.console import Parser, run_command, table, warn
from minimemnet.support.errors import UserError
from minimemnet.training.batching import UNUSUAL, cut_into_batches, long_questions
from minimemnet.training.registry import configure
from minimemnet.training.start import start_training
from tests.benchmarks import torch_reader
from tests.benchmarks.timing import machine, same_losses
from tests.rivals import torch_deep_pointer, torch_readers

PAPERS_MODELS = ("vanilla", "pointer", "anonymized", "attention-feat")
MODELS = (*PAPERS_MODELS, "deep-pointer", "stanford", "gated-attention", "qanet")
ROUNDS = 3
SECONDS = 1.0  # for one side in one round, which bounds the time of the whole command
LOSS_TOLERANCE = 0.005  # relative; cuDNN may multiply in the 10 bits of TensorFloat-32


def our_step(trainer, indices, training):
    backend, examples = trainer.run.backend, trainer.examples
    batch = examples.batch(indices, backend, trainer.rng if training else None)
    return trainer.step(batch, backend.to_device(examples.text.answers[indices]))


def torch_steps(trainer, device):
    """Return a step for each way to write the model in PyTorch. The fastest of them counts."""
    weights, settings, examples = trainer.run.weights, trainer.run.settings, trainer.examples

    def cut(indices, rng=None):
        return examples.batch(indices, Backend(), rng), examples.text.answers[indices]

    def of_windows(reader, indices, training):
        return reader.step(reader.tensors(*cut(indices)))

    def of_deep_windows(reader, indices, training):
        return reader.step(*cut(indices, trainer.rng if training else None))

    def of_passages(reader, indices, training):
        return reader.step(*cut(indices), settings.dropout * training)

    if settings.model in PAPERS_MODELS:
        build = partial(torch_reader.TorchReader, weights, settings.lr, device=device)
        step, ways = of_windows, {"sparse": True, "dense": False}
    elif settings.model == "deep-pointer":
        build = partial(torch_deep_pointer.DeepPointer, weights, settings.lr, device=device)
        step, ways = of_deep_windows, {"sparse": True, "dense": False}
    else:
        build = partial(torch_readers.TorchReader, weights, settings, device=device)
        step, ways = of_passages, {"padded": torch_readers.PaddedGRU}
        if settings.model != "qanet":  # It has no GRU.
            ways["packed"] = torch_readers.PackedGRU
    return {f"PyTorch, {name}": partial(step, build(way)) for name, way in ways.items()}


def seconds_per_step(step, batches):
    """Take steps for about SECONDS, and stop the clock when the device has finished them."""
    started = time.perf_counter()
    for steps, indices in enumerate(batches, 1):
        step(indices, training=True)
        if time.perf_counter() - started > SECONDS:
            float(step(next(batches), training=True))  # This waits for the update before it.
            return (time.perf_counter() - started) / (steps + 1)


def epoch_seconds(data, name, gpu, device):
    """Return the seconds of an epoch for each side, from the median of its rounds."""
    on_host = start_training(data, *configure(name, {}), get_backend("numpy"))
    on_gpu = start_training(data, *configure(name, {}), gpu)
    sides = {"NumPy": partial(our_step, on_host), "cupy": partial(our_step, on_gpu)}
    sides |= torch_steps(on_host, device)
    outliers = long_questions(on_host.examples.text, times_the_median=UNUSUAL)
    epoch = cut_into_batches(on_host.new_order(), on_host.run.settings.batch_size, outliers)

    # These steps also warm up. The second loss shows that the gradients and the update agree too.
    losses = {
        side: [float(step(epoch[0], training=False)) for _ in range(2)]
        for side, step in sides.items()
    }
    same_losses(losses, LOSS_TOLERANCE)

    times = {side: [] for side in sides}
    for number in range(ROUNDS):
        for side, step in sides.items():
            batches = islice(cycle(epoch), number * len(epoch) // ROUNDS, None)
            times[side].append(seconds_per_step(step, batches))
    return {side: np.median(rounds) * len(epoch) for side, rounds in times.items()}


def report(data, models, gpu, device):
    rows = [["seconds for an epoch", "NumPy", "cupy", "PyTorch", "NumPy / cupy", "PyTorch / cupy"]]
    for name in models:
        warn(f"timing {name}")
        seconds = epoch_seconds(data, name, gpu, device)
        on_host, ours = seconds.pop("NumPy"), seconds.pop("cupy")
        theirs = min(seconds.values())
        figures = on_host, ours, theirs, on_host / ours, theirs / ours
        rows.append([name, *(f"{figure:.2f}" for figure in figures)])
    return table(rows)


def kernel_training(trainer, questions, kernels):
    """Return memnet_gpu.py's training on these questions, from the weights that `trainer` has."""
    settings = trainer.run.settings
    w, words, labels = copy_of(trainer)
    parsed = [memnet.parse(record) for record in records(questions)]
    if memnet.MODELS[settings.model].anonymized:
        parsed = [memnet.anonymize(question) for question in parsed]
    examples = [memnet.encode(question, words, labels) for question in parsed]
    answers = np.array([question["target"] for question in parsed])
    return memnet_gpu.Training(kernels, w, examples, answers, batch_size=settings.batch_size)


def kernel_seconds(data, name, kernels, device, **changes):
    """Return the seconds of an epoch for memnet_gpu.py, and for the faster way in PyTorch."""
    changes["memory"] = 10**6  # The kernels keep every window, so PyTorch must too.
    trainer = start_training(data, *configure(name, changes), get_backend("numpy"))
    size, lr = trainer.run.settings.batch_size, trainer.run.settings.lr
    order = trainer.new_order()
    epoch = [order[start : start + size] for start in range(0, len(order), size)]
    ours = kernel_training(trainer, [data.train.questions[i] for i in order], kernels)
    theirs = torch_steps(trainer, device)

    losses = {"memnet_gpu.py": [ours.epoch(np.arange(len(epoch[0])), lr) for _ in range(2)]}
    for side, step in theirs.items():
        losses[side] = [float(step(epoch[0], training=False)) for _ in range(2)]
    same_losses(losses, LOSS_TOLERANCE)

    our_times, their_times = [], {side: [] for side in theirs}
    for _ in range(ROUNDS):
        our_times.append(timeit.timeit(lambda: ours.epoch(np.arange(len(order)), lr), number=1))
        for side, step in theirs.items():
            their_times[side].append(seconds_per_step(step, cycle(epoch)) * len(epoch))
    return np.median(our_times), min(map(np.median, their_times.values()))


def kernel_report(data, models, kernels, device, **changes):
    rows = [["seconds for an epoch", "memnet_gpu.py", "PyTorch", "PyTorch / memnet_gpu.py"]]
    for name in models:
        warn(f"timing {name} as two kernels")
        ours, theirs = kernel_seconds(data, name, kernels, device, **changes)
        rows.append([name, f"{ours:.3f}", f"{theirs:.3f}", f"{theirs / ours:.1f}"])
    return table(rows)


def main(argv):
    parser = Parser("python -m tests.benchmarks.gpu", __doc__)
    parser.add_argument(
        "--data", metavar="SOURCE", default="medmentions-cloze", help="as for train"
    )
    parser.add_argument("--model", choices=MODELS, action="append", help="default: all")
    args = parser.parse_args(argv)
    gpu = get_backend("cupy")
    if not torch.cuda.is_available():
        raise UserError("this PyTorch cannot use the GPU; install a CUDA build of it")
    data = load_data(args.data)
    results = report(data, args.model or MODELS, gpu, "cuda")
    print(f"minimemnet {__version__}, {gpu.description}; {machine()}")
    print(f"CuPy {gpu.xp.__version__}, PyTorch {torch.__version__}")
    print(f"{data.name}, {len(data.train.questions):,} training questions\n{results}")
    if models := [name for name in args.model or MODELS if name in PAPERS_MODELS]:
        print(f"\n{kernel_report(data, models, memnet_gpu.gpu(), 'cuda')}")
    return 0


if __name__ == "__main__":
    sys.exit(run_command(main))
