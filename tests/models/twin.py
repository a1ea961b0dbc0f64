"""The paper's models in PyTorch, written from its equations, one question at a time.

It shares no code with the library: it cuts its own windows from the questions, and autograd
supplies the gradients.
"""

import torch
from torch.nn import functional as F

ANONYMIZED = ("anonymized", "attention-feat", "attention-feat-only", "best-window")


def window(text, centre, symbols):
    """The words up to two places from `centre`, within its sentence."""
    start = max(end for end in (0, *text.sentence_ends) if end <= centre)
    end = min(end for end in text.sentence_ends if end > centre)
    near = {i: text.tokens[i].lower() for i in range(max(start, centre - 2), min(end, centre + 3))}
    return [symbols[word] if i in text.mentions else word for i, word in near.items()]


class Twin:
    def __init__(self, name, weights, words, labels, sparse, hops=1):
        self.name, self.sparse, self.hops = name, sparse, hops
        self.w = {key: torch.tensor(value, requires_grad=True) for key, value in weights.items()}
        self.words = {word: i for i, word in enumerate(words)}
        self.labels = {label: i for i, label in enumerate(labels)}

    def rows(self, table, ids):
        return F.embedding(torch.tensor(ids), self.w[table], sparse=self.sparse)

    def encode(self, table, windows):
        """Eq. 1"""
        means = [self.rows(table, [self.words[w] for w in words]).mean(0) for words in windows]
        return torch.stack(means)

    def loss(self, question):
        passage, query = question.passage, question.query
        mentioned = [passage.tokens[i].lower() for i in passage.mentions]
        candidates = list(dict.fromkeys(mentioned))
        entities = dict.fromkeys(mentioned + [query.tokens[i].lower() for i in query.mentions])
        numbered = self.name in ANONYMIZED
        symbols = {e: f"@entity{n}" if numbered else e for n, e in enumerate(entities)}
        windows = [window(passage, i, symbols) for i in passage.mentions]
        around_gap = [w for w in window(query, question.gap, symbols) if w != "@placeholder"]
        labels = [self.labels[symbols[candidate]] for candidate in candidates]
        answer = torch.tensor(candidates.index(question.target))

        q = self.encode("E", [around_gap])[0]
        if self.name == "query-only":
            return F.cross_entropy(
                self.rows("W", labels) @ q + self.rows("b", labels)[:, 0], answer
            )
        p = self.encode("E", windows)
        alpha = F.cosine_similarity(q[None], p).softmax(0)  # Eq. 2
        for _ in range(self.hops - 1):
            q = q + alpha @ self.encode("E_prime", windows)
            alpha = F.cosine_similarity(q[None], p).softmax(0)
        if self.name == "pointer":
            return -alpha[[entity == question.target for entity in mentioned]].sum().log()

        best = int(alpha.argmax())
        z = self.rows("b", labels)[:, 0] + 0 * alpha.sum()  # a row that was read gets a step
        if self.name != "attention-feat-only":
            p_prime = self.encode("E_prime", windows)
            o = p_prime[best] if self.name == "best-window" else alpha @ p_prime  # Eq. 6, Eq. 3
            z = z + self.rows("W", labels) @ torch.cat([o, q, o + q, o * q])  # Eq. 4
        if self.name.startswith("attention-feat"):
            z = z + self.rows("W_phi", labels)[:, self.labels[symbols[mentioned[best]]]]  # Eq. 5
        return F.cross_entropy(z, answer)
