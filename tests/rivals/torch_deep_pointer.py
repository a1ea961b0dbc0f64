"""A PyTorch twin of `deep-pointer`. Autograd finds its gradients."""

import torch
from torch.nn import functional as F


def cosines(a, b):
    a, b = (x / (x.square().sum(-1, keepdim=True) + 1e-8).sqrt() for x in (a, b))
    return torch.einsum("bmtd,bld->bmtl", a, b)


class DeepPointer:
    """With `sparse`, the two tables get sparse gradients and SparseAdam."""

    def __init__(self, weights, lr, sparse, device="cpu"):
        self.sparse, self.device = sparse, device
        self.w = {n: torch.tensor(w, device=device, requires_grad=True) for n, w in weights.items()}
        tables = ["E", "A"] if sparse else []
        others = [weight for name, weight in self.w.items() if name not in tables]
        self.optimizers = [torch.optim.Adam(others, lr, fused=True)]
        if tables:
            self.optimizers.append(torch.optim.SparseAdam([self.w[n] for n in tables], lr))

    def send(self, array):
        return torch.as_tensor(array).to(self.device, non_blocking=True)

    def rows(self, name, ids):
        ids = self.send(ids).long()
        rows = F.embedding(ids, self.w[name], padding_idx=0, sparse=self.sparse)
        return rows * (ids != 0)[..., None]

    def loss(self, batch, answers):
        w = self.w
        p, q = self.rows("E", batch.key_ids), self.rows("E", batch.query_ids[:, 0])
        padding = self.send(batch.whole_query_ids == 0)[:, None, None]
        query = self.rows("E", batch.whole_query_ids)
        anywhere = cosines(p, query).masked_fill(padding, -torch.inf)
        c = torch.cat([cosines(p, q), anywhere.amax(3, keepdim=True)], 3)
        x, q = torch.cat([p.flatten(2), c.flatten(2)], 2), q.flatten(1)
        h = (x @ w["W"] + (q @ w["W_q"])[:, None] + self.rows("A", batch.age_ids).mean(2)).relu()

        real, owners = self.send(batch.owner_label_ids != 0), self.send(batch.owner_ids).long()
        member = F.one_hot(owners, batch.label_ids.shape[1]).to(h.dtype) * real[..., None]
        mean = member @ (member.mT @ h / member.sum(1).clamp_min(1)[..., None])
        h = h + (torch.cat([h, mean], 2) @ w["V"] + w["b"]).relu()
        s = (h @ (w["v"] + q @ w["G"])[:, :, None])[:, :, 0]
        alpha = s.masked_fill(~real, -torch.inf).softmax(1)
        return -(alpha * (owners == self.send(answers)[:, None])).sum(1).log().mean()

    def step(self, batch, answers):
        loss = self.loss(batch, answers)
        for optimizer in self.optimizers:
            optimizer.zero_grad()
        loss.backward()
        for optimizer in self.optimizers:
            optimizer.step()
        return loss.detach()
