# %% [markdown]
# # Lesson 10: Where memory networks work
#
# **If memory networks read so badly, how did they make their name?**
#
# They made it on bAbI (Weston et al. 2015), twenty sets of little generated stories, each of which
# tests one kind of reasoning. The end-to-end memory network of Sukhbaatar et al. (2015) solves many
# of them. It has the classifier that failed in lesson 2, and several rounds of attention, called
# hops. This lesson writes the hop, and asks why both ideas work here.

# %%
from collections import Counter
from functools import partial
from typing import Any

import numpy as np

from lessons.kit import begin, plots, say, show_errors, show_table
from lessons.kit.stories import show_story, story_records
from lessons.l00_task import Array, Dict, make_batch
from lessons.l01_gradients import softmax
from lessons.l02_vanilla import (
    check_gradients,
    softmax_backward,
    train,
    weighted_sum_backward,
)
from minimemnet import load_data

DATA = "toy-babi:questions=4000"

# %% tags=["show"]
if __name__ == "__main__":
    lesson = begin(10, data=DATA, epochs=20)
    lesson.introduce()
    data = story_records(lesson)

# %% [markdown]
# ## Stories and questions
#
# There is no gap to fill, and no entity is marked. The answer may be any word. We take two kinds of
# question. In task 1, one sentence of the story holds the answer. In task 2 you need two. They are
# called the supporting facts, and are marked * below. The network is never told which they are.
#
# With `--data babi` this lesson runs on the real tasks 1 and 2.

# %%
if __name__ == "__main__":
    tasks = {task: np.array([r["task"] == task for r in data["test"]]) for task in data["tasks"]}
    for own in tasks.values():
        show_story(data["test"][own.argmax()])

# %% [markdown]
# **Try it.** For "Where is the thing?", which words does the question share with the sentence that
# names the right room?
#
# None that would help. Attention finds sentences that match the question, and this one does not.
# You must first learn who has the thing, and then ask a new question about that person.
#
# ## A sentence as counts
#
# A slot of memory is now a sentence, and its vector is the sum of its words' rows. With so few
# words, we can write a sentence as a row $x_j$ of $V$ counts. The sum is then a matrix product,
# $m_j = x_j E$, and its gradient needs no `np.add.at`.
#
# A bag has no sense of time, and only a person's *latest* move matters. So each sentence gets one
# more word, which tells its age: `@1` for the latest, `@2` for the one before. That is all there is
# to the paper's temporal encoding. We keep lesson 0's keys, so that its `make_batch` still works.


# %%
def with_ages(story: list[list[str]], size: int = 50) -> list[list[str]]:
    """The last `size` sentences, each with a word for its age."""
    kept = story[-size:]
    return [[*sentence, f"@{len(kept) - j}"] for j, sentence in enumerate(kept)]


def encode(record: Dict, words: Dict) -> Dict:
    """Counts for the query (1, V) and the story (M, V). Every word is a candidate."""
    bags = [record["query"], *with_ages(record["story"])]
    counts = np.zeros((len(bags), len(words)), np.float32)
    for row, bag in zip(counts, bags, strict=True):
        np.add.at(row, [words[word] for word in bag], 1)
    return {"query": counts[:1], "windows": counts[1:], "labels": np.arange(len(words))}


def number_words(records: list[Dict]) -> Dict:
    """Id 0 is padding. A word that training never meets is given a row too."""
    bags = (bag for r in records for bag in (r["query"], [r["answer"]], *with_ages(r["story"])))
    return {word: i for i, word in enumerate(dict.fromkeys(["", *(w for b in bags for w in b)]))}


# %% [markdown]
# ## The hop
#
# Each sentence has two vectors: $m_j$ to be found by, and $c_j$ to be read. Let $u$ start as the
# question's vector. A hop attends, reads, and **adds what it has read to $u$**:
#
# $$
# α = \text{softmax}(u · m_j) \qquad o = \sum_j α_j c_j \qquad u' = u + o
# $$
#
# If the first hop reads "Oona took the lamp", then $u'$ holds something of Oona, and the second hop
# can look for her. Note that the score is a dot product. Unlike lesson 1's cosine it has no upper
# limit, so a hop can put nearly all of its attention on one sentence.
#
# **Try it.** You are given $∂L/∂u'$. Find $∂L/∂u$.
#
# **Hint.** There are two paths from $u$ to $u'$.
#
# One path is the sum itself, and the other runs through the scores $s_j = u · m_j$:
#
# $$
# \frac{∂L}{∂u} = \frac{∂L}{∂u'} + \sum_j \frac{∂L}{∂s_j} \, m_j
# $$
#
# The first term carries the gradient to the earlier hops unchanged, however many there are. You
# will meet it again in lesson 11, as the residual connection of a Transformer.


# %%
def memory_hop(u: Array, m: Array, c: Array, mask: Array) -> tuple[Array, Array]:
    """u (B, d), m and c (B, M, d), mask (B, M) → the next u (B, d), alpha (B, M)"""
    alpha = softmax(np.einsum("bd,bmd->bm", u, m), mask)
    return u + np.einsum("bm,bmd->bd", alpha, c), alpha


def memory_hop_backward(
    d_next: Array, u: Array, m: Array, c: Array, alpha: Array
) -> tuple[Array, ...]:
    """d_next (B, d) → d_u (B, d), d_m and d_c (B, M, d)"""
    d_alpha, d_c = weighted_sum_backward(d_next, alpha, c)
    d_s = softmax_backward(d_alpha, alpha)
    return d_next + np.einsum("bm,bmd->bd", d_s, m), np.einsum("bm,bd->bmd", d_s, u), d_c


# %% [markdown]
# ## The network
#
# With $H$ hops there are $H + 1$ tables. The table that one hop reads from is the table that the
# next hop searches by, which is called adjacent tying. The question uses the first table. The last
# one is also the classifier: word $w$ scores $z_w = E_H[w] · u$. So every table is used twice, and
# its gradient is a sum.


# %%
def network(w: Dict, batch: Dict, hops: int) -> tuple[Any, ...]:
    """Scores z (B, V), every hop's attention (B, H, M), and the backward function."""
    x, query, E = batch["windows"], batch["query"][:, 0], [w[f"E{k}"] for k in range(hops + 1)]
    memories = [x @ table for table in E]  # each (B, M, d)
    us, alphas = [query @ E[0]], list[Array]()
    for k in range(hops):
        u, alpha = memory_hop(us[k], memories[k], memories[k + 1], batch["window_mask"])
        us, alphas = [*us, u], [*alphas, alpha]
    z = us[hops] @ E[hops].T

    def backward(d_z: Array) -> Dict:
        d_u, d_memories = d_z @ E[hops], [np.zeros_like(m) for m in memories]
        for k in reversed(range(hops)):
            d_u, d_m, d_c = memory_hop_backward(d_u, us[k], memories[k], memories[k + 1], alphas[k])
            d_memories[k] += d_m
            d_memories[k + 1] += d_c
        d_E = [np.tensordot(x, d_m, axes=([0, 1], [0, 1])) for d_m in d_memories]  # Σ_j x_jᵀ d_m_j
        d_E[0] += query.T @ d_u
        d_E[hops] += d_z.T @ us[hops]
        return {f"E{k}": d_table for k, d_table in enumerate(d_E)}

    return z, np.stack(alphas, axis=1), backward


def initial_weights(V: int, d: int, hops: int, rng: np.random.Generator) -> Dict:
    return {f"E{k}": rng.normal(0, 0.1, (V, d)).astype(np.float32) for k in range(hops + 1)}


# %% tags=["show"]
if __name__ == "__main__":
    rng = np.random.default_rng(lesson.seed)
    words = number_words([*data["train"], *data["dev"], *data["test"]])
    words["@new"] = len(words)  # for the last experiment
    examples = {s: [encode(r, words) for r in data[s]] for s in ("train", "dev", "test")}
    answers = {s: np.array([words[r["answer"]] for r in data[s]]) for s in examples}
    tiny = initial_weights(len(words), 2, 3, rng), make_batch(examples["train"][:2])
    show_errors(check_gradients(partial(network, hops=3), *tiny, answers["train"][:2]))

# %% [markdown]
# ## One hop against three
#
# Lesson 2's `train` needs no change. We keep the epoch that does best on dev.
#
# **Try it.** Predict four scores: one hop and three hops, on each task.


# %%
def is_right(w: Dict, examples: list[Dict], answers: Array) -> Array:
    picks = []
    for start in range(0, len(examples), 100):
        batch = make_batch(examples[start : start + 100])
        picks += [*softmax(network(w, batch, len(w) - 1)[0], batch["mask"]).argmax(axis=1)]
    return np.array(picks) == answers


def fit(hops: int, examples: Dict, answers: Dict, epochs: int, seed: int) -> tuple[Dict, Any]:
    """The best epoch's weights, and the dev score after each epoch."""
    model, rng = partial(network, hops=hops), np.random.default_rng(seed)
    w = initial_weights(len(examples["train"][0]["labels"]), 30, hops, rng)
    saved, curve = {}, {}
    for epoch, _ in enumerate(train(model, w, examples["train"], answers["train"], epochs, rng), 1):
        saved[epoch] = dict(w)
        curve[epoch] = 100 * is_right(w, examples["dev"], answers["dev"]).mean()
    return saved[max(curve, key=curve.__getitem__)], curve


# %% tags=["show"]
if __name__ == "__main__":
    fitted = {H: fit(H, examples, answers, lesson.epochs, lesson.seed) for H in (1, 3)}
    right = {H: is_right(w, examples["test"], answers["test"]) for H, (w, _) in fitted.items()}

# %%
if __name__ == "__main__":
    names = {1: "one hop", 3: "three hops"}
    rows = [
        [names[H], *(f"{100 * right[H][own].mean():.1f}" for own in tasks.values())] for H in names
    ]
    show_table([["% right", *(f"task {task}" if task else "all" for task in tasks)], *rows])
    hardest = list(tasks.values())[-1]
    gains = right[3][hardest].astype(int) - right[1][hardest]
    gain, noise = 100 * gains.mean(), 200 * gains.std() / np.sqrt(len(gains))
    verdict = (
        "More hops have helped." if gain > noise else "In this run, more hops have not helped."
    )
    say(f"> Three hops against one, last column: {gain:+.1f} points (noise {noise:.1f}). {verdict}")
    curves = {names[H]: curve for H, (_, curve) in fitted.items()}
    lesson.plot("training", plots.lines(curves, "epoch", "dev questions right (%)"))

# %% [markdown]
# One hop need not score 0 on two facts, or even at chance. It can guess from the latest move of
# anyone, and in a short story that is often right. Nor do more hops always find the chain. With few
# questions, training can settle on that same guess, or learn its stories by heart. The real task 2
# has 900 questions to train on, and there this plain network gets only part of the way.
#
# Here is where each network looks on one question. Follow the weights from column to column.

# %%
if __name__ == "__main__":
    lengths = np.array([len(record["story"]) for record in data["test"]])
    chosen = int(np.argmax(4 * hardest + 2 * (right[3] & ~right[1]) + (abs(lengths - 8) < 3)))
    for H, (w, _) in fitted.items():
        z, alphas, _ = network(w, make_batch([examples["test"][chosen]]), H)
        say(f"With {names[H]}, the answer is {list(words)[1 + z[0, 1:].argmax()]}.")
        show_story(data["test"][chosen], alphas[0])

# %% [markdown]
# ## Why the classifier is no trouble here
#
# Lesson 2's classifier failed because each answer has its own row, and a row learns only from the
# questions that it answers. This network's classifier is of the same kind. What differs is the
# data. All twenty bAbI tasks together have fewer than 200 words, so every answer has been practised
# many times. In the paper's case reports, about 60% of the test answers were never an answer in
# training. Let us count.


# %%
def practice(train_answers: list[Any], test_answers: list[Any]) -> Array:
    """For each test question, the number of training questions with the same answer."""
    counts = Counter(train_answers)
    return np.array([counts[answer] for answer in test_answers])


# %%
if __name__ == "__main__":
    clinic = load_data("toy-clinic:questions=2000")
    sets = {
        "these stories": [[r["answer"] for r in data[s]] for s in ("train", "test")],
        "toy-clinic (generated)": [
            [q.target for q in s.questions] for s in (clinic.train, clinic.dev)
        ],
    }
    rows = [["", "distinct answers", "median practice", "never practised"]]
    for name, (earlier, asked) in sets.items():
        times = practice(earlier, asked)
        figures = f"{len(set(earlier)):,}", f"{np.median(times):.0f}", f"{(times == 0).mean():.0%}"
        rows.append([name, *figures])
    show_table(rows)

# %% [markdown]
# We can bring the old trouble back. Take the test stories, and give the answer a new name wherever
# it occurs. A reader would not care what the room is called. The new word has rows that were never
# trained to be an answer.

# %% tags=["show"]
if __name__ == "__main__":
    renamed = []
    for record in data["test"]:
        story = [["@new" if t == record["answer"] else t for t in s] for s in record["story"]]
        renamed.append(encode(record | {"story": story}, words))
    after = is_right(fitted[3][0], renamed, words["@new"])
    say(f"Three hops: {right[3].mean():.1%} right before, and {after.mean():.1%} after.")

# %% [markdown]
# So success on bAbI and failure on case reports do not contradict each other. bAbI asks for chains
# of facts about a few well-known words. The case reports mostly ask for one fact, about a name that
# is new. More hops help with the first, and do nothing for the second.
#
# ## The full model
#
# The library's `memn2n` is this network with three more ideas from Sukhbaatar et al.
#
# - **Position encoding** weights each word's vector by its place in the sentence. A bag cannot tell
#   "the shed is north of the yard" from its opposite.
# - **Linear start** trains without the hops' softmax at first, which avoids some poor minima.
# - **Random empty memories** shift the ages a little in training, so that the network learns
#   "later" and not "exactly third from last".
#
# `docs/babi.md` has its results on all twenty tasks, beside the published ones. To try it:
#
#     minimemnet train --data babi:task=2 --model memn2n --out runs/two
#     minimemnet explain runs/two --test babi:task=2 --out hops.html
#
# ## Exercises
#
# **Code.** Close this lesson, and fill in `lessons/exercises/e10_hops.py`: the hop, its gradient,
# and position encoding.
#
#     python -m lessons.check 10
#
# **On paper.** Take away the softmax, so that $α_j = u · m_j$, as the linear start does. Show that
# a hop is then $u' = (I + S) \, u$ for a matrix $S$ that depends only on the story. What happens to
# $u'$ if every sentence of the story is there twice, with and without the softmax?
#
# **Hint.** Write $o = \sum_j c_j \, (m_j · u)$, and move $u$ out of the sum.
#
# **Experiment.** Make `with_ages` add no word. Predict the score on task 1 first: what can the
# network still do when a person has moved twice? Then put the ages back and try two hops.

# %%
if __name__ == "__main__":
    lesson.end()
