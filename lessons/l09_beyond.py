# %% [markdown]
# # Lesson 9: Beyond the paper
#
# **How well can a memory of windows read, if we use all that we have learned?**
#
# We know what to keep: one slot for each mention, and a pointer in place of a classifier. We know
# what to drop: weights that belong to names, the ceiling on attention, and bags that forget their
# order. First we make four small changes to our pointer, which give `sharp-pointer`. Then we score
# the windows by features of our own making, which is the idea of `memnet-plus`.
#
# On real text many clues overlap, and the gain of one step can be lost in the noise. To watch each
# step work we use generated puzzles of random words. There are eleven kinds, called tasks, and each
# is built around one kind of clue. `docs/results.md` has both models on real text.

# %%
from functools import partial

import numpy as np

from lessons.kit import begin, plots, say, show_errors, show_question, show_table
from lessons.kit.lesson import Lesson
from lessons.kit.results import Result
from lessons.l00_task import Array, Batch, Question, Vocabulary, encode_all, parse
from lessons.l01_gradients import cosine, cosine_backward, softmax
from lessons.l02_vanilla import (
    Backward,
    Weights,
    check_gradients,
    fit,
    initial_weights,
    softmax_backward,
    tiny_problem,
)
from lessons.l03_pointer import pointer_backward, pointer_scores
from lessons.l04_anonymization import rename
from lessons.l05_attention_feature import ceiling
from lessons.l08_rivals import matmul_backward

# %% tags=["show"]
if __name__ == "__main__":
    lesson = begin(9, data="toy-puzzles", epochs=4)
    lesson.introduce()


# %% tags=["hide"]
def show_tasks(lesson: Lesson, *tasks: str) -> None:
    """Show one question of each of these tasks that the data has."""
    for task in tasks:
        for question in [q for q in lesson.questions if q.task == task][:1]:
            say(f"Task {task}:")
            show_question(question, whole=True)


def by_task(results: list[Result], *tasks: str) -> None:
    """Show exact match on all questions, and on each of these tasks that the data has."""
    present = [task for task in tasks if task in results[0].scores.get("tasks", {})]
    rows = [["% right", "all", *present]]
    for result in results:
        scores = [result.scores["all"], *(result.scores["tasks"][task] for task in present)]
        rows.append([result.name, *(f"{score['em']:.0f}" for score in scores)])
    show_table(rows)


# %% [markdown]
# ## Four puzzles for the pointer
#
# Here are four of the tasks, with one question of each.

# %%
if __name__ == "__main__":
    show_tasks(lesson, "centre", "order", "votes", "crowd")

# %% [markdown]
# **Try it.** For each question, say which words tell you the answer. Then work out what lesson 3's
# pointer does: it compares two bags of words, and answers with its single best window.

# %% [markdown] tags=["answer"]
# In centre and order, the answer's window has the query's words in the query's places. But a wrong
# window is the better bag, because the query names its entity, or as good a bag, because it has the
# same words in another order. In votes, several entities have a window that matches equally well,
# and the answer has the most such windows. In crowd, one window matches and the pointer finds it,
# although another entity has many more windows.

# %% [markdown]
# ## Four changes
#
# Each puzzle asks for one change.
#
# 1. **Leave out the centre.** The gap has no word, so a window's centre has nothing to be compared
#    with. It matches only when the query names that entity elsewhere, which is no reason to pick
#    it.
# 2. **Give each place a gate.** A bag cannot tell left from right. So we multiply the word vector
#    at place $t$ by a learned vector $g_t$. The gates start random, so a word matches itself well
#    only at the same place.
# 3. **Answer with the sum.** The pointer trains on each candidate's total attention $π_k$, and then
#    answers with the best single window. If we answer with the total, several windows can vote.
# 4. **Learn a scale.** Under lesson 5's ceiling, attention is nearly even, so the total mostly
#    counts mentions. A learned number $β$ lets one good match outweigh a crowd of poor ones.
#
# With $x_{jt}$ for the word vector at place $t$ of window $j$, and the query encoded in the same
# way:
#
# $$
# p_j = \sum_t g_t ⊙ x_{jt} \qquad α = \operatorname{softmax}(β \cos(q, p_j))
# $$
#
# **Try it.** You are given $∂L/∂p_j$. Find the gradients of $x_{jt}$ and $g_t$.
#
# **Hint.** In a product, each factor gets the gradient times the other factor. All windows share
# one gate for each place.

# %% [markdown] tags=["answer"]
# $$
# \frac{∂L}{∂x_{jt}} = g_t ⊙ \frac{∂L}{∂p_j} \qquad
# \frac{∂L}{∂g_t} = \sum_j x_{jt} ⊙ \frac{∂L}{∂p_j}
# $$
#
# The query passes through the same gates, so it counts as one more $j$ in that sum. The scale is a
# product too: its gradient is $\sum_j \cos(q, p_j) \, ∂L/∂s_j$.


# %% [markdown]
# We write the pointer again, so that each change can be made by itself. `places` lists the places
# of a window that are read. The gates and the scale are weights. If `w` lacks them they are 1, and
# are not learned. The third change is `predict`'s option `point`.

# %%
ALL_PLACES = (0, 1, 2, 3, 4)
BESIDE_CENTRE = (0, 1, 3, 4)


def gated_sum(x: Array, g: Array) -> Array:
    """Multiply each word by its place's gate, and add. x (B, M, T, d), g (T, d) → (B, M, d)"""
    return np.einsum("bmtd,td->bmd", x, g)  # p_j = Σ_t g_t ⊙ x_jt


def gated_sum_backward(d_p: Array, x: Array, g: Array) -> tuple[Array, Array]:
    """Return the gradients of the words and the gates. d_p (B, M, d) → (B, M, T, d), (T, d)"""
    d_x = np.einsum("bmd,td->bmtd", d_p, g)
    d_g = np.einsum("bmd,bmtd->td", d_p, x)  # all the windows share the gates
    return d_x, d_g


def sharp_pointer(
    w: Weights, batch: Batch, places: tuple[int, ...] = BESIDE_CENTRE
) -> tuple[Array, Array, Backward]:
    """Run the pointer with gates and a learned scale. → z (B, K), α (B, M), backward"""
    ids = np.concatenate([batch["query"], batch["windows"]], axis=1)  # (B, 1 + M, 5)
    ids = ids[:, :, places]  # (B, 1 + M, T)
    x = w["E"][ids] * (ids != 0)[:, :, :, None]  # (B, 1 + M, T, d), and 0 for padding
    gates = w.get("gates", np.ones_like(x[0, 0]))  # (T, d)
    scale = w.get("scale", 1.0)

    vectors = gated_sum(x, gates)
    q = vectors[:, 0]  # (B, d)
    p = vectors[:, 1:]  # (B, M, d)
    cosines = cosine(q, p)
    alpha = softmax(scale * cosines, batch["window_mask"])
    z = pointer_scores(alpha, batch["owners"], batch["labels"].shape[1])

    def backward(d_z: Array) -> Weights:
        """Return the gradient of each weight that w has."""
        d_alpha = pointer_backward(d_z, alpha, batch["owners"])
        d_s = softmax_backward(d_alpha, alpha)
        d_scale = (d_s * cosines).sum().reshape(1)
        d_q, d_p = cosine_backward(scale * d_s, q, p)
        d_vectors = np.concatenate([d_q[:, None], d_p], axis=1)
        d_x, d_gates = gated_sum_backward(d_vectors, x, gates)
        d_E = np.zeros_like(w["E"])
        np.add.at(d_E, ids, d_x)
        d_E[0] = 0
        gradients = {"E": d_E, "gates": d_gates, "scale": d_scale}
        return {name: gradients[name] for name in w}

    return z, alpha, backward


def sharp_weights(V: int, d: int, rng: np.random.Generator) -> Weights:
    """Draw the initial E (V, d), gates (4, d) and scale (1,)."""
    return {
        "E": initial_weights(V, 1, d, rng)["E"],
        "gates": rng.normal(0, 1, (len(BESIDE_CENTRE), d)).astype(np.float32),
        "scale": np.array([10], np.float32),  # lesson 5's value
    }


# %% [markdown]
# The puzzles do not mark the entities in a query, so `mark_query` does. And since most of their
# words are random, we use a large d, at which chance likenesses are small. We check the
# gradient, and then add the changes one at a time.

# %%
PUZZLE_WIDTH = 200


def mark_query(question: Question) -> Question:
    """Return the question with brackets around each word of the query that names a candidate."""
    marked = {name.strip("[]"): name for name in question["candidates"]}
    copy = question.copy()
    copy["query"] = rename(question, marked)["query"]
    return copy


# %% tags=["show"]
if __name__ == "__main__":
    rng = np.random.default_rng(lesson.seed)
    tiny, batch, answer = tiny_problem(rng)
    tiny_w = {"E": tiny["E"], "gates": rng.normal(size=(4, 3)), "scale": np.array([2.0])}
    show_errors(check_gradients(sharp_pointer, tiny_w, batch, answer))

    data = {}
    for split, records in lesson.records.items():
        data[split] = [mark_query(parse(record)) for record in records]
    examples, words, _ = encode_all(data)
    start = sharp_weights(len(words), PUZZLE_WIDTH, rng)
    changes = [  # a name, the places that are read, the weights, and whether one window answers
        ("pointer", ALL_PLACES, ["E"], True),
        ("+ no centre", BESIDE_CENTRE, ["E"], True),
        ("+ gates", BESIDE_CENTRE, ["E", "gates"], True),
        ("+ the sum", BESIDE_CENTRE, ["E", "gates"], False),
        ("+ a scale", BESIDE_CENTRE, ["E", "gates", "scale"], False),
    ]
    steps = []
    for name, places, weights, point in changes:
        model = partial(sharp_pointer, places=places)
        w = {weight: start[weight] for weight in weights}
        fitted = fit(model, w, data, examples, lesson.epochs, lesson.seed, point)
        steps.append(lesson.result(name, fitted))
    sharp = lesson.result("sharp-pointer", fitted)

# %%
if __name__ == "__main__":
    by_task(steps, "centre", "order", "votes", "crowd")
    lesson.compare(sharp, steps[0], ahead="None of the four changes is a hand-made feature.")
    n_windows = np.array([len(reading.attention) for reading in sharp.readings])
    peaks = np.array([reading.attention.max() for reading in sharp.readings])
    above = (peaks > ceiling(n_windows) + 1e-6).mean()
    say(f"> Its largest weight is above lesson 5's ceiling in {above:.0%} of the questions.")

# %% [markdown]
# Read down each column. A task's score should jump at the change that it asks for. The crowd is
# different: the first pointer can solve it, the sum breaks it, and the scale mends it again. A
# change can be harmful alone and useful with another, so try promising changes together. The scale
# has a price too: it magnifies chance likenesses between random words, so a weak vote is sometimes
# lost.
#
# ## What a window cannot see
#
# In the other seven tasks, the words beside the gap do not match the right window any better than
# a wrong one. In latest the answer is the last entity named, and in capital it is the only one with
# a capital. In plural the query has the right words, but with an s added. We will come to small
# later. Here are the other three.

# %%
if __name__ == "__main__":
    show_tasks(lesson, "far", "repeat", "agree")
    example = lesson.example(
        ~sharp.right & np.array([q.task in ("far", "") for q in lesson.questions])
    )

# %% [markdown]
# ## A new start: learn the score
#
# With enough text, a larger network could learn such clues. With little, we can supply them. In
# place of the cosine we describe window $j$ by a vector $x_j$ of F **features**, and learn what
# each is worth. We make these nine:
#
# | Features | Say |
# |---|---|
# | 4 matches | for each place beside the centre, whether the window has the query's word there |
# | frequency | what share of all the windows belong to this entity, as in max-freq |
# | position | how far into the passage the window is, as in lesson 4's leak |
# | last | whether it is the last window |
# | 2 plurals | whether the entity ends in s, and whether the word after the gap does |
#
# They depend on no weight, so they need no backward pass. None of them knows a name, so there is
# nothing to memorise.

# %%
MATCHES = ("match -2", "match -1", "match +1", "match +2")
FEATURES = (*MATCHES, "frequency", "position", "last", "plural entity", "plural after gap")


def plurals(words: Vocabulary) -> Array:
    """Say for each word whether it ends in s. → (V,)"""
    return np.array([word.strip("[]").endswith("s") for word in words])


def window_features(batch: Batch, is_plural: Array) -> Array:
    """Describe each window by the F numbers that FEATURES names. is_plural (V,) → x (B, M, F)"""
    query = batch["query"]  # (B, 1, T)
    windows = batch["windows"]  # (B, M, T)
    is_real = batch["window_mask"]  # (B, M)
    count = is_real.sum(axis=1, keepdims=True)  # (B, 1)

    matches = ((windows == query) & (windows != 0))[:, :, BESIDE_CENTRE]  # (B, M, 4)
    same_owner = batch["owners"][:, :, None] == batch["owners"][:, None, :]  # (B, M, M)
    frequency = (same_owner & is_real[:, None, :]).sum(axis=2) / count
    number = np.arange(1, is_real.shape[1] + 1)  # (M,), counting from 1
    position = number / count
    last = number == count
    plural_entity = is_plural[windows[:, :, 2]]
    plural_after_gap = is_plural[query[:, :, 3]] & is_real  # the same for every window
    columns = [matches, frequency, position, last, plural_entity, plural_after_gap]
    return np.dstack(columns).astype(np.float32)


# %% [markdown]
# ## A hidden layer
#
# The simplest score is a weighted sum, $s_j = u·x_j$. It keeps all four changes: there is no
# centre, each place has its own weight, $u$ can grow without limit, and we answer with the sum. But
# in the task agree, a plural is right only if the word after the gap is one too. A weighted sum
# cannot say "this feature matters only when that one holds". A **hidden layer** can. The function
# $\operatorname{relu}(z) = \max(z, 0)$ lets each of its H units switch on for some combination of
# features. $W$ has the shape (F, H), and $b$ and $v$ have H numbers:
#
# $$
# z_j = x_j W + b \qquad h_j = \operatorname{relu}(z_j) \qquad s_j = u·x_j + v·h_j
# $$
#
# **Try it.** Given $g_j = ∂L/∂s_j$, find the gradients of $u$, $v$, $W$, $b$ and $x_j$.
#
# **Hint.** The slope of relu is 1 where a unit is on, and 0 where it is off. $x_j$ is used twice.

# %% [markdown] tags=["answer"]
# Write $δ_j$ for the gradient of $z_j$. Every sum runs over all the windows of the batch:
#
# $$
# δ_j = g_j \, v ⊙ [z_j > 0] \qquad \frac{∂L}{∂x_j} = g_j \, u + δ_j W^\top
# $$
#
# $$
# \frac{∂L}{∂u} = \sum g_j \, x_j \qquad \frac{∂L}{∂v} = \sum g_j \, h_j
# $$
#
# $$
# \frac{∂L}{∂W} = \sum x_j^\top δ_j \qquad \frac{∂L}{∂b} = \sum δ_j
# $$

# %% [markdown]
# The product $x_j W$ is lesson 8's, once the windows of all the questions are the rows of one
# matrix. Our features need no gradient, but `window_scores_backward` returns it all the same, so
# that a learned vector could be among them.


# %%
def linear_backward(d_y: Array, x: Array, W: Array) -> tuple[Array, Array]:
    """Return the gradients of y = x W. d_y (B, M, H) → d_x (B, M, F), d_W (F, H)"""
    B, M, F = x.shape
    d_rows, d_W = matmul_backward(d_y.reshape(B * M, -1), x.reshape(B * M, F), W)
    return d_rows.reshape(B, M, F), d_W


def window_scores(x: Array, u: Array, W: Array, b: Array, v: Array) -> Array:
    """Score each window by a weighted sum and a hidden layer. x (B, M, F) → s (B, M)"""
    h = np.maximum(x @ W + b, 0)  # (B, M, H)
    return x @ u + h @ v


def window_scores_backward(
    d_s: Array, x: Array, u: Array, W: Array, b: Array, v: Array
) -> tuple[Array, Array, Array, Array, Array]:
    """Return d_x, d_u, d_W, d_b and d_v, each in the shape of its input. d_s is (B, M)."""
    h = np.maximum(x @ W + b, 0)
    d_u = np.einsum("bm,bmf->f", d_s, x)
    d_v = np.einsum("bm,bmh->h", d_s, h)
    delta = d_s[:, :, None] * v * (h > 0)  # (B, M, H)
    d_b = delta.sum(axis=(0, 1))
    d_x_from_hidden, d_W = linear_backward(delta, x, W)
    d_x = d_x_from_hidden + d_s[:, :, None] * u  # x was used twice
    return d_x, d_u, d_W, d_b, d_v


def feature_pointer(w: Weights, batch: Batch, is_plural: Array) -> tuple[Array, Array, Backward]:
    """Run the pointer with a learned score for each window. → z (B, K), α (B, M), backward"""
    x = window_features(batch, is_plural)
    s = window_scores(x, w["u"], w["W"], w["b"], w["v"])
    alpha = softmax(s, batch["window_mask"])
    z = pointer_scores(alpha, batch["owners"], batch["labels"].shape[1])

    def backward(d_z: Array) -> Weights:
        """Return the gradients of u, W, b and v."""
        d_alpha = pointer_backward(d_z, alpha, batch["owners"])
        d_s = softmax_backward(d_alpha, alpha)
        _, d_u, d_W, d_b, d_v = window_scores_backward(d_s, x, w["u"], w["W"], w["b"], w["v"])
        return {"u": d_u, "W": d_W, "b": d_b, "v": d_v}

    return z, alpha, backward


def feature_weights(H: int, rng: np.random.Generator) -> Weights:
    """Draw the initial weights for H hidden units. Random values make the units differ."""
    F = len(FEATURES)
    return {
        "u": np.zeros(F, np.float32),
        "W": rng.normal(0, F**-0.5, (F, H)).astype(np.float32),
        "b": rng.normal(0, 0.1, H).astype(np.float32),
        "v": rng.normal(0, 0.1, H).astype(np.float32),
    }


# %% [markdown]
# With no hidden units, the model is the weighted sum alone, and we can read its weights.

# %% tags=["show"]
if __name__ == "__main__":
    scorer = partial(feature_pointer, is_plural=plurals(words))
    tiny_scorer = partial(feature_pointer, is_plural=np.arange(len(tiny["E"])) % 2 == 1)
    show_errors(check_gradients(tiny_scorer, feature_weights(4, rng), batch, answer))

    epochs = 3 * lesson.epochs  # so few weights take little time
    summed = fit(scorer, feature_weights(0, rng), data, examples, epochs, lesson.seed)
    hidden = fit(scorer, feature_weights(16, rng), data, examples, epochs, lesson.seed)
    ladder = [lesson.result("9 features", summed), lesson.result("+ hidden layer", hidden)]

# %%
if __name__ == "__main__":
    u = summed["w"]["u"]
    show_table(
        [["feature", "u"], *([name, f"{x:+.2f}"] for name, x in zip(FEATURES, u, strict=True))]
    )
    by_task([sharp, *ladder], "centre", "order", "votes", "crowd", "latest", "agree")
    lesson.compare(ladder[0], sharp, ahead="Nine weights have beaten a table of embeddings.")
    lesson.compare(ladder[1], ladder[0], ahead="The hidden layer can combine features.")

# %% [markdown]
# One weighted sum must serve all the tasks, so a feature that solves one can pull another down. And
# with no embeddings this model cannot learn, as sharp-pointer can, that two different words go
# together.
#
# ## More features
#
# The library's `memnet-plus` is this network, with more features. They need the text itself, and
# not only a batch of ids, but they need no new gradient.
#
# - **whole-query.** Until now we threw away all of the query but a window. Now every word of it may
#   be found near the mention, or in its sentence. Rare words count for more, as do those near the
#   gap.
# - **salience** is a fuller form of our frequency, position and last.
# - **repeats** says whether the query already names the candidate. To a bag, that looked like a
#   match. It is more often a reason to choose someone else.
# - **shapes** are capitals, punctuation and length, for the mention and the words beside it.
# - **subwords.** Two words are alike if they share runs of three letters, as "kidney" and "kidneys"
#   do. This is lesson 3's $n / \sqrt{|Q| \, |P|}$ again, with pieces of words in place of words,
#   and it works on unseen words.
# - **small-words.** We do want some embeddings: "in ___" asks for a place, and "said ___" for a
#   person. But lesson 2 showed what a network does with a vector for every name. So only short
#   words, which are mostly common ones, get a vector, and only beside the mention or the gap. In
#   training, **dropout** sets a random share $p$ of their numbers to 0, and multiplies the rest by
#   $1 / (1 - p)$. The gradient gets the same factors.
# - **extra-questions.** Cloze questions are free. If the training set is small, the model blanks an
#   entity late in a training passage, and asks for it from the sentences before. This needs
#   sentences that have to do with each other, so we leave it out here.
#
# In the task small, "in ___" asks for the entity after "at", and "of ___" for the one after "by".
# Here is the library's model on the tasks that ours has no feature for.

# %%
if __name__ == "__main__":
    plus = lesson.train("memnet-plus", "memnet-plus", without="extra-questions")
    by_task([ladder[1], plus], "far", "repeat", "capital", "plural", "small")
    lesson.compare(plus, ladder[1], ahead="That is what the further features are worth.")
    results = [*steps, *ladder, plus]
    scores = {"exact match": [result.scores["all"]["em"] for result in results]}
    names = [result.name for result in results]
    lesson.plot("ladder", plots.bars(names, scores, "exact match on held-out questions (%)"))

# %% [markdown]
# Read these tables with care. We built the puzzles to suit the steps. On real text a step's gain
# depends on what came before it, since two features may tell the same thing. A step that solves one
# task of eleven may still be too close to call over all questions, since it also reshuffles the
# guesses on the others. And with four comparisons, each fooled one time in twenty, chance alone
# could give us a false verdict in one run of five. Above all, do not use these tables to choose
# features. That is what dev is for: a held-out score that guided a choice is no longer held out.
#
# Here is a question that `sharp-pointer` got wrong.

# %%
if __name__ == "__main__":
    lesson.revisit(plus, example, sharp)

# %% [markdown]
# ## What is still wrong
#
# This model matches, counts and measures. It does not understand: it cannot join two sentences into
# one fact, or see that "kidney" and "renal" are about the same thing. Most of what it knows, we put
# into its features, so more questions teach it little. `docs/results.md` shows what a larger
# pointer, `deep-pointer`, does with no such features. What you can take away is the method. Derive
# the gradient and check it. Beat a baseline. Split the errors. Change one thing. Ask what else
# could explain the gain.
#
# Joining two sentences is what memory networks were first built for. Lesson 10 shows how.
#
# ## Exercises
#
# **Code.** Without looking back, fill in `lessons/exercises/e09_beyond.py`.
#
#     python -m lessons.check 9
#
# **On paper.** Some features describe only the gap, and so are the same for every window of a
# question. Show that their part of $u$ gets no gradient, whatever the data. Then show, with one
# hidden unit and two windows, that the hidden layer can make use of such a feature all the same.
#
# **Check.** Let a feature $m$ be 1 in the first window and 0 in the second, and let the gap's
# feature be 0 or 1. With $v = 1$ and $u = 0$, you can choose $W$ and $b$ so that the first window's
# attention is 0.5 in one case and 0.731 in the other.
#
# **Experiment.** Set each of our features to zero in turn, and judge on dev. Does the loss of score
# follow the size of the feature's weight? Then read twenty dev questions that `feature_pointer`
# gets wrong, invent a feature that would mend some of them, and add it to `FEATURES` and
# `window_features`. Does it beat the noise? Use `--data medmentions-cloze`, which is a download and
# takes some minutes.

# %%
if __name__ == "__main__":
    lesson.end()
