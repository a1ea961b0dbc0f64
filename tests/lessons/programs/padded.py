"""A program of padded batches in float32. Ids are alphabetical, and padding is the last of them."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np

TOKEN = re.compile(r"\[\[[^\]]*\]\]|[^\s]+")


@dataclass
class Item:
    query: list
    windows: list
    names: list
    labels: list
    target: int


def read(record, numbered):
    texts = [[TOKEN.findall(s) for s in record[k].lower().split("\n\n")] for k in KEYS]
    entities = [[t for s in text for t in s if t[:2] == "[["] for text in texts]
    names = list(dict.fromkeys(entities[0]))
    order = list(dict.fromkeys(entities[0] + entities[1]))
    new = {name: f"[[@entity{order.index(name)}]]" for name in order} if numbered else {}
    found = []
    for text, is_centre in zip(texts, (names.__contains__, "@placeholder".__eq__), strict=True):
        rows = [[None, None, *s, None, None] for s in text]
        cuts = [r[i - 2 : i + 3] for r in rows for i in range(2, len(r) - 2) if is_centre(r[i])]
        found.append([[None if t == "@placeholder" else new.get(t, t) for t in c] for c in cuts])
    accepted = ["[[" + answer.lower() + "]]" for answer in record.get("answer", [])]
    target = next((names.index(name) for name in accepted if name in names), 0)
    return Item(found[1][0], found[0], names, [new.get(name, name) for name in names], target)


KEYS = ("passage", "query")


class Network:
    def __init__(self, model, splits):
        self.model = model
        self.splits = [[read(r, model.startswith("a")) for r in split] for split in splits]
        items = [item for split in self.splits for item in split]
        tokens = {t for item in items for bag in [item.query, *item.windows] for t in bag if t}
        self.words = {t: i for i, t in enumerate(sorted(tokens))}
        self.labels = {c: i for i, c in enumerate(sorted({c for x in items for c in x.labels}))}

    def arrays(self, items):
        M, K = max(len(x.windows) for x in items), max(len(x.labels) for x in items)
        ids = np.full((len(items), 1 + M, 5), -1)
        owners, labels = np.full((len(items), M), -1), np.full((len(items), K), -1)
        for b, x in enumerate(items):
            for j, bag in enumerate([x.query, *x.windows]):
                ids[b, j] = [self.words[t] if t else -1 for t in bag]
            owners[b, : len(x.windows)] = [x.labels.index(bag[2]) for bag in x.windows]
            labels[b, : len(x.labels)] = [self.labels[c] for c in x.labels]
        return ids, owners, labels

    def run(self, items):
        """The loss, the gradients and the picks."""
        w, B, (ids, owners, labels) = self.w, len(items), self.arrays(items)
        rows, target = np.arange(B), np.array([x.target for x in items])
        share = (ids >= 0) / np.maximum((ids >= 0).sum(2, keepdims=True), 1)
        share = share[..., None].astype(np.float32)
        bags = (w["E"][ids] * share).sum(2)
        length = np.sqrt((bags**2).sum(2, keepdims=True) + 1e-8)
        unit = bags / length
        e = np.exp((unit[:, :1] * unit[:, 1:]).sum(2)) * (owners >= 0)
        alpha = e / e.sum(1, keepdims=True)
        picks = owners[rows, alpha.argmax(1)]
        g, d_bags = {name: np.zeros_like(x) for name, x in w.items()}, np.zeros_like(bags)
        if self.model == "pointer":
            mine = owners == target[:, None]
            right = (alpha * mine).sum(1)
            d_alpha = -1.0 * mine / right[:, None] / B
        else:
            values, q = (w["E_prime"][ids] * share).sum(2)[:, 1:], bags[:, 0]
            o = (alpha[..., None] * values).sum(1)
            h = np.hstack([o, q, o + q, o * q])
            z = (w["W"][labels] * h[:, None]).sum(2) + w["b"][labels]
            pair = labels, labels[rows, picks][:, None]
            if "W_phi" in w:
                z = z + w["W_phi"][pair]
            z = np.where(labels >= 0, z, -np.inf)
            y = np.exp(z - z.max(1, keepdims=True))
            y /= y.sum(1, keepdims=True)
            right, picks = y[rows, target], y.argmax(1)
            d_z = (y - np.eye(y.shape[1])[target]) / B
            if "W_phi" in w:
                np.add.at(g["W_phi"], pair, d_z)
            np.add.at(g["b"], labels, d_z)
            np.add.at(g["W"], labels, d_z[..., None] * h[:, None])
            g1, g2, g3, g4 = np.hsplit((d_z[..., None] * w["W"][labels]).sum(1), 4)
            d_o, d_bags[:, 0] = g1 + g3 + g4 * q, g2 + g3 + g4 * o
            d_values = alpha[..., None] * d_o[:, None]
            np.add.at(g["E_prime"], ids[:, 1:], d_values[:, :, None] * share[:, 1:])
            d_alpha = (values * d_o[:, None]).sum(2)
        d_s = (alpha * (d_alpha - (alpha * d_alpha).sum(1, keepdims=True)))[..., None]
        d_unit = np.hstack([(d_s * unit[:, 1:]).sum(1, keepdims=True), d_s * unit[:, :1]])
        d_bags += (d_unit - unit * (unit * d_unit).sum(2, keepdims=True)) / length
        np.add.at(g["E"], ids, d_bags[:, :, None] * share)
        return -np.log(right).mean(), g, picks


def given(model, splits, weights):
    net = Network(model, splits)
    keys = {name: net.words if name[0] == "E" else net.labels for name in weights}
    rows = {name: [weights[name][key] for key in keys[name]] for name in weights}
    if "W_phi" in rows:
        rows["W_phi"] = [[row[c] for c in net.labels] for row in rows["W_phi"]]
    net.w = {name: np.array(rows[name], np.float32) for name in rows}
    return net, keys


def by_text(g, keys):
    out = {name: dict(zip(keys[name], g[name], strict=True)) for name in g}
    for label, row in out.get("W_phi", {}).items():
        out["W_phi"][label] = dict(zip(keys["W_phi"], row, strict=True))
    return out


def gradients(model, records, weights):
    net, keys = given(model, [records], weights)
    loss, g, _ = net.run(net.splits[0])
    return loss, by_text(g, keys)


def fit(net, epochs, dev):
    m, v, t = dict.fromkeys(net.w, 0), dict.fromkeys(net.w, 0), 0
    scores, kept = [], []
    for epoch in epochs:
        for batch in epoch:
            t += 1
            for k, g in net.run(batch)[1].items():
                m[k], v[k] = 0.9 * m[k] + 0.1 * g, 0.999 * v[k] + 0.001 * g**2
                net.w[k] -= 0.005 * m[k] / (1 - 0.9**t) / (np.sqrt(v[k] / (1 - 0.999**t)) + 1e-8)
        scores.append(np.mean(net.run(dev)[2] == [x.target for x in dev]))
        kept.append({k: x.copy() for k, x in net.w.items()})
    net.w = kept[np.argmax(scores)]


def trained(model, epochs, dev, weights):
    net, keys = given(model, [dev, *(batch for epoch in epochs for batch in epoch)], weights)
    batches = iter(net.splits[1:])
    fit(net, [[next(batches) for _ in epoch] for epoch in epochs], net.splits[0])
    return by_text(net.w, keys)


def answers(model, train, dev, test):
    net, rng = Network(model, [train, dev, test]), np.random.default_rng(1)
    (train, dev, test), V, C = net.splits, len(net.words), len(net.labels)
    sizes = {"E": (0.1, V, 50), "E_prime": (0.1, V, 50), "W": (0.01, C, 200), "b": (0, C)}
    sizes |= {"W_phi": (0, C, C)} if model == "attention-feat" else {}
    net.w = {k: rng.normal(0, std, shape).astype(np.float32) for k, (std, *shape) in sizes.items()}
    orders = [[train[i] for i in rng.permutation(len(train))] for _ in range(3)]
    fit(net, [[order[i : i + 32] for i in range(0, len(order), 32)] for order in orders], dev)
    return [x.names[k] for x, k in zip(test, net.run(test)[2], strict=True)]
