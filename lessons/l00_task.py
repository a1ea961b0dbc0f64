# %% [markdown]
# # Lesson 0: The task, and the baselines to beat
#
# **Can a program read a passage, and answer a question about it?**
#
# A **memory network** tries to. It keeps the pieces of a text in a memory, compares the question
# with each piece, and answers from those that match best. Weston, Chopra and Bordes proposed it in
# 2014. The networks of that time squeezed a whole text into one vector, and lost its details. A
# memory keeps them until a question needs them. Today's language models look things up in much the
# same way.

# %% tags=["hide"]
import json
import re
import string
from pathlib import Path
from typing import Any, TypeAlias, TypedDict

import numpy as np
from numpy.typing import NDArray

from lessons.kit import begin, say, show_question, show_reading, show_values
from minimemnet.models import stages

# %% tags=["show"]
if __name__ == "__main__":
    lesson = begin(0)  # in a notebook, try begin(0, data="toy-stories:questions=3000")
    lesson.introduce()

# %% [markdown]
# ## A network answers a question
#
# A **cloze question** has a **passage**, a **query** with a gap, and an **answer**. The phrases in
# brackets are **entities**, and each occurrence of one is a **mention**. The answer is one of the
# passage's distinct entities, which are the **candidates**. Find it yourself, while we train the
# **pointer**: a small memory network that you will write in lesson 3.

# %%
if __name__ == "__main__":
    pointer = lesson.train("pointer", "pointer")
    not_first = np.array([q.target not in q.passage.mention_names()[:3] for q in lesson.questions])
    example = lesson.example(pointer.right & not_first)
    show_question(lesson.questions[example], with_answer=False)

# %% [markdown]
# The line "model" has the pointer's three best candidates, with their probabilities. Under it are
# the pieces of the passage that match the query best. Each has a weight, called its **attention**.

# %%
if __name__ == "__main__":
    show_reading(pointer.readings[example])
    say(f"> The pointer is right on {pointer.right.mean():.0%} of the new questions that we ask.")

# %% [markdown]
# The standard memory network does far worse. Šuster, Sushil and Daelemans (2019) trained it on
# medical reports, and it lost to a rule that counts names. This course follows their paper, "Why
# can't memory networks read effectively?". Lessons 0 to 5 build that network from NumPy and the
# chain rule, find out why it fails, and repair it. This lesson turns text into arrays, and scores
# answers. A line that starts with >, or with a blue bar, is a conclusion from your own run.

# %% tags=["hide"]
# These names describe the data. A TypedDict is an ordinary dictionary with its keys written down.
Text: TypeAlias = list[list[str]]  # a list of sentences, each a list of tokens

Array: TypeAlias = NDArray[Any]
Vocabulary: TypeAlias = dict[str, int]  # the id of each token


class Question(TypedDict):
    """A question is a record of the file, with its texts cut into tokens."""

    id: str
    passage: Text
    query: Text
    answer: list[str]  # every accepted spelling
    candidates: list[str]  # the K distinct entities of the passage, in order of first mention
    target: int  # the place of the answer among the candidates
    ignores_marks: bool  # true if the file is scored by the paper's rule, which drops punctuation


class Example(TypedDict):
    """An example is a question as arrays of ids. It does not hold the answer."""

    query: Array  # (1, T) the word ids around the gap
    windows: Array  # (M, T) the word ids around each mention of an entity
    owners: Array  # (M,) for each window, the place of its entity among the candidates
    labels: Array  # (K,) the label id of each candidate


class Batch(TypedDict):
    """A batch is B examples, filled up with zeros to the same M and K."""

    query: Array  # (B, 1, T)
    windows: Array  # (B, M, T)
    owners: Array  # (B, M)
    labels: Array  # (B, K)
    window_mask: Array  # (B, M) true where a window is real
    mask: Array  # (B, K) true where a candidate is real


def answers_of(record: dict[str, Any]) -> list[str]:
    """Return every accepted spelling of a record's answer."""
    spellings = record.get("answer", [])
    if not isinstance(spellings, list):
        raise ValueError('the answer must be a list, such as ["hen"]')
    return spellings


# %% [markdown]
# ## Tokens
#
# In a file, a question is a **record** like the two below. Spaces separate the **tokens**, a blank
# line separates the sentences, and `@placeholder` is the gap. The answer is a list, because real
# data often accepts several spellings.
#
# `tokenize` cuts a text into sentences of tokens. An entity is one token, however many words it
# has, and it keeps its brackets so that we can recognise it. The regular expression has two
# choices, divided by `|`. The first takes everything from `[[` to the next run of two or more `]`.
# The second takes any run of characters that are not spaces.

# %%
SAMPLES: list[dict[str, Any]] = [
    {
        "passage": "The [[red fox]] chased the [[hen]]\n\nThe [[hen]] hid",
        "query": "Then the @placeholder hid from the [[red fox]]",
        "answer": ["hen"],
    },
    {"passage": "so so said the [[owl]]", "query": "said @placeholder", "answer": ["owl"]},
]


def tokenize(text: str) -> Text:
    """Cut a text into sentences of lower-case tokens. An entity is one token, with its brackets."""
    entity_or_word = r"\[\[.+?\]\]+|\S+"
    sentences = text.lower().split("\n\n")
    return [re.findall(entity_or_word, sentence) for sentence in sentences]


def mentions(text: Text) -> list[str]:
    """Return the tokens that are entities, in order and with their repeats."""
    return [token for sentence in text for token in sentence if token.startswith("[[")]


# %% tags=["show"]
if __name__ == "__main__":
    show_values(dict(enumerate(tokenize(SAMPLES[0]["passage"]))))

# %% [markdown]
# ## From a record to a question
#
# `parse` makes a `Question`, which is a dictionary. It tokenizes a record's two texts, and lists
# the candidates. It also finds the **target**: the place of the answer in that list. If several
# accepted answers are candidates, the first of them counts. If none is, there is no target. A model
# cannot learn from such a question, but it can still be asked it.

# %%
GAP = "@placeholder"
NO_TARGET = -1  # the target of a question whose answer is not among its candidates


def parse(record: dict[str, Any]) -> Question:
    r"""Turn one record of a file into a question. For example, the record

        {"id": "7", "passage": "The [[red fox]] chased the [[hen]] .\n\nThe [[hen]] hid .",
         "query": "Then the @placeholder hid .", "answer": ["hen"]}

    has the candidates ["[[red fox]]", "[[hen]]"], and so the target 1.
    """
    passage = tokenize(record["passage"])
    query = tokenize(record["query"])
    candidates = list(dict.fromkeys(mentions(passage)))  # drops the repeats, and keeps the order

    spellings = answers_of(record)
    accepted = [f"[[{spelling.lower()}]]" for spelling in spellings]
    places = [candidates.index(name) for name in accepted if name in candidates]
    return Question(
        id=record.get("id", ""),
        passage=passage,
        query=query,
        answer=spellings,
        candidates=candidates,
        target=places[0] if places else NO_TARGET,
        ignores_marks=record.get("ignores_marks", False),
    )


# %% tags=["show"]
if __name__ == "__main__":
    samples = [parse(record) for record in SAMPLES]
    show_values({"candidates": samples[0]["candidates"], "target": samples[0]["target"]})

# %% [markdown]
# A data file has one record on each line, in the format **JSON Lines**. `read_questions` reads it
# by calling `parse(json.loads(line))` for each line that is not blank.


# %% tags=["hide"]
def read_questions(path: Path) -> list[Question]:
    """Read a file that has one JSON record on each line."""
    questions = []
    lines = path.read_text(encoding="utf-8-sig").split("\n")
    for number, line in enumerate(lines, start=1):
        try:
            if line.strip():
                questions.append(parse(json.loads(line)))
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise ValueError(f"{path}, line {number}: {type(error).__name__}: {error}") from None
    return questions


# %% [markdown]
# ## Windows
#
# When you answered the first question, you probably did not read every word. You looked for a place
# where the words around an entity resemble the words around the gap. The network is built on the
# same idea. It keeps one **window** for each mention: the entity and two tokens to each side. Where
# the sentence ends too soon, the window is filled with **padding**, a token that means "no word
# here". The windows are the network's **memory**, and it never sees the rest of the passage.


# %%
PAD = ""  # the token that means "no word here"; it has id 0 among words and among labels


def windows(text: Text, centre: str, width: int = 2) -> list[list[str]]:
    """Return the window around each token that starts with `centre`, which is "[[" or GAP.

    A window has `width` tokens to each side, and is filled with padding where its sentence ends.
    """
    found = []
    for sentence in text:
        padded = [PAD] * width + sentence + [PAD] * width
        for i, token in enumerate(padded):
            if token.startswith(centre):
                found.append(padded[i - width : i + width + 1])
    return found


# %% [markdown]
# **Try it.** Write down the three windows of the first sample. Each has five places, with the
# entity in the middle.

# %% tags=["show", "answer"]
if __name__ == "__main__":
    show_values(dict(enumerate(windows(samples[0]["passage"], "[["))))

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
def to_ids(tokens: list[str], vocabulary: Vocabulary) -> list[int]:
    """Return the id of each token. A new token joins the vocabulary, with the next free id."""
    return [vocabulary.setdefault(token, len(vocabulary)) for token in tokens]


def encode(question: Question, words: Vocabulary, labels: Vocabulary) -> Example:
    """Turn a question into arrays of ids. This adds what is new to `words` and `labels`."""
    gap_window = windows(question["query"], GAP)[0]
    query = [PAD if token == GAP else token for token in gap_window]
    memory = windows(question["passage"], "[[")
    candidates = question["candidates"]
    return Example(
        query=np.array([to_ids(query, words)]),
        windows=np.array([to_ids(window, words) for window in memory]),
        owners=np.array([candidates.index(name) for name in mentions(question["passage"])]),
        labels=np.array(to_ids(candidates, labels)),
    )


def encode_all(
    data: dict[str, list[Question]],
) -> tuple[dict[str, list[Example]], Vocabulary, Vocabulary]:
    """Return the examples of every split, and the words and labels that the splits share."""
    words = {PAD: 0}
    labels = {PAD: 0}
    examples = {}
    for split, questions in data.items():
        examples[split] = [encode(question, words, labels) for question in questions]
    return examples, words, labels


# %% [markdown]
# The data comes in three **splits**. We learn from **train**, make choices on **dev**, and report
# the score on **test**, which we call the held-out questions. A word that occurs only in dev or
# test gets an id too, but training will never change anything that belongs to it.
#
# `lesson.records` has the records of each split. Here are the ids of the first question. They are
# all that the network will see of it.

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


# %%
def stack_padded(arrays: list[Array]) -> Array:
    """Stack B arrays, and fill the short ones with zeros at their end. (n, ...) → (B, n, ...)"""
    longest = max(arrays, key=len)
    stacked = np.zeros_like(longest, shape=(len(arrays), *longest.shape))
    for b, array in enumerate(arrays):
        stacked[b, : len(array)] = array
    return stacked


def make_batch(examples: list[Example]) -> Batch:
    """Stack examples into a batch, with masks that tell what is real from what is padding."""
    window_ids = stack_padded([example["windows"] for example in examples])  # (B, M, T)
    label_ids = stack_padded([example["labels"] for example in examples])  # (B, K)
    return Batch(
        query=stack_padded([example["query"] for example in examples]),
        windows=window_ids,
        owners=stack_padded([example["owners"] for example in examples]),
        labels=label_ids,
        window_mask=window_ids.max(axis=2) != 0,
        mask=label_ids != 0,
    )


# %% [markdown]
# **Try it.** The first sample has 3 windows and 2 candidates, and the second has one of each. What
# are the shapes of their batch, and where are its masks False?

# %% tags=["show", "answer"]
if __name__ == "__main__":
    sample_examples, _, _ = encode_all({"train": samples})
    show_values(make_batch(sample_examples["train"]))

# %% [markdown]
# ## Exact match
#
# A prediction is an **exact match** (EM) if it equals an accepted answer. The paper's scorer
# ignores case, punctuation and articles. That would make `HER2+` match `HER2-`, so we drop the
# punctuation only for files that ask for the paper's rule. A model's score is the percentage of its
# predictions that match.


# %%
def normalize(text: str) -> list[str]:
    """Return the words of a text in lower case, without punctuation and without articles."""
    kept = "".join(character for character in text.lower() if character not in string.punctuation)
    return re.sub(r"\b(a|an|the)\b", " ", kept).split()


def exact_match(prediction: str, accepted: list[str]) -> bool:
    """Say whether the prediction equals an accepted answer, by the rules of the paper's scorer."""
    return any(normalize(prediction) == normalize(spelling) for spelling in accepted)


def with_marks(text: str) -> list[str]:
    """Return the words and marks of a text, without a leading article or a final full stop."""
    kept = re.sub(r"^(a|an|the)\s+(?=\w)|(?<=[^.\s])\s*\.$", "", text.lower().strip())
    return re.findall(r"\w+|\S", kept)


def score(questions: list[Question], picks: list[int]) -> float:
    """Return exact match in percent, where question i was answered with its candidate picks[i]."""
    right = 0
    for question, pick in zip(questions, picks, strict=True):
        name = question["candidates"][pick]
        if question.get("ignores_marks"):
            right += exact_match(name, question["answer"])
        else:
            right += with_marks(name[2:-2]) in map(with_marks, question["answer"])
    return 100 * right / len(questions)


# %% tags=["show"]
if __name__ == "__main__":
    guesses = "[[The acute renal failure.]]", "renal failure", "acute heart failure"
    show_values({guess: exact_match(guess, ["acute renal failure"]) for guess in guesses})

# %% [markdown]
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


def most_frequent(example: Example) -> int:
    """Return the candidate that owns most windows."""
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
# **F1** gives part marks for the words that a prediction shares with the answer. **Parameters** are
# the numbers that training sets. An answer is **seen** if it was also the answer to some training
# question, and **unseen** if not. That makes no difference to a baseline, which learns nothing, but
# it will matter a great deal to our network.
#
# ## Is the difference real?
#
# Other questions would have given other scores. To see how much, mark two models on the same
# questions. Then make up a new test set of the same size, by drawing its passages at random with
# replacement, and take the difference of the two scores again. Do that 2,000 times. The middle 95%
# of those differences is a **bootstrap interval**, which stands in parentheses below. We draw whole
# passages, because the questions about one passage tend to go well or badly together.
#
# In this course a model is "ahead" only if the whole interval is above 0. "Too close to call" does
# not mean equal: on twenty questions nearly everything is too close to call. Training adds
# randomness of its own, which the interval does not cover, so try another `--seed` before you trust
# a narrow lead.

# %%
if __name__ == "__main__":
    lesson.compare(
        counting,
        chance,
        ahead="Answers tend to be mentioned often, and no query is needed to use that.",
        behind="Here the most frequent entity is a worse bet than any other.",
    )

# %% [markdown]
# ## What is still wrong
#
# None of these rules learns, so none can find out that "we ordered" and "we requested" mean the
# same. Here is a question that sim-window gets wrong and the trained pointer gets right, first as
# sim-window reads it. What has the pointer learned?

# %%
if __name__ == "__main__":
    missed = lesson.example(pointer.right & ~matching.right)
    show_reading(matching.readings[missed])
    lesson.revisit(pointer, missed, matching)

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
