"""The three functions around the solutions to the exercises. Ids are in order of first use.

The tests put the text of `solutions.py` in front of this, to make one program of the two.
"""

from functools import partial

import numpy as np

from tests.lessons import solutions as own

HEADS = {"pointer": own.pointer, "attention-feat": own.feature_classifier}


def prepared(model, records, words, labels):
    questions = [own.parse({"answer": []} | record) for record in records]
    seen = map(own.anonymize, questions) if model[0] == "a" else questions
    examples = [own.encode(question, words, labels) for question in seen]
    return questions, examples, np.array([question["target"] for question in questions])


def stacked(weights, words, labels):
    keys = {name: list(words if name[0] == "E" else labels)[1:] for name in weights}
    w = {}
    for name, table in weights.items():
        rows = [table[key] for key in keys[name]]
        if name == "W_phi":
            rows = [[0, *(row[best] for best in keys[name])] for row in rows]
        w[name] = np.array([0 * np.array(rows[0]), *rows])
    return w, keys


def by_text(found, keys):
    tables = {name: dict(zip(keys[name], found[name][1:], strict=True)) for name in found}
    for label, row in tables.get("W_phi", {}).items():
        tables["W_phi"][label] = dict(zip(keys["W_phi"], row[1:], strict=True))
    return tables


def loss_and_gradients(model, w, examples, targets):
    batch = own.make_batch(examples)
    z, _, backward = own.network(w, batch, HEADS.get(model, own.classifier))
    found = backward(own.softmax_loss_backward(z, batch["mask"], targets))
    return own.softmax_loss(z, batch["mask"], targets), found


def gradients(model, records, weights):
    words, labels = {"": 0}, {"": 0}
    _, examples, targets = prepared(model, records, words, labels)
    w, keys = stacked(weights, words, labels)
    loss, found = loss_and_gradients(model, w, examples, targets)
    return loss, by_text(found, keys)


def trained(model, epochs, dev, weights):
    words, labels = {"": 0}, {"": 0}
    epochs = [[prepared(model, batch, words, labels)[1:] for batch in epoch] for epoch in epochs]
    _, dev_examples, dev_targets = prepared(model, dev, words, labels)
    w, keys = stacked(weights, words, labels)
    chosen = partial(own.network, head=HEADS.get(model, own.classifier))
    moments, t, kept = dict.fromkeys(w, (0, 0)), 0, []
    for epoch in epochs:
        for examples, targets in epoch:
            t += 1
            for name, g in loss_and_gradients(model, w, examples, targets)[1].items():
                w[name], *moments[name] = own.adam_step(g, w[name], *moments[name], t, 0.005)
        picks = list(own.predict(chosen, w, dev_examples, model == "pointer"))
        kept.append((sum(picks == dev_targets), dict(w)))
    return by_text(max(kept, key=lambda pair: pair[0])[1], keys)


def answers(model, training, dev, test):
    words, labels, rng = {"": 0}, {"": 0}, np.random.default_rng(2)
    _, examples, targets = prepared(model, training, words, labels)
    questions, held_out, _ = prepared(model, test, words, labels)
    w = own.initial_weights(len(words), len(labels), 50, rng)
    w["W_phi"] = np.zeros((len(labels), len(labels)))
    chosen = partial(own.network, head=HEADS.get(model, own.classifier))
    list(own.train(chosen, w, examples, targets, 3, rng))
    picks = own.predict(chosen, w, held_out, model == "pointer")
    return [question["candidates"][k] for question, k in zip(questions, picks, strict=True)]
