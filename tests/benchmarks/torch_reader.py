"""The three benchmarked models in PyTorch: as the paper writes them, and tuned."""

import numpy as np
import torch
from torch.nn import functional as F


def tensors(batch, answers, device):
    """A batch as PyTorch wants it. Bags are flat ids with offsets: no padding is ever read."""
    ids = np.concatenate([batch.query_ids, batch.key_ids], axis=1)
    sizes = (ids != 0).sum(axis=2)
    real_values, allowed = batch.value_ids != 0, batch.label_ids != 0
    value_counts = real_values.sum(axis=(1, 2))
    arrays = {
        "ids": ids[ids != 0],
        "offsets": np.cumsum(sizes) - sizes.ravel(),
        "value_ids": batch.value_ids[real_values],
        "value_offsets": np.cumsum(value_counts) - value_counts,
        "value_windows": np.flatnonzero(real_values) // real_values.shape[2],
        "window_sizes": np.maximum(sizes[:, 1:], 1),
        "labels": batch.label_ids,
        "owners": batch.owner_ids,
        "owner_labels": batch.owner_label_ids,
        "answers": answers,
    }
    found = {
        name: torch.as_tensor(a, dtype=torch.int64, device=device) for name, a in arrays.items()
    }
    masks = {"allowed": allowed, "real": batch.owner_label_ids != 0}
    return found | {name: torch.as_tensor(mask, device=device) for name, mask in masks.items()}


class TorchReader:
    """`sparse`: sparse EmbeddingBag, the candidates' rows only, and SparseAdam.
    Otherwise: every row of the output layer, then a mask, and fused dense Adam."""

    def __init__(self, weights, lr, sparse, device="cpu"):
        self.sparse, self.device = sparse, device
        self.w = {n: torch.tensor(w, device=device, requires_grad=True) for n, w in weights.items()}
        parameters = list(self.w.values())
        self.optimizer = (
            torch.optim.SparseAdam(parameters, lr)
            if sparse
            else torch.optim.Adam(parameters, lr, fused=True)
        )

    def attention(self, x):
        encoded = F.embedding_bag(x["ids"], self.w["E"], x["offsets"], sparse=self.sparse)
        encoded = encoded.view(len(x["real"]), -1, encoded.shape[1])
        q, p = encoded.split([1, encoded.shape[1] - 1], dim=1)
        s = (p @ F.normalize(q, dim=2).mT)[:, :, 0] / p.norm(dim=2).clamp_min(1e-8)
        return q[:, 0], s.masked_fill(~x["real"], -torch.inf).softmax(dim=1)

    def linear(self, name, h, labels):
        if self.sparse:
            rows = F.embedding(labels, self.w[name], padding_idx=0, sparse=True)
            return (h[:, None, :] @ rows.mT)[:, 0]
        return F.linear(h, self.w[name]).gather(1, labels)

    def classify(self, q, alpha, x):
        shares = (alpha / x["window_sizes"]).flatten()[x["value_windows"]]
        bags = x["value_ids"], self.w["E_prime"], x["value_offsets"]
        o = F.embedding_bag(*bags, mode="sum", per_sample_weights=shares, sparse=self.sparse)
        z = self.linear("W", torch.cat([o, q, o + q, o * q], dim=1), x["labels"])
        z = z + F.embedding(x["labels"], self.w["b"], padding_idx=0, sparse=self.sparse)[:, :, 0]
        if "W_phi" in self.w:
            best = x["owner_labels"].gather(1, alpha.argmax(dim=1, keepdim=True))[:, 0]
            phi = F.one_hot(best, len(self.w["W_phi"])).float()
            z = z + self.linear("W_phi", phi, x["labels"])
        return z.masked_fill(~x["allowed"], -torch.inf)

    def step(self, x):
        q, alpha = self.attention(x)
        if "W" in self.w:
            loss = F.cross_entropy(self.classify(q, alpha, x), x["answers"])
        else:
            loss = -(alpha * (x["owners"] == x["answers"][:, None])).sum(dim=1).log().mean()
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        return loss.detach()

    @torch.inference_mode()
    def infer(self, x):
        q, alpha = self.attention(x)
        if "W" in self.w:
            return self.classify(q, alpha, x).argmax(dim=1)
        return x["owners"].gather(1, alpha.argmax(dim=1, keepdim=True))[:, 0]
