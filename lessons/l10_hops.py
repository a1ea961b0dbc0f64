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

import numpy as np

from lessons.kit import begin, plots, say, show_arrays, show_errors, show_table
from lessons.kit.results import gap
from lessons.kit.stories import Story, as_questions, show_story, story_records
from lessons.l00_task import Array, Batch, Example, Question, Vocabulary, make_batch, to_ids
from lessons.l01_gradients import softmax
from lessons.l02_vanilla import (
    Backward,
    Weights,
    check_gradients,
    predict,
    softmax_backward,
    train_keeping_best,
    weighted_sum,
    weighted_sum_backward,
)
from minimemnet import load_data

DATA = "toy-babi:questions=4000"

# %% tags=["show"]
if __name__ == "__main__":
    lesson = begin(10, data=DATA, epochs=20)
    lesson.introduce()
    data, task_names = story_records(lesson.data)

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
    tasks = {task: np.array([r["task"] == task for r in data["test"]]) for task in task_names}
    for own in tasks.values():
        show_story(data["test"][own.argmax()])

# %% [markdown]
# **Try it.** For "Where is the thing?", which words does the question share with the sentence that
# names the right room?

# %% [markdown] tags=["answer"]
# None that would help. Attention finds sentences that match the question, and this one does not.
# You must first learn who has the thing, and then ask a new question about that person.

# %% [markdown]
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
    """Return the last `size` sentences, each with one more word for its age."""
    kept = story[-size:]
    return [[*sentence, f"@{len(kept) - j}"] for j, sentence in enumerate(kept)]


def encode(record: Story, words: Vocabulary) -> Example:
    """Count the words of the query (1, V) and of each sentence (M, V). All are candidates."""
    bags = [record["query"], *with_ages(record["story"])]
    counts = np.zeros((len(bags), len(words)), np.float32)
    for row, bag in zip(counts, bags, strict=True):
        np.add.at(row, [words[word] for word in bag], 1)
    no_owners = np.zeros(len(bags) - 1, int)  # a sentence belongs to no candidate
    return Example(
        query=counts[:1], windows=counts[1:], owners=no_owners, labels=np.arange(len(words))
    )


def number_words(records: list[Story]) -> Vocabulary:
    """Give every word of the records an id. Id 0 is padding."""
    words = {"": 0}
    for record in records:
        for bag in [record["query"], [record["answer"]], *with_ages(record["story"])]:
            to_ids(bag, words)
    return words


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

# %% [markdown] tags=["answer"]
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
    """Attend, read and add. u (B, d), m and c (B, M, d) → the next u (B, d), alpha (B, M)"""
    s = np.einsum("bd,bmd->bm", u, m)
    alpha = softmax(s, mask)
    return u + weighted_sum(alpha, c), alpha


def memory_hop_backward(
    d_next: Array, u: Array, m: Array, c: Array, alpha: Array
) -> tuple[Array, Array, Array]:
    """Return the gradients of a hop. d_next (B, d) → d_u (B, d), d_m and d_c (B, M, d)"""
    d_alpha, d_c = weighted_sum_backward(d_next, alpha, c)
    d_s = softmax_backward(d_alpha, alpha)
    d_u = d_next + np.einsum("bm,bmd->bd", d_s, m)  # u was used twice
    d_m = np.einsum("bm,bd->bmd", d_s, u)
    return d_u, d_m, d_c


# %% [markdown]
# ## The network
#
# With $H$ hops there are $H + 1$ tables. The table that one hop reads from is the table that the
# next hop searches by, which is called adjacent tying. The question uses the first table. The last
# one is also the classifier: word $w$ scores $z_w = E_H[w] · u$. So every table is used twice, and
# its gradient is a sum.


# %%
def network(w: Weights, batch: Batch, hops: int) -> tuple[Array, Array, Backward]:
    """Return the scores z (B, V), every hop's attention (B, H, M), and the backward function."""
    x = batch["windows"]  # (B, M, V)
    query = batch["query"][:, 0]  # (B, V)
    E = [w[f"E{k}"] for k in range(hops + 1)]
    memories = [x @ table for table in E]  # each (B, M, d)
    us = [query @ E[0]]  # us[k] goes into hop k
    alphas = []
    for k in range(hops):
        u, alpha = memory_hop(us[k], memories[k], memories[k + 1], batch["window_mask"])
        us.append(u)
        alphas.append(alpha)
    z = us[hops] @ E[hops].T

    def backward(d_z: Array) -> Weights:
        """Go back through the hops, and return the gradient of every table."""
        d_u = d_z @ E[hops]
        d_memories = [np.zeros_like(memory) for memory in memories]
        for k in reversed(range(hops)):
            d_u, d_m, d_c = memory_hop_backward(d_u, us[k], memories[k], memories[k + 1], alphas[k])
            d_memories[k] += d_m
            d_memories[k + 1] += d_c
        d_E = [np.tensordot(x, d_m, axes=([0, 1], [0, 1])) for d_m in d_memories]  # Σ_j x_jᵀ d_m_j
        d_E[0] += query.T @ d_u
        d_E[hops] += d_z.T @ us[hops]
        return {f"E{k}": d_table for k, d_table in enumerate(d_E)}

    return z, np.stack(alphas, axis=1), backward


def initial_weights(V: int, d: int, hops: int, rng: np.random.Generator) -> Weights:
    """Draw one table (V, d) more than there are hops."""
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
# Lesson 2's `train_keeping_best` needs no change. To it, a story is a question whose candidates are
# all the words.


# %%
def is_right(w: Weights, examples: list[Example], answers: Array) -> Array:
    """Say for each example whether the network gives its answer. answers (N,) → (N,)"""
    model = partial(network, hops=len(w) - 1)
    return np.array(list(predict(model, w, examples))) == answers


def fit(
    hops: int,
    data: dict[str, list[Question]],
    examples: dict[str, list[Example]],
    epochs: int,
    seed: int,
) -> tuple[Weights, dict[int, float]]:
    """Train, and return the best epoch's weights and the dev score of every epoch."""
    V = len(examples["train"][0]["labels"])
    w = initial_weights(V, 30, hops, np.random.default_rng(seed))
    curve = {}

    def remember(epoch: int, loss: float, dev_score: float) -> None:
        """Add the epoch's dev score to the curve."""
        curve[epoch] = dev_score

    model = partial(network, hops=hops)
    return train_keeping_best(model, w, data, examples, epochs, seed, False, remember), curve


# %% [markdown]
# **Try it.** Predict four scores: one hop and three hops, on each task.

# %% tags=["show", "answer"]
if __name__ == "__main__":
    questions = {split: as_questions(data[split], words) for split in examples}
    fitted = {H: fit(H, questions, examples, lesson.epochs, lesson.seed) for H in (1, 3)}
    right = {H: is_right(w, examples["test"], answers["test"]) for H, (w, _) in fitted.items()}

# %% tags=["answer"]
if __name__ == "__main__":
    names = {1: "one hop", 3: "three hops"}
    rows = [
        [names[H], *(f"{100 * right[H][own].mean():.1f}" for own in tasks.values())] for H in names
    ]
    show_table([["% right", *(f"task {task}" if task else "all" for task in tasks)], *rows])
    hardest = list(tasks.values())[-1]
    gain = gap(right[3][hardest], right[1][hardest], range(len(right[1][hardest])))
    verdict = (
        "More hops have helped." if gain.sign > 0 else "In this run, more hops have not helped."
    )
    say(f"> Three hops against one, last column: {gain}. {verdict}")
    curves = {names[H]: curve for H, (_, curve) in fitted.items()}
    lesson.plot("training", plots.lines(curves, "epoch", "dev questions right (%)"))

# %% [markdown] tags=["answer"]
# One hop need not score 0 on two facts, or even at chance. It can guess from the latest move of
# anyone, and in a short story that is often right. Nor do more hops always find the chain. With few
# questions, training can settle on that same guess, or learn its stories by heart. The real task 2
# has 900 questions to train on, and there this plain network gets only part of the way.

# %% [markdown]
# Here is where each network looks on one question. Follow the weights from column to column.

# %%
if __name__ == "__main__":
    lengths = np.array([len(record["story"]) for record in data["test"]])
    chosen = int(np.argmax(4 * hardest + 2 * (right[3] & ~right[1]) + (abs(lengths - 8) < 3)))
    for H in fitted:
        z, alphas, _ = network(fitted[H][0], make_batch([examples["test"][chosen]]), H)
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
def practice(train_answers: list[str], test_answers: list[str]) -> Array:
    """Count, for each test answer, the training questions that have the same answer."""
    counts = Counter(train_answers)
    return np.array([counts[answer] for answer in test_answers])


# %%
if __name__ == "__main__":
    clinic = load_data("toy-clinic:questions=2000")
    sets = {
        "these stories": [[r["answer"] for r in data[s]] for s in ("train", "test")],
        "toy-clinic (generated)": [
            [q.target or "" for q in s.questions] for s in (clinic.train, clinic.dev)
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
    after = is_right(fitted[3][0], renamed, np.array(words["@new"]))
    say(f"Three hops: {right[3].mean():.1%} right before, and {after.mean():.1%} after.")

# %% [markdown]
# ## Position encoding
#
# A bag cannot tell "the shed is north of the yard" from its opposite. Sukhbaatar et al. therefore
# multiply each word's vector by weights that depend on its place. They are like lesson 9's gates,
# but fixed. Word $j$ of $J$ has a place $x_j$ between -1/2 and 1/2, and column $k$ of $d$ has such
# a place $y_k$ too. The weight is $l_{jk} = 1 + 4 \, x_j \, y_k$, so early words count most in the
# first columns, and late words in the last.


# %%
def position_weights(J: int, d: int) -> Array:
    """Return the weight of each of J places in each of d columns. → (J, d)"""
    x = (np.arange(J) + 0.5) / J - 0.5
    y = (np.arange(d) + 0.5) / d - 0.5
    return 1 + 4 * np.outer(x, y)


def position_encoding(vectors: Array) -> Array:
    """Add up a sentence's word vectors, each weighted by its place. (J, d) → (d,)"""
    return (position_weights(*vectors.shape) * vectors).sum(axis=0)


# %% tags=["show"]
if __name__ == "__main__":
    shed, north, yard = rng.normal(size=(3, 4))
    sentences = {"shed north yard": [shed, north, yard], "yard north shed": [yard, north, shed]}
    encoded = {text: position_encoding(np.array(vectors)) for text, vectors in sentences.items()}
    show_arrays(encoded, ["column", "0", "1", "2", "3"], digits=2)

# %% [markdown]
# So success on bAbI and failure on case reports do not contradict each other. bAbI asks for chains
# of facts about a few well-known words. The case reports mostly ask for one fact, about a name that
# is new. More hops help with the first, and do nothing for the second.
#
# ## The full model
#
# The library's `memn2n` is this network with position encoding, and two more of their ideas.
#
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
# **Check.** Let $u$ = (1, 0), with one sentence whose $m$ is (2, 0) and whose $c$ is (0, 1). With
# that sentence twice, $u'$ is (1, 1) with the softmax, and (1, 4) without it.
#
# **Experiment.** Make `with_ages` add no word. Predict the score on task 1 first: what can the
# network still do when a person has moved twice? Then put the ages back and try two hops.

# %%
if __name__ == "__main__":
    lesson.end()
