"""The two functions around the solutions to the exercises. Ids are in order of first use.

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


def gradients(model, records, weights):
    words, labels = {"": 0}, {"": 0}
    _, examples, targets = prepared(model, records, words, labels)
    keys = {name: list(words if name[0] == "E" else labels)[1:] for name in weights}
    w = {}
    for name, table in weights.items():
        rows = [table[key] for key in keys[name]]
        if name == "W_phi":
            rows = [[0, *(row[best] for best in keys[name])] for row in rows]
        w[name] = np.array([0 * np.array(rows[0]), *rows])
    batch = own.make_batch(examples)
    z, _, backward = own.network(w, batch, HEADS.get(model, own.classifier))
    found = backward(own.softmax_loss_backward(z, batch["mask"], targets))
    tables = {name: dict(zip(keys[name], found[name][1:], strict=True)) for name in found}
    for label, row in tables.get("W_phi", {}).items():
        tables["W_phi"][label] = dict(zip(keys["W_phi"], row[1:], strict=True))
    return own.softmax_loss(z, batch["mask"], targets), tables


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
