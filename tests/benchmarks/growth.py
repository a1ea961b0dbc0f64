"""Does a step get slower as the vocabulary and the labels grow tenfold, to the paper's size?"""

from functools import partial

from minimemnet.backend import get_backend
from minimemnet.support.console import Parser
from tests.benchmarks.timing import machine, race, report
from tests.benchmarks.workload import OurReader, Workload

STEPS = 10


def contestant(scale, rounds):
    workload, backend = Workload("vanilla", scale), get_backend("numpy")
    reader = OurReader(workload, workload.weights(), backend)
    inputs = list(workload.batches((rounds + 1) * STEPS, backend))
    title = f"{workload.n_words:,} words, {workload.n_labels:,} labels"
    return title, lambda number: [partial(reader.step, x) for x in inputs[number * STEPS :][:STEPS]]


def main(argv=None):
    parser = Parser("python -m tests.benchmarks.growth", __doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="of the larger size")
    parser.add_argument("--rounds", type=int, default=15)
    args = parser.parse_args(argv)
    print(f"generated batches; {machine()}")
    contestants = dict(contestant(scale, args.rounds) for scale in (args.scale / 10, args.scale))
    report("vanilla, training step", race(contestants, args.rounds))


if __name__ == "__main__":
    main()
