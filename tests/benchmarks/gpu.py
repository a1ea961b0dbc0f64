"""Everything that needs a GPU: its tests, the same training on every backend, and the benchmark."""

import subprocess
import sys
import time

from minimemnet import fit, load_data
from minimemnet.backend import BACKENDS, get_backend
from minimemnet.console import Parser, run_command, table
from tests.benchmarks.step import MODELS

LOSS_TOLERANCE, EM_TOLERANCE = 0.01, 2.0  # relative, and in points; atomic sums vary in their order


def backends_agree(data, epochs):
    rows, agree = [["", "loss", "dev EM", "seconds", ""]], True
    for name in MODELS:
        reference = None
        for backend in BACKENDS:
            started = time.perf_counter()
            last = fit(data, name, backend=backend, epochs=epochs).metrics["history"][-1]
            reference = reference or last
            same = abs(last["loss"] / reference["loss"] - 1) <= LOSS_TOLERANCE
            same &= abs(last["dev_em"] - reference["dev_em"]) <= EM_TOLERANCE
            figures = f"{last['loss']:.4f}", f"{last['dev_em']:.1f}"
            seconds = f"{time.perf_counter() - started:.1f}"
            rows.append([f"{name}, {backend}", *figures, seconds, "" if same else "DIFFERS"])
            agree &= same
    print(f"{data.name}, epoch {epochs}\n{table(rows)}", flush=True)
    return agree


def main(argv):
    parser = Parser("python -m tests.benchmarks.gpu", __doc__)
    parser.add_argument("--data", metavar="SOURCE", default="toy-clinic")
    args = parser.parse_args(argv)
    get_backend("cupy")  # without a GPU the tests would all be skipped, and seem to pass
    data = load_data(args.data)

    def succeeds(*module):
        return subprocess.run([sys.executable, "-m", *module]).returncode == 0

    passed = {
        "GPU tests": succeeds("pytest", "-q", "-m", "gpu"),
        "same loss and accuracy": backends_agree(data, epochs=2),
        "benchmark": succeeds("tests.benchmarks.step", "--gpu"),
    }
    print("\n".join(f"{part}: {'passed' if ok else 'FAILED'}" for part, ok in passed.items()))
    return int(not all(passed.values()))


if __name__ == "__main__":
    sys.exit(run_command(main))
