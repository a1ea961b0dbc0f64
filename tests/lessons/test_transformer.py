"""Lesson 11: what it claims, and that its plain block is the library's."""

import numpy as np

from lessons import l11_transformer as plain
from minimemnet.backend import get_backend
from minimemnet.rivals.operations.packing import Packing, pack, pad
from minimemnet.rivals.passage_readers.qanet import block


def test_the_plain_block_is_the_librarys(rng):
    w = {n: rng.normal(size=x.shape) for n, x in plain.block_weights(4, plain.BLOCK, rng).items()}
    x, d_y = rng.normal(size=(2, 2, 6, 4))
    y, backward = plain.block(w, x, plain.BLOCK)
    d_x, gradients = backward(d_y)

    texts = Packing(get_backend("numpy"), np.array([6, 6]))
    named = {f"own.{name}": weight for name, weight in (w | {"input": np.eye(4)}).items()}
    rows, their_backward = block("own", 4, texts)(named, pack(x, texts)[0] - texts.positions(4))
    d_rows, theirs = their_backward(pack(d_y, texts)[0])
    np.testing.assert_allclose(y, pad(rows, texts)[0])
    np.testing.assert_allclose(d_x, pad(d_rows, texts)[0])
    for name, gradient in gradients.items():
        np.testing.assert_allclose(gradient, theirs[f"own.{name}"], atol=1e-9)


def test_the_block_learns_to_recall_and_needs_its_convolutions():
    without = {part: plain.BLOCK[part] for part in ("attention", "feed-forward")}
    whole, lesser = (plain.learn(parts, 2400, 6, seed=1)[6] for parts in (plain.BLOCK, without))
    assert whole > 90 and lesser < 30
