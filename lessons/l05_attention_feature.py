# %% [markdown]
# # Lesson 5: The attention feature
#
# **The classifier and the pointer attend in the same way. Why should one do worse?**
#
# The pointer asks only which window has most attention. The classifier gets o = Σ_j α_j p'_j, a
# blend of them all, and for a blend it matters by how much the best window wins. The paper
# measured that: on average, the largest attention weight was 0.016. We will see that it could
# not have been much else.

# %%
from dataclasses import replace

import numpy as np

from lessons import l03_pointer, l04_anonymization
from lessons.kit import begin, plots, say, show_code, show_reading, show_table
from minimemnet.backend import Array
from minimemnet.models.attention_feature import AttentionFeature, BiasOnly
from minimemnet.models.best_window import BestWindow
from minimemnet.nn import selection

# %%
if __name__ == "__main__":
    lesson = begin(5)  # in a notebook, try begin(5, data="toy-stories", seed=1)
    lesson.introduce()

# %% [markdown]
# ## The failure
#
# We train lesson 4's classifier, and look for a question on which it finds the right window and
# gives the wrong answer. Look at the size of the weights.

# %%
if __name__ == "__main__":
    anonymized = lesson.train("anonymized", l04_anonymization.STAGE)
    wasted = anonymized.looked_right & ~anonymized.right
    say(f"There are {wasted.sum():,} such questions among the {len(wasted):,}.")
    example = lesson.example(wasted)
    show_reading(anonymized.readings[example])

# %% [markdown]
# ## Attention is flat, and must be
#
# Would longer training sharpen it? A cosine lies between -1 and 1. The best that can happen to one
# of n windows is to score 1 while all the others score -1. Then its weight is
#
#     α_max = e / (e + (n - 1) / e) = e² / (e² + n - 1)
#
# No window can ever have more, whatever the embeddings are. No window can even have more than
# e² ≈ 7.4 times the weight of another. With the paper's 300 windows the ceiling is 0.024, so at
# least 97.6% of the blend comes from other windows. The paper reports flat attention as something
# that it observed, but it is built into Eq. 2.


# %%
def ceiling(n: Array) -> Array:
    """The most attention that one of n windows can have."""
    return np.asarray(np.e**2 / (np.e**2 + n - 1))


# %%
if __name__ == "__main__":
    sizes = np.array([2, 5, 10, 30, 100, 300])
    show_table([["windows", *map(str, sizes)], ["ceiling", *(f"{x:.3f}" for x in ceiling(sizes))]])
    n = np.array([len(reading.attention) for reading in anonymized.readings])
    peaks = np.array([reading.attention.max() for reading in anonymized.readings])
    say(
        f"> Our questions have {n.mean():.0f} windows on average. The largest weight averages "
        f"{peaks.mean():.3f}, where even attention would give {(1 / n).mean():.3f} and the ceiling "
        f"is {ceiling(n).mean():.3f}. The nearest that any question comes to its ceiling is "
        f"{(peaks / ceiling(n)).max():.0%}."
    )
    weights = np.sort(anonymized.readings[example].attention)[::-1]
    levels = {
        "attention": weights,
        "ceiling": np.full(len(weights), ceiling(np.array(len(weights)))),
        "even attention": np.full(len(weights), 1 / len(weights)),
    }
    curves = {name: dict(enumerate(level, 1)) for name, level in levels.items()}
    lesson.plot("flat", plots.lines(curves, "windows of one question, best first", "weight"))

# %% [markdown]
# So in a long passage o is close to the plain average of the windows, whatever the query asks. The
# pointer does not care, because a window that wins by a hair still wins.
#
# ## The remedy
#
# Then let us tell the classifier who won. The paper's Eq. 5 turns lesson 3's rule into a
# **feature**: a vector φ with a place for each of the C labels, all 0 but for a 1 at the label in
# the centre of the best window. It is set beside the classifier's other inputs. That is the same
# as giving it a block of weights of its own, which starts at zero:
#
#     z_k = W[c_k]·h + b[c_k] + W_φ[c_k]·φ          φ: (B, C)   W_φ: (C, C)
#
# This needs lesson 4's numbering. With the paper's 567,000 names, W_φ would fill 1.3 terabytes.

# %%
STAGE = replace(l04_anonymization.STAGE, head=AttentionFeature(l04_anonymization.STAGE.head))

# %% [markdown]
# ## Its gradient
#
# The new term is one more output layer, with φ in the place of h. From lesson 2,
#
#     d_W_φ[c] = Σ d_z[k] φ           over the batch's candidates whose label is c
#
# φ has a single 1, at the winner w, so a question changes only column w: W_φ[c, w] falls by an
# amount that grows with y_c, and rises if c is the answer. This entry learns how much to believe
# in c when the pointer says w. If the pointer is often right, the diagonal will grow.
#
# What about d_α? Nudge the attention a little, and the same window still wins, so φ stays as it
# is. **The gradient of an argmax is zero**, except at a tie, where it has none. The feature can be
# used, but it cannot teach the attention anything. E still learns, through o and q.

# %%
if __name__ == "__main__":
    show_code(selection.hard_attention, AttentionFeature.forward)
    lesson.check(STAGE)
    feature = lesson.train("attention-feat", STAGE)
    W_phi = lesson.backend.to_host(feature.run.weights["W_phi"])[1:6, 1:6]  # label 0 is padding
    labels = feature.run.vocabulary.labels[1:6]
    say("A corner of the trained W_φ. Each column is a winner, and each row a candidate.")
    rows = [[label, *(f"{x:.2f}" for x in row)] for label, row in zip(labels, W_phi, strict=True)]
    show_table([["", *labels], *rows])
    lesson.table(anonymized, feature)
    lesson.compare(
        feature,
        anonymized,
        ahead="The attention knew something that the blend did not pass on.",
        behind="On this data the feature does harm.",
        level="On this data we cannot see that the feature helps.",
    )
    say(
        f"Of the {wasted.sum():,} questions whose best window went to waste, this model gets "
        f"{feature.right[wasted].sum():,}. Here is what it makes of the one that we looked at."
    )
    show_reading(feature.readings[example])

# %% [markdown]
# ## Two controls
#
# **Is the blend still of any use?** Drop o and q, and keep the feature and the bias. Now the only
# path from E to the loss runs through the argmax, so E gets no gradient at all. Watch for that in
# the check below. This model is an untrained pointer with a small classifier on top.
#
# **Is it the feature that matters, or only the choice of one window?** Eq. 6 adds no feature. It
# replaces the blend with the best window: o = p'_i, where i = argmax α. That is lesson 2's weighted
# sum with weights of 0 and 1, so d_p'_i = d_o, and the other windows get nothing.

# %%
FEATURE_ONLY = replace(STAGE, head=AttentionFeature(BiasOnly()))
BEST_WINDOW = replace(STAGE, head=BestWindow(l04_anonymization.STAGE.head))

# %%
if __name__ == "__main__":
    lesson.check(FEATURE_ONLY)
    alone = lesson.train("attention-feat-only", FEATURE_ONLY)
    best = lesson.train("best-window", BEST_WINDOW)
    pointer = lesson.train("pointer", l03_pointer.STAGE)
    lesson.table(anonymized, feature, alone, best, pointer)
    lesson.compare(
        feature,
        alone,
        ahead="So o and q earn their place, as inputs or as the only way to train E.",
        behind="As in the paper, the classifier is better off without o and q.",
        level="We cannot see that o and q add anything to the feature.",
    )
    lesson.compare(best, anonymized, ahead="One window tells the classifier more than all of them.")
    lesson.compare(best, feature, level="Either way of naming the winner may serve.")
    lesson.compare(
        feature,
        pointer,
        ahead="The classifier adds something to the rule that it was given.",
        behind="After two remedies, the classifier still trails the rule that it borrows.",
        level="Two remedies have not shown a gain over the plain pointer.",
    )
    lesson.plot_training(anonymized, feature, alone, best, pointer)
    lesson.plot_scores(anonymized, feature, alone, best, pointer)

# %% [markdown]
# ## What is still wrong
#
# We have gone round the flat attention without curing it, and the argmax passes back no gradient
# that could improve the choice. The paper's remedies end here. Lesson 9 lifts the ceiling itself.
#
# You can now say why the memory network failed. **Its output layer ties what it learns to single
# names, and its attention is too flat to carry the choice of a window to that layer.** One puzzle
# is left: the same network had been a success on another benchmark.
#
# ## Exercises
#
# **Code.** Fill in the three functions of lessons/exercises/e05_attention_feature.py.
#
#     python -m lessons.check 5
#
# **On paper.** Multiply the cosine by a constant g > 0 before the softmax. Derive the new ceiling.
# How large must g be for one of 300 windows to be able to reach 0.9? And how large if, as is more
# realistic, the other windows have cosine 0 and not -1?
#
# **Experiment.** The ceiling says that a blend suffers more as passages grow. Test that with
# --data toy-clinic:candidates=4, then 12, then 60, and follow the gap between anonymized and
# best-window. Then give `AttentionFeature` the argument select=selection.soft_attention, so that
# φ holds each label's summed attention. What does that do to E's gradient, and to the score?

# %%
if __name__ == "__main__":
    lesson.end()
