# %% [markdown]
# # Lesson 4: Anonymization
#
# **Can we keep the classifier, and still answer with a name that it has never seen?**
#
# The pointer solved the problem of new names by changing the network. The second remedy changes the
# data. In each passage, call the first entity `@entity0`, the second `@entity1`, and so on. Then no
# name is new, because every passage uses the same few. Hermann et al. (2015) did this to news
# stories so that a model could not answer from what it knew of the world, and it became a habit.

# %%
import numpy as np

from lessons.kit import begin, plots, say, show_network, show_reading, show_table, show_values
from lessons.l00_task import SAMPLES, Question, encode_all, mentions, parse
from lessons.l02_vanilla import DIM, fit, initial_weights, vanilla_model
from minimemnet.models import stages

# %% tags=["show"]
if __name__ == "__main__":
    lesson = begin(4, epochs=4)
    lesson.introduce()

# %% [markdown]
# ## The failure
#
# Here is a question with an unseen answer that the library's vanilla network misses. Under it are
# some of its candidates, with the number of training questions that each label was the answer to:
# first under its own name, then under its number. That count is how often its row of $W$ was taught
# to give a high score.

# %% tags=["show"]
if __name__ == "__main__":
    data = {split: [parse(r) for r in records] for split, records in lesson.records.items()}

# %%
if __name__ == "__main__":
    vanilla = lesson.train("vanilla", "vanilla")
    example = lesson.example(~vanilla.seen & ~vanilla.right)
    show_reading(vanilla.readings[example], top=2)
    places = [question["target"] for question in data["train"]]
    targets = [question["candidates"][question["target"]] for question in data["train"]]
    rows = [["name", "times the answer", "new name", "times the answer"]]
    for k, name in enumerate(data["test"][example]["candidates"]):
        if (star := " *" * (k == data["test"][example]["target"])) or k < 4:
            rows.append(
                [name + star, str(targets.count(name)), f"@entity{k}", str(places.count(k))]
            )
    show_table(rows)

# %% [markdown]
# ## The remedy
#
# The same renaming must be applied to the passage, the query and the candidates. An entity that
# only the query has takes the next free number. `dict.fromkeys` keeps the first occurrence of each
# name, in order. The candidates keep their order, so the target stays as it is.
#
# **Try it.** Why must the passage be numbered before the query?
#
# **Hint.** Could the numbers then tell the network something about the query that no window shows?

# %% [markdown] tags=["answer"]
# If the query came first, a low number would mean "the query names this entity", and an entity that
# the query names is seldom the answer. The preprocessing would be doing part of the reading.


# %%
def rename(question: Question, new_names: dict[str, str]) -> Question:
    """Return a copy of the question in which the entities have their new names."""

    def renamed(tokens: list[str]) -> list[str]:
        """Replace each token that has a new name, and keep the others."""
        return [new_names.get(token, token) for token in tokens]

    copy = question.copy()
    copy["passage"] = [renamed(sentence) for sentence in question["passage"]]
    copy["query"] = [renamed(sentence) for sentence in question["query"]]
    copy["candidates"] = renamed(question["candidates"])
    return copy


def anonymize(question: Question) -> Question:
    """Number a question's entities in order of first mention, so that no label is ever new."""
    names = dict.fromkeys(mentions(question["passage"]) + mentions(question["query"]))
    new_names = {name: f"[[@entity{number}]]" for number, name in enumerate(names)}
    return rename(question, new_names)


STAGE = stages.ANONYMIZED  # the library's version

# %% tags=["show"]
if __name__ == "__main__":
    renamed = anonymize(parse(SAMPLES[0]))
    show_values({"passage": renamed["passage"], "query": renamed["query"]})

# %%
if __name__ == "__main__":
    show_network("anonymized", highlight="query windows")

# %% [markdown]
# ## Step 1: rename, and change nothing else
#
# We change one thing at a time, so we start from lesson 3's pointer. It uses a name mostly to
# notice that the query and a window share it, and a number serves as well for that. It loses what a
# name means, such as that it is a drug. It gains a vector for each number, which is trained in
# nearly every batch. Both pointers here are the library's.

# %%
if __name__ == "__main__":
    pointing = lesson.train("pointer", "pointer")
    numbered = lesson.train("pointer, numbered", "pointer", names="numbered")
    lesson.table(pointing, numbered)
    lesson.compare(
        numbered,
        pointing,
        ahead="Here the numbers serve the pointer better than the names did.",
        behind="The names held something that the pointer was using.",
        level="We cannot see that the pointer needed the names.",
    )

# %% [markdown]
# ## Step 2: put the classifier back
#
# This is lesson 2's `vanilla_model`, unchanged, but $W$ now has only as many rows as the longest
# passage has entities. How can the row of `@entity7` mean anything, if `@entity7` is a drug in one
# passage and a disease in the next?
#
# Look again at the question that we worked by hand in lesson 2. Owl's window had most attention, so
# $o$ held much of owl's row of $E'$. Owl's row of $W$ pointed the same way, so owl scored highest.
# The same can happen here. If $W[c]$ lines up with $E'[c]$ for every number $c$, then a candidate's
# score grows with the attention on its windows. So **in principle the classifier could learn to be
# a pointer**, one number at a time. Lesson 5 draws how well the rows line up.
#
# No gradient changes, so there is nothing new to check. But `@entity0` is now a candidate in every
# question of a batch. Rule 2 is at work in every row, and `d_b[labels] += d_z` in place of
# `np.add.at` would lose nearly all of the gradient.
#
# `fit` gets the examples with numbers, and the questions with their real names, by which it scores.

# %% tags=["show"]
if __name__ == "__main__":
    renamed_data = {split: [anonymize(q) for q in data[split]] for split in data}
    examples, words, labels = encode_all(renamed_data)
    w = initial_weights(len(words), len(labels), DIM, np.random.default_rng(lesson.seed))
    fitted = fit(vanilla_model, w, data, examples, lesson.epochs, lesson.seed)
    anonymized = lesson.result("anonymized", fitted)

# %%
if __name__ == "__main__":
    lesson.table(vanilla, pointing, numbered, anonymized)
    lesson.compare(anonymized, vanilla, "unseen", ahead="New answers are no longer ruled out.")
    lesson.compare(anonymized, vanilla, "seen", behind="That is the price of forgetting the names.")
    lesson.compare(anonymized, vanilla, behind="In all, this remedy does harm on this data.")
    lesson.compare(
        anonymized,
        numbered,
        ahead="On the same text, the classifier finds something that the pointer cannot use.",
        behind="The text is the same, so the fault lies in the head.",
    )

# %% [markdown]
# ## What the numbering leaks
#
# Look at the gradient of the bias once more, with a sum over the training questions:
#
# $$
# \frac{∂L}{∂b[c]} = \sum \left( y_c - [c \text{ is the answer}] \right)
# $$
#
# It is zero when the total probability given to label $c$ equals the number of times that $c$ is
# the answer. So the classifier learns how often each number wins. That would be harmless if the
# numbers meant nothing. But we gave them out in order, so a number says **where an entity first
# appears**, and writers put their subject first. Information that reaches a model by such an
# unintended route is called a **leak**.
#
# Two controls will tell us what it is worth. One is a baseline that uses only the leak, and always
# answers `@entity0`. The other is our classifier with the leak stopped, by shuffling each passage's
# numbers.


# %%
def shuffle_numbers(question: Question, rng: np.random.Generator) -> Question:
    """Return an anonymized question with its candidates' numbers given out again at random."""
    names = question["candidates"]
    shuffled_names = [names[k] for k in rng.permutation(len(names))]
    return rename(question, dict(zip(names, shuffled_names, strict=True)))


# %% tags=["show"]
if __name__ == "__main__":
    zeros = [0] * len(data["test"])
    first = lesson.result("always @entity0", {"questions": data["test"], "picks": zeros})

    rng = np.random.default_rng(lesson.seed)
    mixed = {split: [shuffle_numbers(q, rng) for q in renamed_data[split]] for split in data}
    examples, words, labels = encode_all(mixed)
    w = initial_weights(len(words), len(labels), DIM, rng)
    fitted = fit(vanilla_model, w, data, examples, lesson.epochs, lesson.seed)
    shuffled = lesson.result("anonymized, shuffled", fitted)

# %%
if __name__ == "__main__":
    chance = lesson.train("random", "random")
    orders = {"the answer": [question["target"] for question in data["test"]]}
    for result in (anonymized, shuffled):
        orders[result.name] = [int(reading.probabilities.argmax()) for reading in result.readings]
    shares = {name: 100 * np.equal.outer(k, range(10)).mean(axis=0) for name, k in orders.items()}
    say("How often is the answer the passage's k-th entity, and how often does a model pick that?")
    rows = [[name, *(f"{x:.0f}%" for x in share)] for name, share in shares.items()]
    show_table([["k", *map(str, range(10))], *rows])
    if (always := shares[anonymized.name][0]) >= 90:
        say(
            f"> The classifier has collapsed: it answers @entity0 to {always:.0f}% of the "
            "questions, whatever they ask."
        )
    curves = {name: dict(enumerate(share)) for name, share in shares.items()}
    lesson.plot("leak", plots.lines(curves, "entity, in order of first mention", "% of questions"))
    lesson.table(chance, first, shuffled, anonymized)
    lesson.compare(
        first,
        chance,
        ahead="Position alone is a clue in this data.",
        behind="In this data the first entity is a poor bet, which is a clue too.",
    )
    lesson.compare(
        anonymized,
        shuffled,
        ahead="That much of the classifier's score rests on the order of the numbers.",
        behind="The order of the numbers has done the classifier no good here.",
        level="We cannot see that the classifier profits from the order of the numbers.",
    )
    lesson.compare(
        anonymized,
        first,
        ahead="It does more than bet on the first entity.",
        behind="The leak alone would have served it better.",
        level="The leak alone could explain the classifier's whole score.",
    )
    lesson.plot_scores(vanilla, numbered, first, shuffled, anonymized)

# %% [markdown]
# Is using the leak cheating? No: position is a fair clue, and a person would use it too. The
# mistake would be to report its gain as better reading. Preprocessing is part of the model.
#
# ## What is still wrong
#
# In the paper, anonymization raised exact match only from 12.8 to 13.3, while the pointer reached
# 27.5. We argued that the classifier could imitate the pointer, so what stops it? Everything that
# it learns of the passage comes through $o$, so the next lesson looks closely at $o$.
#
# ## Exercises
#
# **Code.** Without looking back, fill in `lessons/exercises/e04_anonymization.py`. Its `renumber`
# is the numbering that `anonymize` does in its first two lines.
#
#     python -m lessons.check 4
#
# **On paper.** Keep only the bias, $z_c = b[c]$, and let every passage have the same K entities. A
# share $f_c > 0$ of the training answers have the number $c$. Set the gradient to zero, and find
# $b$ and the least loss. What is this model's exact match? What do all three become if the numbers
# are shuffled?
#
# **Hint.** Divide the gradient above by the number of questions. It becomes $y_c - f_c$.
#
# **Check.** With $f$ = (0.6, 0.3, 0.1), $b[0] - b[2]$ is 1.79 and the least loss is 0.898. After
# shuffling, that loss is 1.099.
#
# **Experiment.** Change `anonymize` to number the entities from last to first, and then in
# alphabetical order. Predict which will behave like the ordered numbers, and which like the
# shuffled ones. What does the number 0 leak in each? Try real data if you have some.

# %%
if __name__ == "__main__":
    lesson.end()
