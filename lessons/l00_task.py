# %% [markdown]
# # Lesson 0: The task, and the baselines to beat
#
# **How would you tell whether a program can read?**
#
# Teachers have an old method. Give a pupil a passage, then a sentence about it with one phrase
# blanked out, and ask for the phrase. A program can make and mark such a **cloze question**, which
# is why research on machine reading adopted it.
#
# This course follows one paper: Šuster, Sushil and Daelemans (2019), "Why can't memory networks
# read effectively?". Its authors trained a well-known network on cloze questions about medical
# reports, and it lost to a rule that counts names. We will build that network from NumPy and the
# chain rule, find out why it fails, and repair it one part at a time.
#
# Lessons 0 to 5 write every line of the network, and each imports the code of those before it. This
# lesson turns text into arrays, and scores answers. The package `lessons.kit` only loads data and
# shows results. An output line that starts with >, or with a blue bar in a notebook, is a
# conclusion drawn from the figures of your own run.

# %%
import re
import string
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from lessons.kit import (
    begin,
    say,
    show_network,
    show_question,
    show_reading,
    show_values,
)
from minimemnet.models import stages

Array: TypeAlias = Any  # three short names for the type hints of all the lessons
Dict: TypeAlias = dict[str, Any]
Function: TypeAlias = Callable[..., Any]

# %% tags=["show"]
if __name__ == "__main__":
    lesson = begin(0)  # in a notebook, try begin(0, data="toy-stories:questions=3000")
    lesson.introduce()

# %% [markdown]
# ## One question
#
# A question has a **passage**, a **query** with a gap, and an **answer**. Some phrases of the
# passage are marked as **entities**, shown here in brackets. Each occurrence of an entity is a
# **mention**. The answer is always an entity of the passage, so its distinct entities are the
# **candidates**. Answer this question yourself before you look at its last line, and notice how you
# did it.

# %%
if __name__ == "__main__":
    not_first = np.array([q.target not in q.passage.mention_names()[:3] for q in lesson.questions])
    example = lesson.example(not_first)
    show_question(lesson.questions[example])

# %% [markdown]
# ## Tokens
#
# In a file, a question is a **record** like the two below. Spaces separate the **tokens**, a blank
# line separates the sentences, and `@placeholder` is the gap. The answer is a list, because real
# data often accepts several spellings.
#
# `tokenize` cuts a text into sentences of tokens. An entity is one token, however many words it
# has, and it keeps its brackets so that we can recognise it. `parse` adds the candidates, and the
# **target**: the place of the answer in the list of candidates.

# %%
PAD, GAP = "", "@placeholder"
SAMPLES = [
    {
        "passage": "The [[red fox]] chased the [[hen]]\n\nThe [[hen]] hid",
        "query": "Then the @placeholder hid from the [[red fox]]",
        "answer": ["hen"],
    },
    {"passage": "so so said the [[owl]]", "query": "said @placeholder", "answer": ["owl"]},
]


def tokenize(text: str) -> list[list[str]]:
    """The tokens of each sentence. The pattern matches a [[whole entity]], or else one word."""
    return [re.findall(r"\[\[.+?\]\](?!\S)|\S+", part) for part in text.lower().split("\n\n")]


def mentions(text: list[list[str]]) -> list[str]:
    return [token for sentence in text for token in sentence if token.startswith("[[")]


def parse(record: Dict) -> Dict:
    """The record with its texts in tokens. The target is its first answer that is a candidate."""
    passage, query = tokenize(record["passage"]), tokenize(record["query"])
    candidates = list(dict.fromkeys(mentions(passage)))  # the distinct entities, in order
    accepted = [f"[[{answer.lower()}]]" for answer in record["answer"]]
    target = candidates.index(next((name for name in accepted if name in candidates), accepted[0]))
    return record | {"passage": passage, "query": query, "candidates": candidates, "target": target}


# %% tags=["show"]
if __name__ == "__main__":
    question = parse(SAMPLES[0])
    show_values({key: question[key] for key in ("passage", "candidates", "target")})

# %% [markdown]
# ## Windows
#
# When you answered the first question, you probably did not read every word. You looked for a place
# where the words around an entity resemble the words around the gap. The network is built on the
# same idea. It keeps one **window** for each mention: the entity and two tokens to each side. Where
# the sentence ends too soon, the window is filled with **padding**, a token that means "no word
# here". The windows are the network's **memory**, and it never sees the rest of the passage.
#
# **Try it.** Write down the three windows of the first sample. Each has five places, with the
# entity in the middle.


# %%
def windows(text: list[list[str]], centre: str, width: int = 2) -> list[list[str]]:
    """The window around each token that starts with `centre`: "[[" for entities, or GAP."""
    padded = [[PAD] * width + sentence + [PAD] * width for sentence in text]
    places = [(row, i) for row in padded for i, token in enumerate(row) if token.startswith(centre)]
    return [row[i - width : i + width + 1] for row, i in places]


# %% tags=["show"]
if __name__ == "__main__":
    show_values(dict(enumerate(windows(question["passage"], "[["))))

# %% [markdown]
# ## From tokens to ids
#
# A network needs numbers. A **vocabulary** is a dictionary that gives each token an integer **id**,
# and id 0 is always padding. We keep two. `words` has every token that stands in a window. `labels`
# has only the entities, which are the network's possible answers.
# `words.setdefault(token, len(words))` returns the token's id, and gives the next free id to a
# token that is new.
#
# The query is cut to a window too, with padding in place of the gap. A question with M windows of T
# tokens, and K candidates, becomes an **example** of four arrays:
#
# | Array | Shape | Holds |
# |---|---|---|
# | `query` | (1, T) | the word ids around the gap |
# | `windows` | (M, T) | the word ids of each window |
# | `owners` | (M,) | for each window, which of the K candidates is at its centre |
# | `labels` | (K,) | the label id of each candidate |
#
# The answer is not among them, so no model can look at it by mistake.


# %%
def encode(question: Dict, words: Dict, labels: Dict) -> Dict:
    """One example. This adds new tokens to `words`, and new candidates to `labels`."""
    query = [PAD if token == GAP else token for token in windows(question["query"], GAP)[0]]
    bags, names = [query, *windows(question["passage"], "[[")], question["candidates"]
    ids = np.array([[words.setdefault(token, len(words)) for token in bag] for bag in bags])
    owners = np.array([names.index(name) for name in mentions(question["passage"])])
    label_ids = np.array([labels.setdefault(name, len(labels)) for name in names])
    return {"query": ids[:1], "windows": ids[1:], "owners": owners, "labels": label_ids}


def encode_all(data: Dict) -> tuple[Dict, Dict, Dict]:
    """The examples of each split of the data, and the two vocabularies that they share."""
    words, labels = {PAD: 0}, {PAD: 0}
    examples = {split: [encode(q, words, labels) for q in data[split]] for split in data}
    return examples, words, labels


# %% [markdown]
# The data comes in three **splits**. We learn from **train**, make choices on **dev**, and report
# the score on **test**, which we call the held-out questions. A word that occurs only in dev or
# test gets an id too, but training will never change anything that belongs to it.
#
# `lesson.records` has the records of each split. Here are the real ids of the question that you
# answered. They are all that the network will see of it.

# %% tags=["show"]
if __name__ == "__main__":
    data = {split: [parse(r) for r in records] for split, records in lesson.records.items()}
    examples, words, labels = encode_all(data)

# %%
if __name__ == "__main__":
    one, tokens = examples["test"][example], list(words)
    bags = {"query": one["query"][0]} | {f"window {j}": x for j, x in enumerate(one["windows"][:5])}
    texts = {name: " ".join(tokens[i] or "·" for i in ids) for name, ids in bags.items()}
    show_values({name: f"{ids.tolist()} = {texts[name]}" for name, ids in bags.items()})
    say(
        f"This question has M = {len(one['windows'])} windows and K = {len(one['labels'])} "
        f"candidates. There are V = {len(words):,} words and C = {len(labels):,} labels."
    )

# %% [markdown]
# ## Batches and masks
#
# NumPy is fast on large arrays, so we stack B questions into a **batch**. They have different
# numbers of windows and candidates, so the shorter ones are filled with zeros. Two **masks** of
# True and False record which windows and which candidates are real. Every later operation must
# ignore the others.
#
# **Try it.** The first sample has 3 windows and 2 candidates, and the second has one of each. What
# are the shapes of their batch, and where are its masks False?


# %%
def make_batch(examples: list[Dict]) -> Dict:
    """Stack examples, and fill the short ones with zeros.

    query (B, 1, T), windows (B, M, T), owners and window_mask (B, M), labels and mask (B, K)
    """
    batch = {}
    for key in examples[0]:
        longest = max((example[key] for example in examples), key=len)
        batch[key] = np.zeros_like(longest, shape=(len(examples), *longest.shape))
        for row, example in zip(batch[key], examples, strict=True):
            row[: len(example[key])] = example[key]
    return batch | {"window_mask": batch["windows"].any(axis=2), "mask": batch["labels"] != 0}


# %% tags=["show"]
if __name__ == "__main__":
    samples, _, _ = encode_all({"train": [parse(record) for record in SAMPLES]})
    show_values(make_batch(samples["train"]))

# %% [markdown]
# This batch is the input of the network that we are going to build. Here is the whole of it, as a
# map for the next two lessons. You need not understand it yet.

# %%
if __name__ == "__main__":
    show_network("vanilla", highlight="query windows")

# %% [markdown]
# ## Exact match
#
# A prediction is an **exact match** (EM) if it equals an accepted answer. The paper's scorer
# ignores case, punctuation and articles, and so does ours. A model's score is the percentage of its
# predictions that match.


# %%
def exact_match(prediction: str, accepted: list[str]) -> bool:
    no_marks = str.maketrans("", "", string.punctuation)
    texts = [text.lower().translate(no_marks) for text in (prediction, *accepted)]
    predicted, *answers = [re.sub(r"\b(a|an|the)\b", " ", text).split() for text in texts]
    return predicted in answers


def score(questions: list[Dict], picks: list[int]) -> float:
    """Exact match in percent, if candidate picks[i] is the prediction for question i."""
    pairs = zip(questions, picks, strict=True)
    return 100 * float(np.mean([exact_match(q["candidates"][k], q["answer"]) for q, k in pairs]))


# %% tags=["show"]
if __name__ == "__main__":
    guesses = "[[The acute renal failure.]]", "renal failure", "acute heart failure"
    show_values({guess: exact_match(guess, ["acute renal failure"]) for guess in guesses})

# %% [markdown]
# Our tables also give **F1**, which awards part marks: twice the number of shared words, divided by
# the number of words in the prediction and the answer together. It gives "acute heart failure"
# 0.67, so it counts words and not meaning. We will judge by exact match.
#
# ## Three baselines
#
# A score means nothing alone. Is 15% good? That depends on what a very simple rule would score.
# Such a rule is called a **baseline**.
#
# - **random** picks any candidate. With K candidates it is right once in K times.
# - **max-freq** picks the entity that the passage mentions most. It never looks at the query.
# - **sim-window** picks the entity whose window is most like the query's. The paper compares
#   pretrained word vectors. We give each word a fixed random vector, so "most like" means "shares
#   most words with". Lesson 3 explains why.
#
# We write max-freq here. The project also has a **library**, `minimemnet`, with a fast version of
# every model in the course. `lesson.train` runs those, and we use them for comparisons. `STAGE` is
# the library's version of the model that a lesson builds.

# %%
STAGE = stages.MAX_FREQ


def most_frequent(example: Dict) -> int:
    """The candidate that owns most windows."""
    return int(np.bincount(example["owners"]).argmax())


# %% tags=["show"]
if __name__ == "__main__":
    picks = [most_frequent(example) for example in examples["test"]]
    say(f"max-freq scores {score(data['test'], picks):.1f}.")
    counting = lesson.result("max-freq", {"questions": data["test"], "picks": picks})

# %%
if __name__ == "__main__":
    chance = lesson.train("random", "random")
    matching = lesson.train("sim-window", "sim-window")
    lesson.table(chance, counting, matching)
    lesson.plot_scores(chance, counting, matching)

# %% [markdown]
# The last column counts a model's **parameters**, the numbers that training sets. The table also
# splits the questions in a way that will matter a great deal. An answer is **seen** if it was also
# the answer to some training question, and **unseen** if not. Baselines learn nothing, so they
# cannot know which is which.
#
# ## Is the difference real?
#
# Other questions would have given other scores. To compare two models, mark both on the same $N$
# questions. A passage may have several questions. For each passage, let $D$ be the number of its
# questions that the first model got right, minus the number that the second got right. The
# difference between the two scores is $\sum D / N$.
#
# Suppose that the models are equally good. Then each $D$ was just as likely to have the other sign,
# so $\sum D$ has mean 0 and variance $\sum D^2$. About 19 times in 20, chance alone gives a
# difference smaller than
#
# $$
# \text{noise} = \frac{2 \sqrt{\sum D^2}}{N}
# $$
#
# We sum by passage because questions about one passage tend to go well or badly together. In this
# course a model is "ahead" only if the difference is larger than the noise. "Too close to call"
# does not mean equal: on twenty questions nearly everything is too close to call. Training adds
# randomness of its own, which this formula does not cover, so try another `--seed` before you trust
# a narrow lead.

# %%
if __name__ == "__main__":
    lesson.compare(
        counting,
        chance,
        ahead="Answers tend to be mentioned often, and no query is needed to use that.",
        behind="Here the most frequent entity is a worse bet than any other.",
    )
    lesson.compare(
        matching,
        counting,
        ahead="The words around the gap are a better clue than frequency.",
        behind="Here frequency is a better clue than the words around the gap.",
    )

# %% [markdown]
# ## What is still wrong
#
# None of these rules learns, so none can find out that "we ordered" and "we requested" mean the
# same. Here is a question that sim-window gets wrong. The line "model" has its three best
# candidates, each with its probability among the K candidates. Under it are its best windows, in
# braces or in colour. Each has its share of the weight of all M windows, which is called its
# **attention**. What would a model have to know to do better?

# %%
if __name__ == "__main__":
    show_reading(matching.readings[lesson.example(~matching.right)])

# %% [markdown]
# To learn such things a network needs gradients, and we will derive them ourselves.
#
# ## Exercises
#
# **Code.** Without looking back, fill in `lessons/exercises/e00_task.py`. The exercises of lessons
# 0 to 5 add up to a network of your own. This command marks them, and gives hints:
#
#     python -m lessons.check 0

# %%
if __name__ == "__main__":
    lesson.end()
