# %% [markdown]
# # Lesson 5: The attention feature, and the real cause
#
# **The classifier and the pointer attend in the same way. Why should one do worse?**
#
# The pointer asks only which window has most attention. The classifier gets
# $o = \sum_j α_j \, p'_j$, a blend of them all, and for a blend it matters by how much the best
# window wins. The paper measured that: on average, the largest attention weight was 0.016. We will
# find out why it is so small, write the paper's remedy, and then remove the cause.

# %%
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lessons.kit import begin, plots, say, show_arrays, show_errors, show_network, show_reading
from lessons.l00_task import (
    GAP,
    NO_TARGET,
    Array,
    Batch,
    Example,
    Question,
    Vocabulary,
    encode_all,
    make_batch,
    parse,
    read_questions,
    score,
    windows,
)
from lessons.l01_gradients import (
    cosine,
    cosine_backward,
    mean_of_bags,
    mean_of_bags_backward,
    softmax,
)
from lessons.l02_vanilla import (
    DIM,
    Backward,
    Head,
    HeadBackward,
    Model,
    Weights,
    check_gradients,
    classifier,
    fit,
    initial_weights,
    label_scores,
    label_scores_backward,
    predict,
    softmax_backward,
    tiny_problem,
    train,
    train_keeping_best,
    vanilla_model,
)
from lessons.l03_pointer import pointer
from lessons.l04_anonymization import anonymize
from minimemnet.models import stages

# %% tags=["show"]
if __name__ == "__main__":
    lesson = begin(5, epochs=4)
    lesson.introduce()

# %% [markdown]
# ## The failure
#
# We train lesson 4's classifier, and look for a question on which it finds the right window and
# gives the wrong answer. Look at the size of the weights.

# %% tags=["show"]
if __name__ == "__main__":
    data = {split: [parse(r) for r in records] for split, records in lesson.records.items()}
    renamed_data = {split: [anonymize(q) for q in data[split]] for split in data}
    examples, words, labels = encode_all(renamed_data)
    rng = np.random.default_rng(lesson.seed)
    w = initial_weights(len(words), len(labels), DIM, rng)
    fitted = fit(vanilla_model, w, data, examples, lesson.epochs, lesson.seed)
    anonymized = lesson.result("anonymized", fitted)

# %%
if __name__ == "__main__":
    wasted = anonymized.looked_right & ~anonymized.right
    say(f"There are {wasted.sum():,} such questions among the {len(wasted):,}.")
    example = lesson.example(wasted)
    show_reading(anonymized.readings[example])

# %% [markdown]
# ## Attention is flat
#
# Would longer training make the attention sharper?
#
# **Try it.** Find the largest weight that Eq. 2 can give to one of $n$ windows.
#
# **Hint.** A cosine lies between -1 and 1.

# %% [markdown] tags=["answer"]
# The best case for a window is to score 1 while all the others score -1. Then its weight is
#
# $$
# α_{\max} = \frac{e}{e + (n - 1) / e} = \frac{e^2}{e^2 + n - 1}
# $$
#
# This is a **ceiling**: no window can have more, whatever the embeddings are. With the paper's 300
# windows it is 0.024, so at least 97.6% of the blend comes from other windows. The paper reports
# flat attention as an observation, but it is built into Eq. 2.
#
# In practice attention stays well below the ceiling. Unrelated windows have a cosine near 0, not
# -1, and then even a perfect match gets only $e / (e + n - 1)$.


# %% tags=["answer"]
def ceiling(n: Array) -> Array:
    """Return the most attention that one of n windows can have."""
    return np.asarray(np.e**2 / (np.e**2 + n - 1))


# %% tags=["answer"]
if __name__ == "__main__":
    sizes = np.array([2, 5, 10, 30, 100, 300])
    limits = {"ceiling": ceiling(sizes), "if the others score 0": np.e / (np.e + sizes - 1)}
    show_arrays(limits, ["windows", *map(str, sizes)])
    n = np.array([len(reading.attention) for reading in anonymized.readings])
    peaks = np.array([reading.attention.max() for reading in anonymized.readings])
    say(
        f"> Our questions have {n.mean():.0f} windows on average, and the largest weight averages "
        f"{peaks.mean():.3f}. Uniform attention would give {(1 / n).mean():.3f}, a perfect match "
        f"among unrelated windows {(np.e / (np.e + n - 1)).mean():.3f}, and the ceiling is "
        f"{ceiling(n).mean():.3f}."
    )

# %% [markdown]
# So in a long passage $o$ is close to the plain average of the windows, whatever the query asks.
# The pointer is not affected, because a window that wins by a tiny margin still wins.
#
# ## The paper's remedy
#
# Then let us tell the classifier which window won. The paper's Eq. 5 turns lesson 3's rule into a
# **feature**, an extra input. It is a one-hot vector $φ$ with a place for each of the C labels, and
# a 1 at the label that owns the best window. It gets a block of weights of its own, of shape (C,
# C), which starts at zero:
#
# $$
# z_k = W[c_k]·h + b[c_k] + W_φ[c_k]·φ
# $$
#
# This needs lesson 4's numbering. With the paper's 567,000 names, $W_φ$ would fill 1.3 terabytes.

# %%
if __name__ == "__main__":
    show_network("attention-feat", highlight="φ z")

# %% [markdown]
# **Try it.** What are the gradients of $W_φ$ and of $α$ through the new term?
#
# **Hint.** You wrote the first one in lesson 2. For the second, ask what happens to $φ$ when $α$
# changes a little.

# %% [markdown] tags=["answer"]
# The new term is one more output layer, with $φ$ in the place of $h$, so `label_scores_backward`
# gives its gradient. $φ$ has a single 1, so a question changes only one column of $W_φ$. The entry
# in row $c$ learns how much to believe in $c$ when the pointer chooses that column's label. If the
# pointer is often right, the diagonal will grow.
#
# If the attention changes a little, the same window still wins, and $φ$ stays as it is. **The
# gradient of an argmax is zero**, except at a tie, where it has none. So the feature cannot teach
# the attention anything. $E$ still learns, through $o$ and $q$.

# %% [markdown]
# The new head calls lesson 2's head, and adds its own term.


# %%
def attention_feature(alpha: Array, window_labels: Array, n_labels: int) -> Array:
    """Put a 1 at the label of the window with most attention. (B, M), (B, M) → φ (B, C)"""
    rows = np.arange(len(alpha))
    best_labels = window_labels[rows, alpha.argmax(axis=1)]  # (B,)
    phi = np.zeros_like(alpha, shape=(len(alpha), n_labels))
    phi[rows, best_labels] = 1  # Eq. 5
    return phi


def feature_classifier(
    w: Weights, batch: Batch, q: Array, alpha: Array
) -> tuple[Array, HeadBackward]:
    """Classify, knowing whose window had most attention. q (B, d), α (B, M) → z (B, K), backward"""
    label_ids = batch["labels"]
    z, classifier_backward = classifier(w, batch, q, alpha)
    window_labels = np.take_along_axis(label_ids, batch["owners"], axis=1)  # (B, M)
    phi = attention_feature(alpha, window_labels, len(w["W_phi"]))  # (B, C)
    z = z + label_scores(w["W_phi"], phi, label_ids)  # z = W h + b + W_φ φ

    def backward(d_z: Array) -> tuple[Array, Array, Weights]:
        """Add W_φ's gradient to the classifier's. No gradient passes through the argmax."""
        d_W_phi, _ = label_scores_backward(d_z, w["W_phi"], phi, label_ids)
        d_q, d_alpha, gradients = classifier_backward(d_z)
        return d_q, d_alpha, {"W_phi": d_W_phi, **gradients}

    return z, backward


STAGE = stages.ATTENTION_FEAT  # the library's version

# %% tags=["show"]
if __name__ == "__main__":
    feature_model = partial(vanilla_model, head=feature_classifier)  # only the head changes
    tiny, batch, answer = tiny_problem(rng)
    W_phi = rng.normal(size=(len(tiny["b"]), len(tiny["b"])))
    show_errors(check_gradients(feature_model, tiny | {"W_phi": W_phi}, batch, answer))

    W_phi = np.zeros((len(labels), len(labels)), np.float32)
    fitted = fit(feature_model, w | {"W_phi": W_phi}, data, examples, lesson.epochs, lesson.seed)
    feature = lesson.result("attention-feat", fitted)

# %%
if __name__ == "__main__":
    W_phi, names = fitted["w"]["W_phi"][1:21, 1:21], [x.strip("[]") for x in labels][1:21]
    say(f"In a corner of the trained W_φ, the diagonal averages {np.diag(W_phi).mean():.2f}.")
    axes = {"xlabel": "owner of the best window", "ylabel": "candidate"}
    lesson.plot("W_phi", plots.heat_map(W_phi, names, "W_φ", abs(W_phi).max() or 1, **axes))
    lesson.table(anonymized, feature)
    lesson.compare(
        feature,
        anonymized,
        ahead="The attention knew something that the blend did not pass on.",
        behind="On this data the feature does harm.",
        level="On this data we cannot see that the feature helps.",
    )
    say(
        f"Of the {wasted.sum():,} questions whose best window went to waste, this model answers "
        f"{feature.right[wasted].sum():,}. Here is the one that we looked at."
    )
    lesson.revisit(feature, example, anonymized)

# %% [markdown]
# ## Two controls
#
# **Is the blend still of any use?** `attention-feat-only` drops $o$ and $q$, and keeps the feature
# and the bias. The only path from $E$ to the loss then runs through the argmax, so $E$ gets no
# gradient at all. This model is an untrained pointer with a small classifier on top.
#
# **Is it the feature that matters, or only the choice of one window?** `best-window`, the paper's
# Eq. 6, adds no feature. It replaces the blend with the best window: $o = p'_i$, where $i$ has the
# largest $α_i$. That is lesson 2's weighted sum with weights of 0 and 1. Window $i$ gets the whole
# gradient of $o$, the other windows get none, and nor does $α$.
#
# The library trains both, and also the pointer on the same numbered text.

# %%
if __name__ == "__main__":
    alone = lesson.train("attention-feat-only", "attention-feat-only")
    best = lesson.train("best-window", "best-window")
    pointing = lesson.train("pointer, numbered", "pointer", names="numbered")
    lesson.table(anonymized, feature, alone, best, pointing)
    lesson.compare(
        feature,
        alone,
        ahead="So o and q are useful, as inputs or as the only way to train E.",
        behind="As in the paper, the classifier is better off without o and q.",
        level="We cannot see that o and q add anything to the feature.",
    )
    lesson.compare(best, anonymized, ahead="One window tells the classifier more than all of them.")

# %% [markdown]
# ## Testing the diagnosis
#
# The paper's remedies end here. They avoid the flat attention, and do not cure it. So we have
# blamed flat attention without testing it.
#
# Here is the test. If flatness is the cause, then lesson 4's classifier, with no feature and no new
# weight, should start to read as soon as its attention can peak. So multiply the cosine by a
# constant, the **scale**. In this lesson $g$ stands for that, and not for a gradient:
#
# $$
# α = \operatorname{softmax}(g \cos(q, p)) \qquad α_{\max} = \frac{e^{2g}}{e^{2g} + n - 1}
# $$
#
# With $g = 10$ the ceiling is almost 1. The scale changes no ranking of the windows, so it tells
# the classifier nothing new. In the backward pass, the cosine's gradient is multiplied by $g$ too.
# This is lesson 2's `network`, with `scale` added in two lines.

# %%
if __name__ == "__main__":
    show_network("scaled", highlight="s")


# %%
def network(
    w: Weights, batch: Batch, head: Head, scale: float = 1.0
) -> tuple[Array, Array, Backward]:
    """Attend to the windows, and let `head` score the candidates. → z (B, K), α (B, M), backward"""
    q = mean_of_bags(w["E"], batch["query"])[:, 0]  # Eq. 1, (B, d)
    p = mean_of_bags(w["E"], batch["windows"])  # Eq. 1, (B, M, d)
    s = scale * cosine(q, p)  # (B, M); in the paper the scale is 1
    alpha = softmax(s, batch["window_mask"])  # Eq. 2, (B, M)
    z, head_backward = head(w, batch, q, alpha)

    def backward(d_z: Array) -> Weights:
        """Take the same steps in reverse, and return the gradient of every weight."""
        d_q_from_head, d_alpha, gradients = head_backward(d_z)
        d_s = softmax_backward(d_alpha, alpha)
        d_q_from_cosine, d_p = cosine_backward(scale * d_s, q, p)
        d_q = d_q_from_head + d_q_from_cosine  # q was used twice
        d_E_from_windows = mean_of_bags_backward(d_p, batch["windows"], len(w["E"]))
        d_E_from_query = mean_of_bags_backward(d_q[:, None], batch["query"], len(w["E"]))
        return {"E": d_E_from_windows + d_E_from_query, **gradients}  # and so was E

    return z, alpha, backward


scaled_model = partial(network, head=classifier, scale=10)

# %% [markdown]
# **Try it.** The starting weights, the order of the questions and the number of epochs are those of
# the first model in this lesson. Write down the score that you expect.

# %% tags=["show", "answer"]
if __name__ == "__main__":
    show_errors(check_gradients(scaled_model, tiny, batch, answer))
    fitted = fit(scaled_model, w, data, examples, lesson.epochs, lesson.seed)
    scaled = lesson.result("anonymized, scaled", fitted)

# %% tags=["answer"]
if __name__ == "__main__":
    lesson.table(anonymized, feature, pointing, scaled)
    sharp = np.mean([reading.attention.max() for reading in scaled.readings])
    say(f"> The largest attention weight averaged {peaks.mean():.3f}. It now averages {sharp:.3f}.")
    lesson.compare(
        scaled,
        anonymized,
        ahead="One constant did that. The diagnosis has passed its test.",
        behind="Sharper attention does harm, so flatness is not what holds it back on this data.",
        level="The test does not show that flatness holds the classifier back on this data.",
    )
    lesson.compare(scaled, feature, ahead="Removing the cause does more than the paper's remedy.")
    lesson.compare(
        scaled,
        pointing,
        ahead="The classifier has now passed the pointer.",
        level="We can no longer tell the classifier from the pointer.",
    )
    lesson.revisit(scaled, example, anonymized)
    curves = {r.name: dict(enumerate(r.readings[example].attention)) for r in (anonymized, scaled)}
    curves["ceiling without a scale"] = dict.fromkeys(range(n[example]), ceiling(n[example]))
    lesson.plot("attention", plots.lines(curves, "windows of that question, in order", "attention"))
    lesson.plot_scores(anonymized, feature, alone, best, pointing, scaled)
    lesson.attention_page(anonymized, scaled)

# %% [markdown]
# ## Do the rows line up?
#
# Lesson 4 said that the classifier becomes a pointer if $W[c]$ lines up with $E'[c]$. Two parts of
# $W[c]$ read $o$ directly: those for $o$ and for $o + q$. We add them, and take the dot product
# with each label's row of $E'$. That says how much reading one label raises the score of another.
# A pointer needs a strong diagonal.


# %%
def alignment(w: Weights, word_ids: list[int], label_ids: list[int]) -> Array:
    """Say how much reading each word (a column) adds to the score of each label (a row)."""
    for_o, _, for_sum, _ = np.split(w["W"][label_ids], 4, axis=1)
    return (for_o + for_sum) @ w["E_prime"][word_ids].T


# %%
if __name__ == "__main__":
    eight = list(labels)[1:9]
    ids = [words[name] for name in eight], [labels[name] for name in eight]
    maps = {"scale 1": alignment(anonymized.run.weights, *ids)}
    maps["scale 10"] = alignment(scaled.run.weights, *ids)
    means = {title: [np.diag(x).mean(), x.mean()] for title, x in maps.items()}
    show_arrays(means, ["mean of", "the diagonal", "all entries"], digits=2)
    limit = max(abs(x).max() for x in maps.values())
    axes = {"xlabel": "label that is read, in E'", "ylabel": "candidate, in W"}
    lesson.plot("rows", *(plots.heat_map(x, names[:8], t, limit, **axes) for t, x in maps.items()))

# %% [markdown]
# ## Where we have come to
#
# You can now say why the memory network failed. **Its output layer ties what it learns to single
# names, and its attention is too flat to carry the choice of a window to that layer.** Numbering
# removes the first cause, and a scale removes the second. Generated text shows this more strongly
# than real text does, so try `--data medmentions-cloze` too.
#
# ## The whole program
#
# We have every part. A program that runs by itself puts them in the order that nearly every
# training program has: read, encode, initialise, check, train and keep the best epoch, and score.
#
# **Read.** The folder has a file for each split. A question without a target cannot be trained on.
# In dev and test it stays, so that a model gets no credit for the questions that it cannot answer.


# %%
def read_data(folder: Path) -> dict[str, list[Question]]:
    """Read the three splits. Training keeps only the questions that have a target.

    A question with no entity or no gap cannot be encoded. It is replaced by one that has no right
    answer, so that it still counts in the score.
    """
    always_wrong = parse({"passage": "[[nothing]]", "query": GAP, "answer": []})
    split_of: dict[str, str] = {}  # the first split that has each question
    data = {}
    for split in ("train", "dev", "test"):
        questions = read_questions(folder / f"{split}.jsonl")
        for i, question in enumerate(questions):
            if not question["candidates"] or not windows(question["query"], GAP):
                print(f"{split} question {i + 1} has no [[entity]] or no {GAP}", file=sys.stderr)
                questions[i] = always_wrong
            elif split_of.setdefault(str([question["passage"], question["query"]]), split) != split:
                raise ValueError(f"{split} question {i + 1} is in an earlier split too")
        if split == "train":
            questions = [question for question in questions if question["target"] != NO_TARGET]
        if not questions:
            raise ValueError(f"{split}.jsonl has no question with a {GAP} and an [[answer]]")
        data[split] = questions
    return data


# %% [markdown]
# **Encode and initialise.** One table holds all that differs between the four models.
# `encode_for` makes new questions and leaves `data` as it is. That matters, because a prediction
# must be scored under its real name, and not as `@entity3`.


# %%
class Design(NamedTuple):
    """A design holds all that sets one of the paper's four models apart from the others."""

    head: Head
    weights: list[str]
    anonymized: bool = False  # true if the model sees numbers in place of names
    point: bool = False  # true if it answers with the owner of the best window


MODELS = {
    "vanilla": Design(classifier, ["E", "E_prime", "W", "b"]),
    "pointer": Design(pointer, ["E"], point=True),
    "anonymized": Design(classifier, ["E", "E_prime", "W", "b"], anonymized=True),
    "attention-feat": Design(
        feature_classifier, ["E", "E_prime", "W", "b", "W_phi"], anonymized=True
    ),
}


def encode_for(
    name: str, data: dict[str, list[Question]]
) -> tuple[dict[str, list[Example]], Vocabulary, Vocabulary]:
    """Encode the data as the model called `name` sees it. Return the examples, words and labels."""
    if MODELS[name].anonymized:
        data = {split: list(map(anonymize, questions)) for split, questions in data.items()}
    return encode_all(data)


def weights_for(name: str, V: int, C: int, d: int, rng: np.random.Generator) -> Weights:
    """Return the initial weights of the model called `name`."""
    w = initial_weights(V, C, d, rng)
    if "W_phi" in MODELS[name].weights:
        w["W_phi"] = np.zeros((C, C), np.float32)
    return {key: w[key] for key in MODELS[name].weights}


# %% [markdown]
# **Check.** A gradient check on one question takes a moment, so the program makes one before every
# run. If you change the network and forget its backward pass, you will know at once.


# %%
def check_model(name: str, model: Model, question: Question) -> float:
    """Return the largest error of any gradient, on one question and with vectors of 3 numbers."""
    examples, words, labels = encode_for(name, {"train": [question]})
    w = weights_for(name, len(words), len(labels), 3, np.random.default_rng(0))
    batch = make_batch(examples["train"])
    errors = check_gradients(model, w, batch, np.array([question["target"]]))
    return max(errors.values())


# %% [markdown]
# **Train, keep the best epoch, and score.** `run` calls the steps in order. It touches the test
# questions only in its last two lines. `move_to_gpu` is all that it takes to train on a GPU, for a
# reason that lesson 7 explains.


# %%
def move_to_gpu(arrays: Any) -> None:
    """Replace each array of a dictionary with CuPy's. NumPy's functions hand those on to CuPy."""
    import cupy

    for key in arrays:
        arrays[key] = cupy.asarray(arrays[key])


def print_epoch(epoch: int, loss: float, dev_score: float) -> None:
    """Print one line of progress."""
    print(f"epoch {epoch}  loss {loss:.3f}  dev EM {dev_score:.1f}", flush=True)


def run(
    data: dict[str, list[Question]],
    name: str,
    scale: float,
    epochs: int,
    seed: int,
    gpu: bool,
    train: Callable[..., Iterator[float]] = train,
) -> None:
    """Check, train and score the model called `name`. `train` is the training loop to use."""
    model = partial(network, head=MODELS[name].head, scale=scale)
    point = MODELS[name].point
    print(f"gradient error {check_model(name, model, data['train'][0]):.0e}")

    examples, words, labels = encode_for(name, data)
    w = weights_for(name, len(words), len(labels), DIM, np.random.default_rng(seed))
    if gpu:
        for arrays in [w, *examples["train"], *examples["dev"], *examples["test"]]:
            move_to_gpu(arrays)

    best_w = train_keeping_best(model, w, data, examples, epochs, seed, point, print_epoch, train)
    picks = list(predict(model, best_w, examples["test"], point))
    print(f"test EM {score(data['test'], picks):.1f}")


# %% [markdown]
# Here it runs on a folder with a part of this lesson's data.

# %% tags=["show"]
if __name__ == "__main__":
    if lesson.data.test:
        with tempfile.TemporaryDirectory() as folder:
            lesson.export(Path(folder), most=500)
            from_files = read_data(Path(folder))
        run(from_files, "pointer", scale=1, epochs=2, seed=lesson.seed, gpu=False)
    else:
        say("The program needs a test split, which this data lacks.")

# %% [markdown]
# [`lessons/memnet.py`](memnet.py) is the code of lessons 0 to 5 in one file. It adds only `main`,
# which reads the command line and calls `read_data` and `run`.
#
# ## Exercises
#
# **Code.** Without looking back, fill in `lessons/exercises/e05_attention_feature.py`. Your answers
# then make a whole network. The second command tests whether it can learn fresh questions, and the
# third trains it on any data.
#
#     python -m lessons.check 5
#     python -m lessons.check own_network
#     python -m lessons.train own_network --data toy-stories:questions=1000 --model pointer
#
# **On paper.** Derive the ceiling with a scale $g > 0$. How large must $g$ be for one of 300
# windows to be able to reach 0.9? How large must it be if the other windows have the cosine 0, and
# not -1?
#
# **Hint.** A weight of 0.9 is nine times the weight of all the other windows together.
#
# **Check.** For 30 windows, your two formulas should give 2.78 and 5.56.
#
# **Experiment.** The ceiling says that a blend suffers more as passages grow. Test that with
# `--data toy-clinic:questions=3000,candidates=4`, then with 12 and 60, and follow the difference
# that the scale makes. Then try the scales 3, 30 and 100. Look at `softmax_backward`, and explain
# why a very large scale stops $E$ from learning.
#
# ## From an empty file
#
# The exercises gave you every function's name, arguments and shapes. The assignment that follows
# gives you only what the program must compute. You write all of it, in any way that you like.

# %%
if __name__ == "__main__":
    lesson.end()
