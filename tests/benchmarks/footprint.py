"""Peak memory, and the time to load data. Each measure has a process of its own (Unix only)."""

import json
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from minimemnet import Dataset, Split, fit, load_data, read_questions
from minimemnet.backend import get_backend
from minimemnet.corpus.question import GAP, Question, Text
from minimemnet.support.console import Parser
from minimemnet.training.inference import prepare
from minimemnet.training.registry import build_model, make_settings
from minimemnet.training.start import start_training
from tests.benchmarks.timing import machine
from tests.benchmarks.workload import DIM, ENTITIES, WORDS, K, M, T, Zipf

CBT_QUESTIONS = 108_719


def peak_gb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e9 if sys.platform == "darwin" else 1e9 / 1024
    )


def alone(function, *args):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def paper_sized_data(scale):
    """Generated questions in which every word and every entity occurs, so every row is trained."""
    rng = np.random.default_rng(0)
    words = np.array([f"w{i}" for i in range(int(WORDS * scale))], object)
    entities = np.array([f"e{i}" for i in range(int(ENTITIES * scale))], object)
    mentions, ends = tuple(range(T // 2, M * T, T)), tuple(range(T, M * T + 1, T))

    def question(number, candidates):
        tokens = rng.choice(words, (M, T))
        tokens[:, T // 2] = np.resize(candidates, M)
        query = Text((*tokens[0, :2], GAP, *tokens[0, 3:]), (T,), ())
        answer = candidates[0]
        return Question(
            str(number), Text(tuple(tokens.flat), ends, mentions), query, (answer,), answer
        )

    train = [question(i, entities[i : i + K]) for i in range(0, len(entities), K)]
    dev = [question(i, rng.choice(entities, K)) for i in range(1 + len(train) // 15)]
    return Dataset("generated", Split("train", tuple(train)), Split("dev", tuple(dev)))


def whole_run(scale, folder):
    run = fit(paper_sized_data(scale), "vanilla", dim=DIM, epochs=2, out=Path(folder, "run"))
    return peak_gb(), 3 * 4 * run.parameters / 1e9


def read_and_encode(path):
    settings, before, started = make_settings("vanilla"), peak_gb(), time.perf_counter()
    examples = prepare(build_model(settings), read_questions(path).questions, settings)
    return len(examples.text.questions), time.perf_counter() - started, peak_gb() - before


def write_copies(clicr_file, copies, path):
    """No copy shares an id or a passage with another, so none is stored for free."""
    documents = json.loads(Path(clicr_file).read_text(encoding="utf-8"))["data"]
    data = []
    for copy in range(copies):
        for entry in documents:
            qas = [qa | {"id": f"{copy}.{qa['id']}"} for qa in entry["document"]["qas"]]
            document = entry["document"] | {"title": f"Copy {copy}", "qas": qas}
            data.append({"source": f"{copy}.{entry['source']}", "document": document})
    path.write_text(json.dumps({"version": "1.0", "data": data}), encoding="utf-8")


def write_cbt(n_questions, path):
    """A generated file in CBT's format. No two questions share a sentence: the hard case."""
    rng = np.random.default_rng(0)
    zipf, words = Zipf(50_000, rng), np.array([f"w{i}" for i in range(50_001)], object)
    with path.open("w", encoding="utf-8") as file:
        for _ in range(n_questions):
            lines = words[zipf.draw(21, 22)]
            names = [f"Name{i}" for i in rng.choice(5000, 10, replace=False)]
            lines[:20, 7], lines[20, 7] = names * 2, "XXXXX"
            file.write("\n".join(f"{n} {' '.join(line)} ." for n, line in enumerate(lines, 1)))
            file.write(f"\t{names[0]}\t\t{'|'.join(sorted(names))}\n\n")


def write_cbt_copies(cbt_file, n_questions, path):
    """A CBT file over and over. Each line starts with its copy's number, so copies share none."""
    questions = Path(cbt_file).read_text(encoding="utf-8").strip().split("\n\n")
    with path.open("w", encoding="utf-8") as file:
        for number in range(n_questions):
            copy, place = divmod(number, len(questions))
            for line in questions[place].split("\n"):
                file.write(line.replace(" ", f" {copy} ", 1) + "\n")
            file.write("\n")


def first_step(path):
    """All that `train --train FILE` does before its first step, and that step."""
    started, settings, backend = time.perf_counter(), make_settings(), get_backend("numpy")
    data = load_data(train=path)
    trainer = start_training(data, build_model(settings), settings, backend)
    dev = trainer.run.predictor(data.dev.questions)
    indices, examples = trainer.usable[: settings.batch_size], trainer.examples
    trainer.step(examples.batch(indices, backend), examples.text.answers[indices])
    return len(dev.examples.text.questions), time.perf_counter() - started, peak_gb()


def main(argv=None):
    parser = Parser("python -m tests.benchmarks.footprint", __doc__)
    parser.add_argument("measure", choices=("training", "tenfold", "cbt"))
    parser.add_argument("--file", help="to copy: in CliCR's format for tenfold, or CBT's for cbt")
    parser.add_argument("--scale", type=float, default=1.0, help="for training and cbt")
    args = parser.parse_args(argv)
    if args.measure == "tenfold" and not args.file:
        raise SystemExit("tenfold needs --file")
    print(machine())
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "questions")
        if args.measure == "training":
            peak, state = alone(whole_run, args.scale, folder)
            print(f"peak {peak:.2f} GB; weights and Adam {state:.2f} GB; ratio {peak / state:.2f}")
        elif args.measure == "tenfold":
            results = []
            for copies in (1, 10):
                alone(write_copies, args.file, copies, path)
                results.append(np.median([alone(read_and_encode, path) for _ in range(3)], axis=0))
                print("{:,.0f} questions: {:.2f} s, {:.3f} GB".format(*results[-1]))
            print(
                "ratios: questions {:.1f}, time {:.1f}, memory {:.1f}".format(
                    *results[1] / results[0]
                )
            )
        else:
            size = int(CBT_QUESTIONS * args.scale)
            if args.file:
                write_cbt_copies(args.file, size, path)
            else:
                write_cbt(size, path)
            kind = "copied" if args.file else "generated"
            print(f"{size:,} {kind} questions, {path.stat().st_size / 1e6:.0f} MB")
            print(
                "{:,} for dev; first step after {:.1f} s; peak {:.2f} GB".format(
                    *alone(first_step, path)
                )
            )


if __name__ == "__main__":
    main()
