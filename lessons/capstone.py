# %% [markdown]
# # Capstone: A remedy of your own
#
# **What would you change, and how would you know that it helped?**
#
# Lessons 3 to 5 all took the same steps: find a failure, explain it, change one thing, check the
# gradient, and run a control. Now you take them. This file is a template. It runs as it stands,
# with a small example remedy. Replace the example with your own, in this file or in its notebook.
# You need only lessons 0 to 5.

# %%
from functools import partial

import numpy as np

from lessons.kit import begin, say, show_arrays, show_errors, show_reading, show_values
from lessons.kit.results import Result
from lessons.l00_task import Array, Dict, Function, encode_all, parse
from lessons.l02_vanilla import check_gradients, fit, initial_weights, tiny_problem
from lessons.l03_pointer import pointer
from lessons.l05_attention_feature import network

# %% tags=["show"]
if __name__ == "__main__":
    lesson = begin("capstone", data="toy-clinic:questions=1500", epochs=3)
    lesson.introduce()

# %% [markdown]
# ## Step 1: find a failure
#
# While you design, use the dev questions only. A test score that has guided a choice is no longer a
# test. Set `FINAL` to True once, when your remedy is finished.

# %%
FINAL = False

# %% tags=["show"]
if __name__ == "__main__":
    data = {split: [parse(r) for r in records] for split, records in lesson.records.items()}
    data["test"] = data["test" if FINAL else "dev"]
    examples, words, labels = encode_all(data)

    def run(name: str, model: Function, extra: Dict, seed: int, point: bool = False) -> Result:
        """Train from the pointer's start, with any `extra` weights."""
        E = initial_weights(len(words), 1, 50, np.random.default_rng(seed))["E"]
        fitted = fit(model, {"E": E} | extra, data, examples, lesson.epochs, seed, point)
        return lesson.result(f"{name}, seed {seed}", fitted)

    seeds = range(lesson.seed, lesson.seed + 3)
    pointers = [run("pointer", partial(network, head=pointer), {}, s, point=True) for s in seeds]
    for i in np.flatnonzero(~pointers[0].right)[:2]:  # read twenty, not two
        show_reading(pointers[0].readings[i])

# %% [markdown]
# ## Step 2: write the remedy
#
# Write down the failure in one sentence, and what your change should do to it. Here are some ideas:
#
# - Learn the scale $g$ of lesson 5.
# - Give each of a window's five places a weight, so that near words count for more.
# - Leave the centre out of the windows that are compared with the query.
# - Compare the words to the left and the words to the right separately.
# - Lower the score of a candidate that the query already names.
#
# **The example.** The pointer cannot prefer an entity for coming early, although lesson 4 showed
# that early entities are often the answer. Candidates are in order of first mention, so we add one
# weight, $θ$:
#
# $$
# z_k = \log π_k - θ \log(1 + k) \qquad \frac{∂L}{∂θ} = -\sum_k \frac{∂L}{∂z_k} \log(1 + k)
# $$
#
# It answers with the largest $z_k$, and uses lesson 5's scale so that the totals $π_k$ can differ.
# To change the encoding or the attention, copy `network` from lesson 5 into this cell and edit it.


# %%
def my_weights() -> Dict:
    """The weights that the remedy adds to E, as they start."""
    return {"theta": np.zeros(1, np.float32)}


def my_head(w: Dict, batch: Dict, q: Array, alpha: Array) -> tuple[Array, Function]:
    z, pointer_backward = pointer(w, batch, q, alpha)  # (B, K)
    lateness = np.log1p(np.arange(z.shape[1], dtype=z.dtype))  # (K,)

    def backward(d_z: Array) -> tuple[Array, Array, Dict]:
        d_q, d_alpha, gradients = pointer_backward(d_z)
        return d_q, d_alpha, gradients | {"theta": -(d_z * lateness).sum().reshape(1)}

    return z - w["theta"] * lateness, backward


my_model = partial(network, head=my_head, scale=10)
control_model = partial(network, head=pointer, scale=10)  # all of my_model but the one new idea

# %% [markdown]
# ## Step 3: check the gradient
#
# The check uses random values for the new weights, because a zero can hide a mistake. The run stops
# here unless every row says ok. Then break your backward pass on purpose, to see that the check
# notices.

# %% tags=["show"]
if __name__ == "__main__":
    rng = np.random.default_rng(lesson.seed)
    tiny, batch, answer = tiny_problem(rng)
    new = {name: rng.normal(0, 0.5, weight.shape) for name, weight in my_weights().items()}
    errors = check_gradients(my_model, {"E": tiny["E"]} | new, batch, answer)
    show_errors(errors)
    assert errors.keys() == {"E", *new}, "backward must return a gradient for every weight"
    assert all(error <= 1e-5 for error in errors.values()), "mend the gradient before you train"

# %% [markdown]
# ## Step 4: several seeds, and a control
#
# The example differs from the pointer in three ways: the scale, the way that it picks its answer,
# and $θ$. The control has the first two. Only the lead over the control belongs to the new idea.

# %% tags=["show"]
if __name__ == "__main__":
    controls = [run("control", control_model, {}, seed) for seed in seeds]
    remedies = [run("my remedy", my_model, my_weights(), seed) for seed in seeds]

# %%
if __name__ == "__main__":
    groups = {"pointer": pointers, "control": controls, "my remedy": remedies}
    scores = {name: [r.scores["all"]["em"] for r in group] for name, group in groups.items()}
    heading = [f"{'test' if FINAL else 'dev'} EM", *(f"seed {seed}" for seed in seeds), "mean"]
    show_arrays({name: [*ems, np.mean(ems)] for name, ems in scores.items()}, heading, digits=1)
    for name in ("pointer", "control"):
        signs = [lesson.compare(*pair) for pair in zip(remedies, groups[name], strict=True)]
        say(
            f"> Of {len(signs)} seeds, my remedy is ahead of the {name} in {signs.count(1)}, and "
            f"behind it in {signs.count(-1)}."
        )

# %% [markdown]
# ## Step 5: look at what changed
#
# A score does not say why. Look first at what the new weights learned: if they are still near their
# start, the remedy has hardly been tried. The attention page shows both models on every question.
# Filter for the questions on which they disagree. Are the repaired ones of the kind that you set
# out to repair?

# %% tags=["show"]
if __name__ == "__main__":
    show_values({name: str(remedies[0].run.weights[name]) for name in my_weights()})
    lesson.attention_page(pointers[0], remedies[0], file="capstone.html")

# %% [markdown]
# ## Step 6: report
#
# Set `FINAL` to True, and run once more. If you can, also run with `--data medmentions-cloze`,
# since generated text is no evidence about real text. Hand in this file, the attention page and a
# report of two pages. A remedy that fails can earn full marks.
#
# | Part (points) | Full marks need |
# |---|---|
# | Failure (3) | Examples of one kind of mistake, how common it is, and a cause |
# | Derivation (4) | The forward equation and every new gradient, with shapes |
# | Code (4) | A gradient check that passes, and fails on a planted mistake |
# | Experiment (5) | Three seeds, the pointer, a control, choices on dev, and one run on test |
# | Conclusion (4) | No claim beyond the noise, evidence from the page, and what is still wrong |

# %%
if __name__ == "__main__":
    say("If you came here from lesson 5, the course goes on. Next: python -m lessons.l06_flattery")
