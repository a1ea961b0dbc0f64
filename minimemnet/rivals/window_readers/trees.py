"""Grow regression trees that take one Newton step (Friedman 2001; Chen and Guestrin 2016).

A tree is complete. Node n has the children 2n + 1 and 2n + 2, and a row of x goes to the second
if its value of the node's feature is above the node's threshold.
Shapes: R rows, each with F features.
"""

from typing import NamedTuple

import numpy as np

from minimemnet.backend import Array

DEPTH, BINS = 5, 64
NODES, LEAVES = 2**DEPTH - 1, 2**DEPTH
L2 = 1.0  # the penalty on a leaf's squared value, which keeps a leaf with few rows near 0
NEVER = 1e30  # the threshold of a node that does not split


class Tree(NamedTuple):
    features: Array  # (NODES,)
    thresholds: Array  # (NODES,)
    leaves: Array  # (LEAVES,)

    def __call__(self, x: Array) -> Array:
        """Return the value of each row's leaf. x (R, F) → (R,)."""
        features, starts = self.features.astype(int) % x.shape[1], np.arange(len(x)) * x.shape[1]
        node = np.zeros(len(x), int)
        for _ in range(DEPTH):
            node = 2 * node + 1 + (x.take(starts + features[node]) > self.thresholds[node])
        values: Array = self.leaves[node - NODES]
        return values


def thresholds_of(x: Array) -> Array:
    """List where each feature may be split (F, BINS): at its values, or else at its quantiles."""
    found = np.full((x.shape[1], BINS), NEVER, np.float32)
    for row, column in zip(found, x.T, strict=True):
        values = np.unique(column)
        if len(values) > BINS:
            values = np.unique(np.quantile(column, np.arange(1, BINS + 1) / BINS, method="lower"))
        row[: len(values) - 1] = values[:-1]
    return found


def to_bins(x: Array, thresholds: Array) -> Array:
    """Count, for each value, how many of its feature's thresholds it is above. → (F, R)."""
    return np.array([*map(np.searchsorted, thresholds, x.T)], np.uint8)


def grow(bins: Array, thresholds: Array, g: Array, h: Array) -> Tree:
    """Grow a tree from the loss's first and second derivatives in the scores, g and h (R,).

    A leaf whose rows sum to G and H takes the value -G / (H + L2), which lowers the loss by about
    G² / 2(H + L2). Level by level, each node takes the split that lowers it most.
    """
    features, cuts, rows = [], [], np.arange(len(g))
    node = np.zeros(len(g), int)  # within its level
    for n in 2 ** np.arange(DEPTH):
        cells = node * BINS + bins  # (F, R)
        # (F, n, BINS): the sums over the rows that a split after each bin sends to the first child
        G, H = (
            np.reshape([np.bincount(own, d, n * BINS) for own in cells], (-1, n, BINS)).cumsum(2)
            for d in (g, h)
        )
        G_all, H_all = G[:, :, -1:], H[:, :, -1:]
        gain = G**2 / (H + L2) + (G_all - G) ** 2 / (H_all - H + L2) - G_all**2 / (H_all + L2)
        gain = gain.transpose(1, 0, 2).reshape(n, -1)
        feature, cut = np.divmod(gain.argmax(axis=1), BINS)
        cut[gain.max(axis=1) < 1e-9] = BINS - 1  # no split helps, so all rows stay together
        node = 2 * node + (bins[feature[node], rows] > cut[node])
        features.append(feature)
        cuts.append(thresholds[feature, cut])
    leaves = -np.bincount(node, g, LEAVES) / (np.bincount(node, h, LEAVES) + L2)
    return Tree(np.concatenate(features), np.concatenate(cuts), leaves)
