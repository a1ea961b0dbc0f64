"""A program with no ids and no batches: one question at a time, on dictionaries of vectors."""

import copy
import random
import re
from collections import defaultdict

import numpy as np


def sentences(text):
    return [re.findall(r"\[\[.*?\]\]|\S+", part) for part in text.lower().split("\n\n")]


def prepare(model, record):
    passage, query = sentences(record["passage"]), sentences(record["query"])
    names = []
    for sentence in passage + query:
        names += [t for t in dict.fromkeys(sentence) if t.startswith("[[") and t not in names]
    label = {name: name for name in names}
    if model in ("anonymized", "attention-feat"):
        label = {name: f"[[@entity{i}]]" for i, name in enumerate(names)}

    def bag(sentence, i):
        return [label.get(t, t) for t in sentence[max(0, i - 2) : i + 3] if t != "@placeholder"]

    memory = [(t, bag(s, i)) for s in passage for i, t in enumerate(s) if t in label]
    [gap] = [bag(s, s.index("@placeholder")) for s in query if "@placeholder" in s]
    candidates = list(dict.fromkeys(owner for owner, _ in memory))
    right = [name for a in record.get("answer", []) if (name := f"[[{a.lower()}]]") in candidates]
    return gap, memory, candidates, label, right[0] if right else None


def softmax(x):
    e = np.exp(x - x.max())
    return e / e.sum()


def mean(table, bag):
    return sum(table[token] for token in bag) / len(bag)


def spread(table, bag, gradient):
    for token in bag:
        table[token] = table[token] + gradient / len(bag)


def one_question(model, question, w, grads=None, share=1.0):
    """The loss and the predicted name. With `grads`, this adds its share of the gradients."""
    gap, memory, candidates, label, target = question
    q, p = mean(w["E"], gap), np.array([mean(w["E"], bag) for _, bag in memory])
    nq, n = np.sqrt(q @ q + 1e-8), np.sqrt((p * p).sum(1) + 1e-8)
    s = p @ q / (nq * n)
    alpha = softmax(s)
    best, d_q = memory[alpha.argmax()][0], 0 * q
    if model == "pointer":
        if grads is None:
            return None, best
        mine = np.array([owner == target for owner, _ in memory])
        loss, d_alpha = -np.log(alpha[mine].sum()), -share * mine / alpha[mine].sum()
    else:
        values = np.array([mean(w["E_prime"], bag) for _, bag in memory])
        o = alpha @ values
        h = np.concatenate([o, q, o + q, o * q])
        z = np.array([w["W"][label[c]] @ h + w["b"][label[c]] for c in candidates])
        if model == "attention-feat":
            z = z + [w["W_phi"][label[c]][label[best]] for c in candidates]
        if grads is None:
            return None, candidates[z.argmax()]
        y, d_h = softmax(z), 0
        loss = -np.log(y[candidates.index(target)])
        for c, y_c in zip(candidates, y, strict=True):
            d_z = share * (y_c - (c == target))
            grads["b"][label[c]] += d_z
            grads["W"][label[c]] += d_z * h
            grads["W_phi"][label[c]][label[best]] += d_z
            d_h = d_h + d_z * w["W"][label[c]]
        g1, g2, g3, g4 = np.split(d_h, 4)
        d_o, d_q = g1 + g3 + g4 * q, g2 + g3 + g4 * o
        d_alpha = values @ d_o
        for a, (_, bag) in zip(alpha, memory, strict=True):
            spread(grads["E_prime"], bag, a * d_o)
    d_s = alpha * (d_alpha - alpha @ d_alpha)
    for j, (_, bag) in enumerate(memory):
        spread(grads["E"], bag, d_s[j] * (q / (nq * n[j]) - s[j] * p[j] / n[j] ** 2))
        d_q = d_q + d_s[j] * (p[j] / (nq * n[j]) - s[j] * q / nq**2)
    spread(grads["E"], gap, d_q)
    return loss, None


def batch_gradients(model, questions, w):
    grads = {name: defaultdict(float) for name in ("E", "E_prime", "W", "b")}
    grads["W_phi"] = defaultdict(lambda: defaultdict(float))
    losses = [one_question(model, x, w, grads, 1 / len(questions))[0] for x in questions]
    return np.mean(losses), grads


def gradients(model, records, weights):
    return batch_gradients(model, [prepare(model, record) for record in records], weights)


def adam(table, gradient, moments, t):
    for key in table:
        if isinstance(table[key], dict):
            adam(table[key], gradient[key], moments.setdefault(key, {}), t)
            continue
        g = gradient[key]
        m, v = moments.get(key, (0, 0))
        m, v = moments[key] = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
        table[key] = table[key] - 0.005 * m / (1 - 0.9**t) / (np.sqrt(v / (1 - 0.999**t)) + 1e-8)


def fit(model, epochs, dev, w):
    moments, t = {}, 0
    best, best_score = w, -1
    for batches in epochs:
        for batch in batches:
            t += 1
            adam(w, batch_gradients(model, batch, w)[1], moments, t)
        score = sum(one_question(model, x, w)[1] == x[-1] for x in dev)
        if score > best_score:
            best, best_score = copy.deepcopy(w), score
    return best


def trained(model, epochs, dev, weights):
    epochs = [[[prepare(model, r) for r in batch] for batch in epoch] for epoch in epochs]
    return fit(model, epochs, [prepare(model, r) for r in dev], weights)


def answers(model, train, dev, test):
    rng, shuffler = np.random.default_rng(0), random.Random(0)
    w = {name: defaultdict(lambda: rng.normal(0, 0.1, 50)) for name in ("E", "E_prime")}
    w |= {"W": defaultdict(lambda: rng.normal(0, 0.01, 200)), "b": defaultdict(float)}
    w["W_phi"] = defaultdict(lambda: defaultdict(float))
    train, dev, test = ([prepare(model, r) for r in split] for split in (train, dev, test))
    orders = [shuffler.sample(train, len(train)) for _ in range(3)]
    epochs = [[order[i : i + 32] for i in range(0, len(order), 32)] for order in orders]
    best = fit(model, epochs, dev, w)
    return [one_question(model, x, best)[1].strip("[]") for x in test]
