"""A PyTorch twin of every reader of whole passages. Autograd finds its gradients."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from minimemnet.nn.adam import BETA2, EPSILON


def torch_gru(W, U, b, directions):
    """`nn.GRU` with our weights for those directions. Its second bias, which we lack, stays 0."""
    D, H = W.shape[2:]
    gru = nn.GRU(D, H, batch_first=True, bidirectional=len(directions) == 2)
    for direction, (ih, hh, bias, second_bias) in zip(directions, gru.all_weights, strict=True):
        ih.data, hh.data = (torch.tensor(np.hstack(w[:, direction]).T.copy()) for w in (W, U))
        bias.data = torch.tensor(b[:, direction].ravel())
        second_bias.requires_grad_(False).data = torch.zeros_like(bias)
    return gru


class PackedGRU(nn.Module):
    def __init__(self, W, U, b):
        super().__init__()
        self.gru = torch_gru(W, U, b, directions=(0, 1))

    def forward(self, x, lengths):
        packed = pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False)
        return pad_packed_sequence(self.gru(packed)[0], batch_first=True)[0]


class PaddedGRU(nn.Module):
    """A bidirectional `nn.GRU` would start on the padding, so each text is mirrored instead."""

    def __init__(self, W, U, b):
        super().__init__()
        self.left, self.right = (torch_gru(W, U, b, [direction]) for direction in (0, 1))

    def forward(self, x, lengths):
        last = lengths.to(x.device, non_blocking=True)[:, None, None] - 1
        mirror = (last - torch.arange(x.shape[1], device=x.device)[:, None]) % x.shape[1]
        from_right = self.right(x.gather(1, mirror.expand_as(x)))[0]
        return torch.cat([self.left(x)[0], from_right.gather(1, mirror.expand_as(from_right))], 2)


def softmax(s, mask, dim):
    return s.masked_fill(~mask, -torch.inf).softmax(dim)


class TorchReader(nn.Module):
    """Any reader with its default parts, with sparse embeddings, from our initial weights."""

    def __init__(self, weights, settings, bi_gru, device="cpu"):
        super().__init__()
        self.settings, self.device, self.steps = settings, device, 0
        names = [name.removesuffix(".U") for name in weights if name.endswith(".U")]
        self.grus = nn.ModuleDict({n: bi_gru(*(weights[f"{n}.{x}"] for x in "WUb")) for n in names})
        in_grus = {f"{name}.{x}" for name in names for x in "WUb"}
        self.grus.to(device)  # On a GPU this also lays the weights out for cuDNN.
        others = {n: torch.tensor(w, device=device) for n, w in weights.items() if n not in in_grus}
        self.w = {name: nn.Parameter(weight) for name, weight in others.items()}
        self.others = nn.ParameterList(self.w.values())
        tables = {"E", "W"} if settings.model == "stanford" else {"E"}
        dense = [
            *self.grus.parameters(),
            *(w for n, w in self.w.items() if n not in {*tables, "R"}),
        ]
        groups = [{"params": dense}]
        if "R" in self.w:  # The impatient reader's carry learns slowly.
            groups.append({"params": [self.w["R"]], "lr": settings.lr / len(self.w["R"])})
        self.adam = torch.optim.Adam(groups, settings.lr, fused=True)
        self.sparse_adam = torch.optim.SparseAdam([self.w[n] for n in tables], settings.lr)

    def send(self, ids):
        return torch.as_tensor(ids).long().to(self.device, non_blocking=True)

    def rows(self, name, ids):
        return F.embedding(ids, self.w[name], padding_idx=0, sparse=True)

    def loss(self, batch, answers, dropout):
        arrays = batch.passage_ids, batch.query_ids, batch.owner_ids, batch.label_ids, batch.gaps
        self.passage, self.query, self.owners, self.labels, self.gaps = map(self.send, arrays)
        self.in_p, self.in_q = self.passage != 0, self.query != 0
        # The lengths stay on the host, where a packed GRU needs them.
        self.M, self.L = (torch.as_tensor(np.count_nonzero(ids, axis=1)) for ids in arrays[:2])
        self.each, self.answers = torch.arange(len(answers), device=self.device), self.send(answers)
        x, y = (F.dropout(self.rows("E", ids), dropout) for ids in (self.passage, self.query))
        return getattr(self, self.settings.model.replace("-", "_"))(x, y)

    def encode(self, x, y):
        """The passage's states, the query's, and the query's last states."""
        words = self.grus["query"](y, self.L)
        from_left, from_right = words.chunk(2, dim=2)
        q = torch.cat([from_left[self.each, self.send(self.L - 1)], from_right[:, 0]], 1)
        return self.grus["passage"](x, self.M), words, q

    def point(self, s):
        return self.summed(softmax(s, self.owners >= 0, 1))

    def summed(self, alpha):
        return -(alpha * (self.owners == self.answers[:, None])).sum(1).log().mean()

    def classify(self, o, q):
        z = (torch.cat([o, q], 1) @ self.w["G"]).tanh() @ self.w["W"].T
        return F.cross_entropy(z[:, 1:], self.labels[self.each, self.answers] - 1)

    def stanford(self, x, y):
        p, _, q = self.encode(x, y)
        alpha = softmax((q @ self.w["A"])[:, None] @ p.mT, self.in_p[:, None], 2)
        z = (alpha @ p @ self.rows("W", self.labels).mT)[:, 0]
        return F.cross_entropy(z.masked_fill(self.labels == 0, -torch.inf), self.answers)

    def attention_sum(self, x, y):
        p, _, q = self.encode(x, y)
        return self.point((q[:, None] @ p.mT)[:, 0])

    def gated_attention(self, x, y):
        for layer in range(1, self.settings.hops):
            p, q = self.grus[f"passage{layer}"](x, self.M), self.grus[f"query{layer}"](y, self.L)
            x = p * (softmax(p @ q.mT, self.in_q[:, None], 2) @ q)
        in_query = (self.passage[:, :, None] == self.query[:, None]).any(2, keepdim=True)
        p, words, _ = self.encode(torch.cat([x, in_query], 2), y)
        return self.point((words[self.each, self.gaps][:, None] @ p.mT)[:, 0])

    def attentive(self, x, y):
        (p, _, q), w = self.encode(x, y), self.w
        s = (p @ w["A_p"] + (q @ w["A_q"])[:, None]).tanh() @ w["v"]
        return self.classify((softmax(s, self.in_p, 1)[:, None] @ p)[:, 0], q)

    def impatient(self, x, y):
        (p, words, q), w = self.encode(x, y), self.w
        r, keys = torch.zeros_like(q), p @ w["A_p"]
        for i in range(words.shape[1]):
            s = (keys + (torch.cat([r, words[:, i]], 1) @ w["A_q"])[:, None]).tanh() @ w["v"]
            r_new = (softmax(s, self.in_p, 1)[:, None] @ p)[:, 0] + (r @ w["R"]).tanh()
            r = torch.where(self.in_q[:, i, None], r_new, r)
        return self.classify(r, q)

    def attention_over_attention(self, x, y):
        p, words, _ = self.encode(x, y)
        s = p @ words.mT  # (B, M, L)
        beta = (softmax(s, self.in_q[:, None], 2) * self.in_p[..., None]).sum(1)
        beta = beta / self.in_p.sum(1, keepdim=True)
        return self.summed((softmax(s, self.owners[..., None] >= 0, 1) @ beta[..., None])[..., 0])

    def both_ways(self, p, q):
        """The trilinear scores (B, M, L), and their softmax over the query."""
        of_q, of_p, of_both = self.w["S"]
        s = (p * of_both) @ q.mT + (p @ of_p)[:, :, None] + (q @ of_q)[:, None]
        return s, softmax(s, self.in_q[:, None], 2)

    def bidaf(self, x, y):
        p, q = self.grus["text"](x, self.M), self.grus["text"](y, self.L)
        s, beta = self.both_ways(p, q)
        best = s.masked_fill(~self.in_q[:, None], -torch.inf).amax(2)
        a, b = beta @ q, softmax(best, self.in_p, 1)[:, None] @ p
        g = torch.cat([p, a, p * a, p * b], 2)
        return self.point(torch.cat([g, self.grus["modelling"](g, self.M)], 2) @ self.w["w"][:, 0])

    def block(self, name, x, real):
        w = {n.removeprefix(name + "."): weight for n, weight in self.w.items()}
        x = x @ w["input"]
        D = x.shape[2]
        speeds = 10_000 ** (-torch.arange(0, D, 2, device=x.device) / D)
        angles = torch.arange(x.shape[1], device=x.device)[:, None] * speeds
        x = x + torch.cat([angles.sin(), angles.cos()], 1)

        def norm(x, part):
            return F.layer_norm(x, (D,), w[f"{part}.g"])

        for c in "convolution1", "convolution2":
            h = (norm(x, c) * real[..., None]).mT
            h = F.conv1d(h, w[f"{c}.w"].T[:, None], padding="same", groups=D).mT
            x = x + (h @ w[f"{c}.W"] + w[f"{c}.b"]).relu()
        q, k, v = (norm(x, "attention") @ w["attention.W"]).chunk(3, dim=2)
        x = x + F.scaled_dot_product_attention(q, k, v, real[:, None])
        h = (norm(x, "feed-forward") @ w["feed-forward.W"] + w["feed-forward.b"]).relu()
        return x + h @ w["feed-forward.V"]

    def qanet(self, x, y):
        p, q = self.block("text", x, self.in_p), self.block("text", y, self.in_q)
        s, beta = self.both_ways(p, q)
        a, b = beta @ q, beta @ (softmax(s, self.in_p[..., None], 1).mT @ p)
        m = self.block("modelling", torch.cat([p, a, p * a, p * b], 2), self.in_p)
        return self.point(m @ self.w["w"][:, 0])

    def step(self, batch, answers, dropout=0.0):
        loss = self.loss(batch, answers, dropout)
        self.zero_grad()
        loss.backward()
        self.clip()
        self.steps += 1  # SparseAdam places ε differently from the textbook
        self.sparse_adam.param_groups[0]["eps"] = EPSILON * (1 - BETA2**self.steps) ** 0.5
        self.adam.step()
        self.sparse_adam.step()
        return loss.detach()

    def clip(self):
        """`clip_grad_norm_` cannot take the norm of a sparse gradient."""
        for table in self.sparse_adam.param_groups[0]["params"]:
            table.grad = table.grad.coalesce()
        gradients = [w.grad for w in self.parameters() if w.grad is not None]
        values = [g.values() if g.is_sparse else g for g in gradients]
        factor = (self.settings.clip / nn.utils.get_total_norm(values)).clamp_max(1)
        for value in values:
            value *= factor
