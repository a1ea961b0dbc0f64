# %% [markdown]
# # Lesson 12: Why a Transformer can read
#
# **Our memory network could not read. Why can a language model?**
#
# This optional lesson builds the forward pass of GPT-2 (Radford et al. 2019) from lesson 11's
# parts, and asks it the questions that we asked our own network. Its code is in `lessons/gpt2.py`.
#
# Running GPT-2 needs `pip install -e ".[gpt2]"`, and downloads 550 MB of weights once. If you have
# them already, name their folder with `--weights`. Without them you can go as far as "Does it
# read?".

# %% tags=["hide"]
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from lessons import gpt2, l11_transformer
from lessons.gpt2 import Array, Model, Prompt
from lessons.kit import (
    begin,
    plots,
    say,
    show_arrays,
    show_code,
    show_question,
    show_reading,
    show_table,
    show_values,
)
from lessons.kit.results import gap
from minimemnet import UserError
from minimemnet.corpus.question import GAP, Question
from minimemnet.training.metrics import is_right

DATA = "toy-stories:questions=1000,candidates=6,paraphrase=0,bias=0"

# %% tags=["show"]
if __name__ == "__main__":
    lesson = begin(12, data=DATA, epochs=3, questions=30, weights=None)
    lesson.introduce()
    rng = np.random.default_rng(lesson.seed)

# %% [markdown]
# ## GPT-2 answers two questions
#
# The names in this story are invented, and nobody trained GPT-2 to fill gaps. Each row has its
# probabilities for the three candidates, computed by the NumPy code that this lesson explains.
# We chose questions that it finds easy, and will measure it fairly later.

# %% tags=["weights"]
if __name__ == "__main__":
    story = "We met Captain Fogfurby, Doctor Quillop and Aunt Tarnwick at the harbour."
    names = ["Fogfurby", "Quillop", "Tarnwick"]
    try:
        model = gpt2.load(lesson.weights)
    except UserError as error:
        say(f"We go on without this example. {error}")
    else:
        say(story)
        answers = {}
        for query in ("The ship belonged to Captain ___.", "I kissed Aunt ___."):
            prompt = gpt2.make_prompt(model, story, query.replace("___", GAP), names)
            scores, _ = gpt2.read(model, prompt)
            answers[query] = gpt2.softmax(scores, np.ones(len(names), bool))
        show_arrays(answers, ["query", *names], digits=2)
        del model  # the experiments load it again

# %% [markdown]
# ## Predicting the next token
#
# GPT-2 read about 40 GB of web pages, and at every token it had to predict the next one, with
# lesson 1's loss. Its **tokens** are 50,257 pieces of words, from which any name can be spelled.
#
# A model that predicts the next token is a **language model**. It gives a probability to a whole
# text, one token at a time:
#
# $$
# \log p(t_1, \dots, t_N) = \sum_i \log p(t_i \text{ after } t_1, \dots, t_{i-1})
# $$
#
# **Try it.** In lesson 11 every token attends to all the tokens. What would such a network learn,
# if each token's output had to predict the token after it? How would you mend that?

# %% [markdown] tags=["answer"]
# It would learn to look one place to the right, where the answer stands. So token $i$ may attend
# only to itself and to the tokens before it. This is the **causal mask**. It works as lesson 1's
# mask for padding did: a forbidden score becomes $-\infty$, and its weight 0. One pass then makes
# all $N$ predictions, and none of them has seen its answer.

# %% tags=["answer"]
if __name__ == "__main__":
    show_code(gpt2.causal_mask, gpt2.softmax, gpt2.scaled_attention)

# %% [markdown] tags=["answer"]
# Apart from the mask, this is lesson 11's function. Here is the attention of four random tokens,
# with a row for each token that asks. The last token may see everything, so its row is lesson 11's.

# %% tags=["show", "answer"]
if __name__ == "__main__":
    q, k, v = rng.normal(size=(3, 1, 4, 8))
    _, masked = gpt2.scaled_attention(q, k, v, gpt2.causal_mask(4))
    _, unmasked = l11_transformer.scaled_attention(q, k, v)
    rows = {f"token {i}": masked[0, i] for i in range(4)}
    show_arrays(rows | {"token 3, lesson 11": unmasked[0, 3]}, ["looks at", *"0123"])

# %% [markdown]
# ## Several heads
#
# One softmax can look for one kind of thing. GPT-2 therefore cuts each query, key and value of
# $D = 768$ numbers into $H = 12$ slices of $d = 64$. Each slice is a **head**, with an attention of
# its own. The heads take the place of lesson 11's batch, so `scaled_attention` runs them all at
# once. Their outputs are put side by side again, and one more matrix mixes them:
#
# $$
# y = [o_1; \dots; o_H] W_O + b
# $$
#
# **Try it.** `x` has the shape (N, D), and we want (H, N, d). `x.reshape(H, N, d)` has that shape.
# Why is it wrong?
#
# **Hint.** `reshape` keeps the numbers in their order, row after row.

# %% [markdown] tags=["answer"]
# Head 0 would get all the numbers of the first few tokens, where it should get the first $d$
# numbers of every token. Cut each row first, into (N, H, d), and then exchange the first two axes.

# %% tags=["answer"]
if __name__ == "__main__":
    show_code(gpt2.split_heads, gpt2.join_heads)

# %%
if __name__ == "__main__":
    show_code(gpt2.linear, gpt2.self_attention)

# %% [markdown]
# Ignore `past` and `Memory` for now, and take $P = 0$ and $M = N$. The weights have the names of
# the published file: `c_attn` is lesson 11's matrix of shape (D, 3D), and `c_proj` is $W_O$.
#
# ## The block, twelve times
#
# GPT-2's block is the second half of QANet's: attention, and then a feed-forward layer, each in the
# form $x' = x + f(\operatorname{LayerNorm}(x))$. The changes are small. Every layer has a bias,
# the hidden layer `c_fc` is $4D$ wide, and a smooth curve called GELU takes the place of the relu.

# %%
if __name__ == "__main__":
    show_code(gpt2.layer_norm, gpt2.gelu, gpt2.feed_forward, gpt2.block)

# %% [markdown]
# There are no convolutions to tell a token who its neighbours are. Instead each of 1,024 positions
# has a learned vector in the table `wpe`, which is added to the token's own from the embedding
# table `wte`. Then come $L = 12$ blocks, and a final layer normalisation, `ln_f`. The dot product
# of a token's last vector with each row of `wte` gives the scores of the next token. These scores
# are called **logits**.

# %%
if __name__ == "__main__":
    show_code(gpt2.Model, gpt2.Output, gpt2.transformer, gpt2.run_text, gpt2.next_token_logits)

# %% [markdown]
# That is the whole network. Notice that its last step is lesson 2's classifier, with a row for each
# token. We will have to explain why it does not fail as ours did.
#
# ## A candidate's score
#
# We call the passage and the query up to its gap the **context**. A candidate and the rest of the
# query are an **ending**, and the context with all $K$ endings is a **prompt**. The answer is the
# candidate whose ending is most probable after the context. Let $z_i$ be the logits that predict
# the ending's token $t_i$, and let $u$ run over all the known tokens. The ending's score is
#
# $$
# s = \sum_i \left( z_i[t_i] - \log \sum_u \exp z_i[u] \right)
# $$
#
# **Try it.** Why do we score the rest of the query too, which is the same for every candidate?

# %% [markdown] tags=["answer"]
# Because of the causal mask, the gap cannot see the words after it, and in "___ put on her hat"
# those are the only clue. They can see the candidate, though. After a wrong one they are less
# probable.

# %%
if __name__ == "__main__":
    show_code(gpt2.log_probability)

# %% [markdown]
# Ten candidates would seem to need ten passes over the passage. But the mask keeps the context from
# depending on what follows it. So we run it once, and keep each block's keys and values. This is
# known as the **key-value cache**, and is the `past` of `self_attention`. It is a memory in exactly
# lesson 2's sense, with a slot for each of the context's $P$ tokens.
#
# The endings can share a pass too. We lay them end to end, let the positions of each start at $P$,
# and hide them from each other by the mask. Here is that mask for a context of $P = 2$ tokens, and
# two endings, a and b, of two tokens each.

# %%
if __name__ == "__main__":
    show_code(gpt2.Memory, gpt2.endings_mask)
    tokens = ["a0", "a1", "b0", "b1"]
    rows = dict(zip(tokens, gpt2.endings_mask(2, np.array([0, 0, 1, 1])), strict=True))
    show_arrays(rows, ["may see", "context 0", "context 1", *tokens], digits=0)
    show_code(gpt2.score_group, gpt2.score_endings, gpt2.Prompt, gpt2.read)

# %% [markdown]
# ## Does it read?
#
# Lesson 2 tested this by training without the passage, and the vanilla network hardly noticed. We
# cannot train GPT-2 again, so here we only take the passage out of its prompts.
#
# The default stories are generated, and each query repeats a sentence of its story. `--data cbt-ne`
# uses real books, whose questions take about four times as long. One of its test books was in
# GPT-2's training text, which may raise those scores. `--questions` sets the size of the sample.


# %%
class Trial(NamedTuple):
    """A trial holds what a model did on each of Q questions."""

    picks: list[int]  # the place of each prediction among its question's candidates
    right: Array  # (Q,) true where the prediction is right
    attention: list[Array]  # for each question, (L, H, P) from the token before the gap


def accepted(question: Question) -> Array:
    """Say for each candidate whether it is a right answer. → (K,)"""
    return np.array([is_right(question, name) for name in question.candidates()])


def run_trial(model: Model, questions: list[Question], prompts: list[Prompt]) -> Trial:
    """Answer each question from its prompt."""
    picks = []
    attention = []
    for prompt in tqdm(prompts, unit="question", leave=False, disable=None):
        scores, alpha = gpt2.read(model, prompt)
        picks.append(int(scores.argmax()))
        attention.append(alpha)
    right = [accepted(question)[pick] for question, pick in zip(questions, picks, strict=True)]
    return Trial(picks, np.array(right), attention)


def query_alone(model: Model, question: Question) -> Prompt:
    """Return a prompt that has the question's query and candidates, but no passage."""
    return gpt2.make_prompt(model, "", gpt2.file_text(question.query), gpt2.spellings(question))


# %% tags=["hide"]
def show_scores(rows: dict[str, Array]) -> None:
    """Show the exact match of each row, which says for every question whether it was right."""
    show_table([["", "EM"], *([name, f"{100 * right.mean():.1f}"] for name, right in rows.items())])


def conclude(
    first: Array, second: Array, questions: list[Question], ahead: str, behind: str, level: str
) -> None:
    """Say how far `first` leads `second`, and then the one remark that the figures allow."""
    found = gap(first, second, [question.passage for question in questions])
    remark = {1: ahead, -1: behind, 0: level}[found.sign]
    say(f"> The difference is {found}. {remark}")


# %% [markdown]
# **Try it.** Predict GPT-2's score with the passage, and without it.

# %% tags=["show", "answer", "weights"]
if __name__ == "__main__":
    model = gpt2.load(lesson.weights)
    questions = gpt2.sample(lesson.questions, lesson.sample_size, lesson.seed)
    prompts = [gpt2.prompt_of(model, question) for question in questions]
    whole = run_trial(model, questions, prompts)
    alone = run_trial(model, questions, [query_alone(model, question) for question in questions])

# %% tags=["answer", "weights"]
if __name__ == "__main__":
    show_question(questions[0])
    guessing = np.array([accepted(question).mean() for question in questions])
    show_scores({"GPT-2": whole.right, "the query alone": alone.right, "guessing": guessing})
    cuts = sum(prompt.is_cut for prompt in prompts)
    say(
        f"These scores rest on {len(questions):,} questions, so each is probably within "
        f"{100 / len(questions) ** 0.5:.0f} points of the score on all such questions. "
        f"Questions cut to fit 1,024 tokens: {cuts}."
    )
    conclude(
        whole.right,
        alone.right,
        questions,
        ahead="GPT-2 needs the passage, so it passes the test that the vanilla network failed.",
        behind="Here the passage only misleads GPT-2.",
        level="These questions cannot show that GPT-2 uses the passage. Try more of them.",
    )

# %% [markdown]
# ## Does it know the names, or copy them?
#
# A classifier's row for a name can hold knowledge about that name, and GPT-2 may even have seen the
# book. Lesson 4 took such knowledge away by renaming. This time each candidate takes the name of
# the next one, everywhere in the passage and the query. A model that knows the answer will keep to
# the old name. A model that copies from the right place will give the new one.


# %%
def exchanged(model: Model, question: Question) -> Prompt:
    """Return a prompt in which candidate k keeps its role, under the name of candidate k + 1."""
    names = gpt2.spellings(question)
    new_names = names[1:] + names[:1]
    new_name_of = dict(zip(question.candidates(), new_names, strict=True))

    def renamed(words: Sequence[str]) -> str:
        """Replace each word that has a new name, and keep the others."""
        return " ".join(new_name_of.get(word.lower(), word) for word in words)

    passage = renamed(question.passage.tokens)
    return gpt2.make_prompt(model, passage, renamed(question.query.tokens), new_names)


# %% tags=["show", "weights"]
if __name__ == "__main__":
    new_prompts = [exchanged(model, question) for question in questions]
    swapped = run_trial(model, questions, new_prompts)
    said = [prompt.candidates[k] for prompt, k in zip(new_prompts, swapped.picks, strict=True)]
    keeps_name = np.array(list(map(is_right, questions, said)))

# %% tags=["weights"]
if __name__ == "__main__":
    show_scores({"gives the new name": swapped.right, "keeps the old name": keeps_name})
    conclude(
        swapped.right,
        keeps_name,
        questions,
        ahead="GPT-2 follows the passage more often than it keeps to the name. It copies.",
        behind="GPT-2 keeps to the name more often than it follows the passage.",
        level="These questions cannot tell copying from knowing.",
    )

# %% [markdown]
# Nobody can know the invented names of a generated story, so this test says more on real text.
# There it is also harsh, because an exchange can put a thing in the place of a person.
#
# ## Where is its pointer?
#
# To copy a name, the network must attend to it. So some head may be doing what lesson 3's pointer
# does. Take the attention $α$ of one head, from the token before the gap. Let $A_k$ be the places
# in the context that hold the first token of candidate $k$, and answer with the largest total:
#
# $$
# π_k = \sum_{j \in A_k} α_j
# $$
#
# Candidates that start with the same token get the same total, and the first in the list wins. We
# score all $12 \times 12 = 144$ heads like this. The best of 144 is partly lucky, so we choose it
# on dev, and then score it on the held-out questions. Blocks and heads are counted from 0.
#
# Even a head whose attention is flat could beat guessing, because its totals count the candidates,
# as lesson 0's `max-freq` does. So a pointer must beat flat attention.


# %%
def attention_on_candidates(model: Model, prompt: Prompt, attention: Array) -> Array:
    """Add up each head's attention on each candidate's first token. (L, H, P) → π (L, H, K)"""
    first_tokens = [model.encode(" " + name)[0] for name in prompt.candidates]  # (K,)
    holds = np.array(prompt.context)[:, None] == np.array(first_tokens)  # (P, K)
    return attention @ holds


def score_heads(model: Model, questions: list[Question]) -> tuple[Array, Array]:
    """Return each head's exact match as a pointer, and its mean attention on the answer. (L, H)"""
    right = []
    on_answer = []
    for question in tqdm(questions, unit="question", leave=False, disable=None):
        prompt = gpt2.prompt_of(model, question)
        pi = attention_on_candidates(model, prompt, gpt2.run_text(model, prompt.context).attention)
        right.append(accepted(question)[pi.argmax(axis=2)])
        on_answer.append(pi @ accepted(question))
    return 100 * np.mean(right, axis=0), np.mean(on_answer, axis=0)


def rank_heads(exact_match: Array, on_answer: Array) -> list[tuple[int, int]]:
    """Return every (block, head), best first. Attention on the answer decides between equals."""
    heads = [(layer, head) for layer, head in np.ndindex(exact_match.shape)]
    return sorted(heads, key=lambda head: (exact_match[head], on_answer[head]), reverse=True)


# %% tags=["show", "weights"]
if __name__ == "__main__":
    # With no test split, dev is the held-out part. The training questions are as new to GPT-2.
    choosing = lesson.data.dev if lesson.data.test else lesson.data.train
    dev = gpt2.sample(choosing.questions, lesson.sample_size, lesson.seed)
    dev_scores, on_answer = score_heads(model, dev)
    ranking = rank_heads(dev_scores, on_answer)
    best = ranking[0]

    totals = []  # for each held-out question, the best head's π (K,)
    for prompt, attention in zip(prompts, whole.attention, strict=True):
        totals.append(attention_on_candidates(model, prompt, attention)[best])
    one_head = np.array([accepted(q)[pi.argmax()] for q, pi in zip(questions, totals, strict=True)])

    counts = [attention_on_candidates(model, p, np.ones(len(p.context))) for p in prompts]
    flat = np.array([accepted(q)[pi.argmax()] for q, pi in zip(questions, counts, strict=True)])

# %% tags=["weights"]
if __name__ == "__main__":
    head_name = f"block {best[0]}, head {best[1]}"
    top = [[f"{h[0]}, {h[1]}", f"{dev_scores[h]:.1f}", f"{on_answer[h]:.2f}"] for h in ranking[:5]]
    show_table([["block, head", "dev EM", "attention on the answer"], *top])
    pointer = lesson.train("pointer", "pointer")
    places = [lesson.questions.index(question) for question in questions]
    ours = pointer.right[places]
    pointers = {head_name: one_head, "flat attention": flat, "lesson 3's pointer": ours}
    show_scores({"GPT-2": whole.right, **pointers})
    say("Is that one head better than flat attention?")
    conclude(
        one_head,
        flat,
        questions,
        ahead="It is a pointer, although nobody trained it to be one.",
        behind="It finds the answer less often than counting does.",
        level="These questions cannot show that it points.",
    )
    numbers = [str(n) for n in range(max(dev_scores.shape))]
    lead = dev_scores - 100 * np.mean([accepted(question).mean() for question in dev])
    grid = plots.heat_map(
        lead, numbers, "dev EM above guessing", 100, xlabel="head", ylabel="block"
    )
    about = "generated data" if lesson.held_out.generated else lesson.data.name
    lesson.plot("heads", grid, about=about)

# %% [markdown]
# Lesson 3's pointer was trained on this data set, and sees both sides of the gap. The head sees
# only the left side. Here are the two on one question: first the pointer's best windows, and then
# the tokens to which the head attends most. Many heads put their spare attention on the start of
# the text, since a softmax must put it somewhere.

# %% tags=["weights"]
if __name__ == "__main__":
    # If possible, show a question on which both are right, and the head does not win by a tie.
    no_tie = np.array([(pi == pi.max()).sum() == 1 for pi in totals])
    head_wins = one_head & no_tie
    both_win = head_wins & ours
    preferred = both_win if both_win.any() else head_wins
    shown = int(preferred.argmax())  # the first such question
    show_reading(pointer.readings[places[shown]])
    context, alpha = prompts[shown].context, whole.attention[shown][best]
    found = {}
    for j in np.argsort(-alpha)[:4].tolist():
        before, after = context[max(j - 5, 0) : j], context[j + 1 : j + 4]
        token = model.decode([context[j]]) or "the start of the text"
        found[f"{alpha[j]:.3f} at {j}"] = f"{model.decode(before)}{{{token}}}{model.decode(after)}"
    show_values(found)

# %% [markdown]
# ## Does it use its pointers?
#
# A head may look at the answer, and yet the network may ignore what the head reads. To find out, we
# switch off the 12 heads that point best. Head $h$ reaches the rest of the network only through
# its $d$ rows of $W_O$, so we set those to 0. Losing any heads may lower the score, so for
# comparison we switch off as many other heads at random.


# %%
def without_heads(model: Model, heads: list[tuple[int, int]]) -> Model:
    """Return a copy of the model in which these heads add nothing to their block's output."""
    blocks = [dict(weights) for weights in model.blocks]
    for layer, head in heads:
        W_O = blocks[layer]["attn.c_proj.weight"].copy()  # (D, D)
        d = len(W_O) // model.heads
        W_O[head * d : (head + 1) * d] = 0
        blocks[layer]["attn.c_proj.weight"] = W_O
    return model._replace(blocks=blocks)


# %% [markdown]
# **Try it.** Predict the two scores.

# %% tags=["show", "answer", "weights"]
if __name__ == "__main__":
    n = max(1, len(ranking) // 12)
    others = [ranking[i] for i in rng.choice(range(n, len(ranking)), n, replace=False)]
    best_off = run_trial(without_heads(model, ranking[:n]), questions, prompts)
    others_off = run_trial(without_heads(model, others), questions, prompts)

# %% tags=["answer", "weights"]
if __name__ == "__main__":
    damaged = {f"without {n} others": others_off.right, f"without the best {n}": best_off.right}
    show_scores({"all heads": whole.right, **damaged})
    conclude(
        others_off.right,
        best_off.right,
        questions,
        ahead="The score depends on the pointing heads more than on these others.",
        behind="These other heads matter more. One of them may prepare what the pointers look for.",
        level="This run cannot show that the score depends on these heads. There may be too few "
        "questions, or other heads may do the same job.",
    )

# %% [markdown] tags=["answer"]
# This result depends on the data. In [the manual's runs](../docs/gpt2.md), the generated stories
# need the best heads, but CBT-NE's books lose almost nothing without them. Other heads may take
# over there, and the words after the gap may be enough to judge a candidate. So finding a head that
# points does not show that the network needs it.

# %% [markdown]
# ## Why it can read
#
# Our classifier failed on a new name because that name's row had never been taught to win. GPT-2
# has a way around that. A head attends to the name's token in the passage, and reads a value that
# was made from that token's vector. The logits are dot products with the same vectors. So what was
# read can raise the score of the token that it was read from, whichever token that is. Lesson 4
# said that a classifier could in principle learn to be a pointer in this way.
#
# Two things favour it here. Web pages are full of rare names that come twice, and only copying can
# predict the second mention. And its attention can be sharp, because its scores have no ceiling,
# where our cosine stopped at 1. This is an explanation, and our experiments test only part of it.
# GPT-2 also knows much about English, which no pointer does.
#
# ## Exercises
#
# **Code.** Close this lesson, and fill in `lessons/exercises/e12_gpt2.py`: the causal mask,
# splitting and joining the heads, the block, and a candidate's score. Marking needs no weights.
#
#     python -m lessons.check 12
#
# **On paper.** A context has $P$ tokens, and each of $K$ endings has $T$. Count the tokens that run
# through the blocks with a pass for each candidate, and with the key-value cache. What does their
# ratio tend to for a long passage? Then count the numbers that the cache holds for the context.
#
# **Check.** For P = 450, K = 10 and T = 15, the ratio is 7.75. The cache holds 8.29 million
# numbers.
#
# **Experiment.** Score each candidate by its own tokens only, without the rest of the query. Which
# questions are lost? Then switch off one whole block's heads at a time. Are the blocks that matter
# most the ones that point best?

# %%
if __name__ == "__main__":
    lesson.end()
