"""An epoch of a recurrent reader, against the same reader in PyTorch on the same batches."""

from functools import partial

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from minimemnet import load_data
from minimemnet.backend import get_backend
from minimemnet.console import Parser, run_command
from minimemnet.nn.adam import BETA2, EPSILON
from minimemnet.rivals.recurrent import MODELS
from minimemnet.training.registry import build_model, make_settings
from minimemnet.training.trainer import start_training
from tests.benchmarks.timing import machine, race, report, same_losses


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
        mirror = (lengths[:, None, None] - 1 - torch.arange(x.shape[1])[:, None]) % x.shape[1]
        from_right = self.right(x.gather(1, mirror.expand_as(x)))[0]
        return torch.cat([self.left(x)[0], from_right.gather(1, mirror.expand_as(from_right))], 2)


class TorchReader(nn.Module):
    """Any of the three readers, with sparse embeddings, from our initial weights."""

    def __init__(self, weights, settings, bi_gru):
        super().__init__()
        self.settings, self.steps = settings, 0
        names = [name.removesuffix(".U") for name in weights if name.endswith(".U")]
        self.grus = nn.ModuleDict({n: bi_gru(*(weights[f"{n}.{x}"] for x in "WUb")) for n in names})
        self.w = nn.ParameterDict({n: torch.tensor(w) for n, w in weights.items() if "." not in n})
        dense = [*self.grus.parameters(), *(w for name, w in self.w.items() if name == "A")]
        self.adam = torch.optim.Adam(dense, settings.lr, fused=True)
        tables = [w for name, w in self.w.items() if name != "A"]
        self.sparse_adam = torch.optim.SparseAdam(tables, settings.lr)

    def rows(self, name, ids):
        return F.embedding(ids, self.w[name], padding_idx=0, sparse=True)

    def forward(self, batch, dropout=0.0):
        arrays = batch.passage_ids, batch.query_ids, batch.owner_ids, batch.label_ids, batch.gaps
        passage, query, owners, labels, gaps = (torch.as_tensor(a).long() for a in arrays)
        M, L, each = (passage != 0).sum(1), (query != 0).sum(1), torch.arange(len(gaps))
        x, y = (F.dropout(self.rows("E", ids), dropout) for ids in (passage, query))
        q = self.grus["query"](y, L)
        if self.settings.model == "gated-attention":
            for layer in range(1, self.settings.hops):
                p, words = self.grus[f"passage{layer}"](x, M), self.grus[f"query{layer}"](y, L)
                s = (p @ words.mT).masked_fill(query[:, None] == 0, -torch.inf)
                x = p * (s.softmax(2) @ words)
            x = torch.cat([x, (passage[:, :, None] == query[:, None]).any(2, keepdim=True)], 2)
            q = q[each, gaps]
        else:
            from_left, from_right = q.chunk(2, dim=2)
            q = torch.cat([from_left[each, L - 1], from_right[:, 0]], 1)
        p = self.grus["passage"](x, M)
        if self.settings.model == "stanford":
            s = ((q @ self.w["A"])[:, None] @ p.mT).masked_fill(passage[:, None] == 0, -torch.inf)
            scores = (s.softmax(2) @ p @ self.rows("W", labels).mT)[:, 0]
        else:
            alpha = (q[:, None] @ p.mT)[:, 0].masked_fill(owners < 0, -torch.inf).softmax(1)
            sums = alpha.new_zeros(labels.shape).scatter_add(1, owners.clamp_min(0), alpha)
            scores = (sums + 1e-30).log()
        return scores.masked_fill(labels == 0, -torch.inf)

    def step(self, batch, answers, dropout=0.0):
        loss = F.cross_entropy(self(batch, dropout), torch.as_tensor(answers).long())
        self.zero_grad()
        loss.backward()
        self.clip()
        self.steps += 1  # SparseAdam places ε differently from the textbook
        self.sparse_adam.param_groups[0]["eps"] = EPSILON * (1 - BETA2**self.steps) ** 0.5
        self.adam.step()
        self.sparse_adam.step()
        return loss.item()

    def clip(self):
        """`clip_grad_norm_` cannot take the norm of a sparse gradient."""
        for table in self.sparse_adam.param_groups[0]["params"]:
            table.grad = table.grad.coalesce()
        gradients = [w.grad for w in self.parameters() if w.grad is not None]
        values = [g.values() if g.is_sparse else g for g in gradients]
        factor = (self.settings.clip / nn.utils.get_total_norm(values)).clamp_max(1)
        for value in values:
            value *= factor


def contest(data, name, steps):
    settings, backend = make_settings(name), get_backend("numpy")
    trainer = start_training(data, build_model(settings), settings, backend)
    examples, answers = trainer.examples, trainer.examples.text.answers
    order, size = trainer.rng.permutation(trainer.usable), settings.batch_size
    epoch = [order[start : start + size] for start in range(0, len(order), size)]

    def ours(indices, training=True):
        batch = examples.batch(indices, backend, trainer.rng if training else None)
        return float(trainer.step(batch, answers[indices]))

    def theirs(reader, indices, training=True):
        batch = examples.batch(indices, backend)
        return reader.step(batch, answers[indices], settings.dropout * training)

    sides = {"minimemnet": ours}
    for way, bi_gru in (("padded", PaddedGRU), ("packed", PackedGRU)):
        reader = TorchReader(trainer.run.weights, settings, bi_gru)
        sides[f"PyTorch, {way}"] = partial(theirs, reader)
    # Without dropout. The second loss shows that the gradients and the update agree too.
    same_losses({side: [step(epoch[0], False) for _ in range(2)] for side, step in sides.items()})

    def calls(step, number):
        return [partial(step, epoch[number % len(epoch)])]

    steps = min(steps or len(epoch), len(epoch))
    seconds = race({side: partial(calls, step) for side, step in sides.items()}, steps)
    report(f"{name}, training step", seconds)
    our_epoch, *torch_epochs = (np.mean(times) * len(epoch) for times in seconds.values())
    print(
        f"an epoch, from {steps} of its {len(epoch)} steps: {our_epoch:.1f} s, which is "
        f"{our_epoch / min(torch_epochs):.2f} times the faster PyTorch's {min(torch_epochs):.1f} s"
    )


def main(argv):
    parser = Parser("python -m tests.benchmarks.recurrent", __doc__)
    parser.add_argument("--data", metavar="SOURCE", help="as for train")
    parser.add_argument("--model", choices=MODELS, action="append", help="default: stanford")
    parser.add_argument("--steps", type=int, help="time only this many (default: a whole epoch)")
    args = parser.parse_args(argv)
    data = load_data(args.data)
    threads = torch.get_num_threads()
    print(f"{data.name}; {machine()}, PyTorch {torch.__version__} (threads: {threads})")
    for name in args.model or ["stanford"]:
        contest(data, name, args.steps)
    return 0


if __name__ == "__main__":
    raise SystemExit(run_command(main))
