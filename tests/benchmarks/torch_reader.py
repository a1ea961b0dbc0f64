"""The paper's models in PyTorch: as the paper writes them, and tuned."""

import numpy as np
import torch
from torch.nn import functional as F

from minimemnet.backend import Backend


def distinct(ids):
    return Backend().bags(ids).index


def classifier_ids(batch):
    values, labels = distinct(batch.value_ids), distinct(batch.label_ids[:, :, None])
    M = batch.owner_ids.shape[1]
    label_places = np.zeros(batch.label_ids.shape, int)
    label_places[batch.label_ids != 0] = labels.row_of_id
    return {
        "value_rows": values.rows,
        "value_cells": values.bag_of_id // M * len(values.rows) + values.row_of_id,
        "value_windows": values.bag_of_id,
        "labels": batch.label_ids,
        "label_rows": labels.rows,
        "label_places": label_places,
    }


class TorchReader:
    """`sparse`: each table's distinct rows only, read as the library reads them, and SparseAdam.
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

    def tensors(self, batch, answers):
        """Send what this reader needs of a batch. Bags are flat ids with offsets, unpadded."""
        ids = np.concatenate([batch.query_ids, batch.key_ids], axis=1)
        sizes = (ids != 0).sum(axis=2)
        arrays = {"ids": ids[ids != 0], "offsets": np.cumsum(sizes) - sizes.ravel()}
        arrays["answers"] = answers
        masks = {"real": batch.owner_label_ids != 0}
        if self.sparse:
            words = distinct(ids)
            arrays |= {"word_rows": words.rows, "word_places": words.row_of_id}
        if "W" in self.w:
            masks["allowed"] = batch.label_ids != 0
            arrays |= classifier_ids(batch) | {"window_sizes": np.maximum(sizes[:, 1:], 1)}
        else:
            arrays["owners"] = batch.owner_ids
        if "W_phi" in self.w:
            arrays["owner_labels"] = batch.owner_label_ids
        found = {name: torch.as_tensor(ids, dtype=torch.int64) for name, ids in arrays.items()}
        found |= {name: torch.as_tensor(mask) for name, mask in masks.items()}
        return {name: x.to(self.device, non_blocking=True) for name, x in found.items()}

    def rows(self, name, ids):
        return F.embedding(ids, self.w[name], sparse=self.sparse)

    def attention(self, x):
        if self.sparse and torch.is_grad_enabled():  # so the gradient has each row once
            encoded = F.embedding_bag(
                x["word_places"], self.rows("E", x["word_rows"]), x["offsets"]
            )
        else:
            encoded = F.embedding_bag(x["ids"], self.w["E"], x["offsets"])
        encoded = encoded.view(len(x["real"]), -1, encoded.shape[1])
        q, p = encoded.split([1, encoded.shape[1] - 1], dim=1)
        s = (p @ F.normalize(q, dim=2).mT)[:, :, 0] / p.norm(dim=2).clamp_min(1e-8)
        return q[:, 0], s.masked_fill(~x["real"], -torch.inf).softmax(dim=1)

    def linear(self, name, h, x):
        if self.sparse:
            return F.linear(h, self.rows(name, x["label_rows"])).gather(1, x["label_places"])
        return F.linear(h, self.w[name]).gather(1, x["labels"])

    def classify(self, q, alpha, x):
        shares = (alpha / x["window_sizes"]).flatten()[x["value_windows"]]
        by_row = q.new_zeros(len(q) * len(x["value_rows"])).index_add(0, x["value_cells"], shares)
        o = by_row.view(len(q), -1) @ self.rows("E_prime", x["value_rows"])
        z = self.linear("W", torch.cat([o, q, o + q, o * q], dim=1), x)
        z = z + self.rows("b", x["label_rows"])[:, 0][x["label_places"]]
        if "W_phi" in self.w:
            best = x["owner_labels"].gather(1, alpha.argmax(dim=1, keepdim=True))[:, 0]
            phi = F.one_hot(best, len(self.w["W_phi"])).float()
            z = z + self.linear("W_phi", phi, x)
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
