"""Define the operations that turn attention on windows into attention on their entities.

A window's owner is the entity at its centre. `owner` (B, M) gives it as one of `n` groups, which
are the question's candidates or the labels.
"""

from minimemnet.backend import Array, Backend, array_module
from minimemnet.nn.ops import PLAIN, Backward1

TINY = 1e-30  # keeps the logarithm finite for a group with no attention
LARGEST_MATRIX = 1000  # the most windows for which `with_owners_mean` compares all pairs


def sum_by_owner(
    alpha: Array, owner: Array, n: int, backend: Backend = PLAIN
) -> tuple[Array, Backward1]:
    """Add up the attention on each group's windows. alpha (B, M) → (B, n).

    Give the batch's `backend`, so that a GPU adds in the same order in every run.
    """
    totals = backend.sum_by_group(alpha, owner, n)  # a_k = Σ α_j over the windows j of k

    def backward(d_totals: Array) -> Array:
        return d_totals.take(_cells(owner, n)).reshape(alpha.shape)  # ∂L/∂α_j = ∂L/∂a_owner(j)

    return totals, backward


def max_by_owner(alpha: Array, owner: Array, n: int) -> Array:
    """Take the attention on each group's best window. alpha (B, M) → (B, n). It has no gradient."""
    xp = array_module(alpha)
    best: Array = xp.zeros(len(alpha) * n, alpha.dtype)
    xp.maximum.at(best, _cells(owner, n), alpha.ravel())
    return best.reshape(-1, n)


def log(x: Array) -> tuple[Array, Backward1]:
    def backward(d_y: Array) -> Array:
        d_x: Array = d_y / (x + TINY)  # ∂ log x / ∂x = 1 / x
        return d_x

    return array_module(x).log(x + TINY), backward


def log_sum_by_owner(
    alpha: Array, owner: Array, n: int, backend: Backend = PLAIN
) -> tuple[Array, Backward1]:
    """Return log a (B, n), where a_k is the sum of the attention on group k's windows.

    The a_k sum to 1, so the softmax of log a is a itself, and the loss is L = -log a_answer.
    """
    a, sum_backward = sum_by_owner(alpha, owner, n, backend)
    scores, log_backward = log(a)
    return scores, lambda d_scores: sum_backward(log_backward(d_scores))


def log_max_by_owner(alpha: Array, owner: Array, n: int) -> tuple[Array, Backward1]:
    """Return log a (B, n), where a_k is the attention on group k's best window."""
    best = max_by_owner(alpha, owner, n)
    scores, log_backward = log(best)

    def backward(d_scores: Array) -> Array:
        cells = _cells(owner, n).reshape(alpha.shape)
        is_best = alpha == best.take(cells)  # Only the best window has any effect.
        d_alpha: Array = log_backward(d_scores).take(cells) * is_best
        return d_alpha

    return scores, backward


def hard_attention(alpha: Array) -> tuple[Array, Backward1]:
    """Put 1 at the window with most attention, and 0 elsewhere (Eq. 5 and 6). (B, M) → (B, M)."""
    xp = array_module(alpha)
    one_hot = xp.arange(alpha.shape[1]) == alpha.argmax(axis=1)[:, None]

    def backward(d_one_hot: Array) -> Array:
        d_alpha: Array = xp.zeros_like(d_one_hot)  # a small change in α leaves the argmax alone
        return d_alpha

    return one_hot.astype(alpha.dtype), backward


def soft_attention(alpha: Array) -> tuple[Array, Backward1]:
    """Pass the attention on unchanged. This can take the place of `hard_attention`."""
    return alpha, lambda d_alpha: d_alpha


def with_owners_mean(h: Array, owner: Array, mask: Array) -> tuple[Array, Backward1]:
    """Put each window beside the mean of the real windows of its group. (B, M, H) → (B, M, 2H)."""
    M, H = h.shape[1:]
    group_means = _means_by_matrix if M <= LARGEST_MATRIX else _means_by_scatter
    means, means_backward = group_means(h, owner, mask)

    def backward(d_both: Array) -> Array:
        d_h: Array = d_both[:, :, :H] + means_backward(d_both[:, :, H:])
        return d_h

    return array_module(h).concatenate([h, means], axis=2), backward


def _means_by_matrix(h: Array, owner: Array, mask: Array) -> tuple[Array, Backward1]:
    """Average by a product with a (B, M, M) matrix, which is fastest for a usual passage."""
    same = ((owner[:, :, None] == owner[:, None]) & mask[:, None]).astype(h.dtype)
    shares = same / array_module(h).maximum(same.sum(axis=2, keepdims=True), 1)
    return shares @ h, lambda d_means: shares.swapaxes(1, 2) @ d_means


def _means_by_scatter(h: Array, owner: Array, mask: Array) -> tuple[Array, Backward1]:
    """Average by adding each window to its group's total, in memory that grows only with M."""
    xp = array_module(h)
    B, M, _ = h.shape
    cells = _cells(owner, int(owner.max()) + 1)

    def group_totals(x: Array) -> Array:
        totals: Array = xp.zeros((int(cells.max()) + 1, x.shape[2]), x.dtype)
        xp.add.at(totals, cells, x.reshape(B * M, -1))
        return totals.take(cells, axis=0).reshape(x.shape)

    real = mask[:, :, None].astype(h.dtype)
    sizes = xp.maximum(group_totals(real), 1)
    return group_totals(h * real) / sizes, lambda d_means: group_totals(d_means / sizes) * real


def _cells(owner: Array, n: int) -> Array:
    """Return the place of each window's group in a flattened (B, n) array. → (B·M,)."""
    cells: Array = owner + n * array_module(owner).arange(len(owner))[:, None]
    return cells.ravel()
