"""Each student's homework is put together from these parts, which are all forward passes.

Each part is a few lines of NumPy, in which `{c}` is a constant drawn for the student. All are
smooth and have six to eight operations, so that no draw is much harder than another.

The order of the parts decides who gets which. Changing it changes homework that is already set.
"""

# Two vectors {x} and {y} (B, d) → g (B, d)
GATES = (
    "z = 1 / (1 + np.exp(-{c} * {y}))\ng = z * {x} + {y}",
    "z = np.exp({c} * {y})\ng = np.tanh({x}) * z / (1 + z)",
    "z = 1 / (1 + np.exp(-{c} * {x}))\ng = z * {x} * {y}",
    "z = np.log(1 + np.exp({c} * {x}))\ng = z * ({x} + {y})",
    "z = np.exp(-{c} * ({x} - {y}) ** 2)\ng = z * {x} + {y}",
    "z = np.tanh({c} * {x} * {y})\ng = {x} + z * np.tanh({y})",
    "z = 1 + {c} * {y}**2\ng = {x} + {x} * {y} / z",
    "z = np.sqrt({c} + {x}**2 + {y}**2)\ng = {x} / z",
)

# A query k (B, 1, d) and windows p (B, M, d) → scores s (B, M)
SIMILARITIES = (
    "r = ((k - p) ** 2).sum(axis=2)\ns = -np.sqrt(r + {c})",
    "r = ((k - p) ** 2).sum(axis=2)\ns = 4 / (1 + {c} * r)",
    "r = (k * p).sum(axis=2)\ns = np.log(1 + (r + {c}) ** 2)",
    "r = np.tanh(k + {c} * p)\ns = (r * k * p).sum(axis=2)",
    "r = (k**2 + p**2).sum(axis=2)\ns = (k * p).sum(axis=2) / (r + {c})",
    "r = np.sqrt((p**2).sum(axis=2) + {c})\ns = (k * p).sum(axis=2) / r",
    "r = np.log(np.cosh({c} * k - p))\ns = -r.sum(axis=2)",
    "r = np.exp({c} * k * np.tanh(p))\ns = np.log(r.sum(axis=2))",
)

# Scores s (B, M) → attention alpha (B, M)
_TOTAL = "e.sum(axis=1, keepdims=True)"
NORMALISATIONS = (
    f"e = np.exp(2 * np.tanh(s))\nalpha = e / ({{c}} + {_TOTAL})",
    f"e = 1 / ({{c}} + np.exp(-s))\nalpha = e / {_TOTAL}",
    f"e = np.log(1 + np.exp({{c}} * s))\nalpha = e / {_TOTAL}",
    f"e = (s + 1) ** 2 + {{c}}\nalpha = e / (1 + {_TOTAL})",
    "e = np.exp({c} * s)\nalpha = e / np.sqrt((e**2).sum(axis=1, keepdims=True))",
    f"e = np.exp({{c}} * np.arctan(s))\nalpha = e / np.sqrt({_TOTAL})",
    f"e = s + np.sqrt(s**2 + {{c}})\nalpha = e / {_TOTAL}",
    f"e = 1 + s + {{c}} * s**2\nalpha = e / {_TOTAL}",
)

# Attention a (B, M, 1) and windows p (B, M, d) → o (B, d)
POOLINGS = (
    "m = (a * np.exp({c} * p)).sum(axis=1)\no = np.log(1 + m)",
    "m = (a * (p + 1) ** 2).sum(axis=1)\no = np.sqrt(m + {c})",
    "m = (a * p).sum(axis=1)\no = m / ({c} + (a**2).sum(axis=1))",
    "m = (a * np.tanh({c} * p)).sum(axis=1)\no = m + m**2",
    "m = (a * p).sum(axis=1)\no = m / np.sqrt({c} + m**2)",
    "m = np.tanh({c} * a * p).sum(axis=1)\no = m * np.exp(m)",
    "m = (a * p).sum(axis=1)\no = (a * p**2).sum(axis=1) - {c} * m",
    "m = (np.sqrt(a) * p).sum(axis=1)\no = np.tanh({c} * m) + m",
)

# A prediction {x} and a target t, of one shape → a loss for each question (B,)
LOSSES = (
    "f = np.sqrt({c} + ({x} - t) ** 2)\nloss = (t * f).sum(axis=1)",
    "f = 1 + {c} * ({x} - t) ** 2\nloss = np.log(f).sum(axis=1)",
    "f = np.log(1 + np.exp({c} * {x}))\nloss = (f - t * {x}).sum(axis=1)",
    "f = ({x} ** 2).sum(axis=1) + {c}\nloss = -({x} * t).sum(axis=1) / f",
    "f = (({x} - t) ** 2).sum(axis=1)\nloss = np.log({c} + np.sqrt(f))",
    "f = np.exp({c} * {x} * (1 - t))\nloss = np.log(f.sum(axis=1))",
    "f = np.cosh({c} * ({x} - t))\nloss = np.log(f.sum(axis=1)) ** 2",
    "f = ({x} - t) ** 2\nloss = (t * f / ({c} + f)).sum(axis=1)",
)
