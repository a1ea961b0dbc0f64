"""Time lessons/gpt2.py on some questions, against one pass of `transformers` for each candidate."""

from functools import partial
from time import process_time

import numpy as np
import torch
import transformers

from lessons import gpt2
from minimemnet.corpus.loading import read_questions
from minimemnet.support.console import Parser, run_command, table
from tests.benchmarks.timing import machine


@torch.inference_mode()
def separate_passes(reference, prompt):
    """Return each candidate's score from a pass of its own over the context and its ending."""
    scores = []
    for ending in prompt.endings:
        ids = torch.tensor([prompt.context + ending])
        logits = reference(ids, use_cache=False).logits[0, len(prompt.context) - 1 : -1]
        scores.append(logits.log_softmax(dim=1)[range(len(ending)), ending].sum().item())
    return np.array(scores)


def main(argv):
    parser = Parser("python -m tests.benchmarks.gpt2", __doc__)
    parser.add_argument("file", metavar="FILE", help="questions, such as CBT-NE's validation file")
    parser.add_argument("--questions", metavar="N", type=int, default=5, help="default: 5")
    parser.add_argument("--weights", metavar="DIR", help="GPT-2's folder (default: download)")
    args = parser.parse_args(argv)
    questions = gpt2.sample(read_questions(args.file).questions, args.questions)
    model = gpt2.load(args.weights)
    reference = transformers.GPT2LMHeadModel.from_pretrained(args.weights or gpt2.download())
    print(
        f"{machine()}, PyTorch {torch.__version__} (threads: {torch.get_num_threads()}), "
        f"transformers {transformers.__version__}"
    )

    # The sides take turns. CPU time is compared, so run this with OMP_NUM_THREADS=1.
    sides = [lambda prompt: gpt2.read(model, prompt)[0], partial(separate_passes, reference)]
    rows = [["tokens of context", "of endings", "our CPU s", "transformers'", "ratio"]]
    seconds = np.zeros((len(questions), 2))
    for times, question in zip(seconds, questions, strict=True):
        prompt, scores = gpt2.prompt_of(model, question), []
        for place, side in enumerate(sides):
            started = process_time()
            scores.append(side(prompt))
            times[place] = process_time() - started
        if not np.allclose(*scores, atol=0.01):
            raise SystemExit(f"the scores differ: {scores}")
        rows.append([str(len(prompt.context)), str(sum(map(len, prompt.endings))), *cells(times)])
    print(table([*rows, ["all", "", *cells(seconds.sum(axis=0))]]))
    return 0


def cells(times):
    ours, theirs = times
    return f"{ours:.1f}", f"{theirs:.1f}", f"{theirs / max(ours, 1e-9):.1f}"


if __name__ == "__main__":
    raise SystemExit(run_command(main))
