"""This is the twin of `memnet.py` for a GPU. One training step is two kernels, written in Python.

    minimemnet data export toy-clinic --out clinic
    python lessons/memnet_gpu.py clinic --model pointer

In the first kernel, one block of threads takes one question forward and backward. The second is
Adam. To see the whole, read `network` first. Lesson 13 explains the ideas.

Each operation matches the one of the same name in `memnet.py`, for a single question. It writes its
results into its last arguments. The block's threads share its work, and it ends with a barrier, so
that the next operation may read what any of them wrote. The letters in the shapes are the same.
"""

import sys
import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial
from importlib import import_module
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from lessons import memnet
from lessons import simulator as jit  # On a GPU, `compiled` puts CuPy's `jit` in its place.
from lessons.memnet import (
    ADAM_EPSILON,
    BATCH_SIZE,
    BETA1,
    BETA2,
    LEARNING_RATE,
    LOG_EPSILON,
    NORM_EPSILON,
    Array,
    Example,
    Question,
    Weights,
)

THREADS = 128  # in a block; `block_sum` needs a power of two
ROOM = 1024  # numbers in each shared array; a block's nine arrays must fit into 48 kB

# ------------------------------- Operations, forward and backward -------------------------------


def bag_size(ids: Array, bag: int) -> float:
    """Count the real words of one bag. A bag of nothing but padding counts as 1."""
    size = 0.0
    for t in range(ids.shape[1]):
        if ids[bag, t] != 0:
            size += 1.0
    return max(size, 1.0)


def mean_of_bags(table: Array, ids: Array, first: int, M: int, means: Array) -> None:
    """Average the embeddings of the M bags from ids[first] on. (V, d), (N, T) → means (M, d)"""
    d = table.shape[1]
    for i in range(jit.threadIdx.x, M * d, jit.blockDim.x):
        j = i // d
        k = i % d
        total = 0.0
        for t in range(ids.shape[1]):
            word = ids[first + j, t]
            if word != 0:
                total += table[word, k]
        means[j, k] = total / bag_size(ids, first + j)  # Eq. 1: p_j = Σ_t E[w_jt] / |P_j|
    jit.syncthreads()


def mean_of_bags_backward(d_means: Array, ids: Array, first: int, M: int, d_table: Array) -> None:
    """Add the gradient of the M bags from ids[first] on to the table's. (M, d) → d_table (V, d)"""
    d = d_table.shape[1]
    for i in range(jit.threadIdx.x, M * d, jit.blockDim.x):
        j = i // d
        k = i % d
        d_sum = d_means[j, k] / bag_size(ids, first + j)
        for t in range(ids.shape[1]):
            word = ids[first + j, t]
            if word != 0:
                jit.atomic_add(d_table, (word, k), d_sum)  # Other threads have this word too.
    jit.syncthreads()


def dot(a: Array, b: Array, n: int) -> float:
    """Return the dot product of two vectors of n numbers. One thread does this alone."""
    total = 0.0
    for k in range(n):
        total += a[k] * b[k]
    return total


def norm(x: Array) -> float:
    """Return the length ‖x‖ of a vector."""
    return np.sqrt(dot(x, x, len(x)) + NORM_EPSILON)


def argmax(x: Array, n: int) -> int:
    """Return the place of the first largest of n numbers. Each thread finds it for itself."""
    best = 0
    for j in range(n):
        if x[j] > x[best]:
            best = j
    return best


def block_sum(mine: float) -> float:
    """Add up one number from each thread, and give the sum to all of them."""
    sums = jit.shared_memory(np.float32, THREADS)
    thread = jit.threadIdx.x
    sums[thread] = mine
    jit.syncthreads()
    half = jit.blockDim.x // 2
    while half > 0:  # In each round, the lower half of the numbers takes in the upper half.
        if thread < half:
            sums[thread] += sums[thread + half]
        jit.syncthreads()
        half = half // 2
    total = sums[0]
    jit.syncthreads()  # No thread may start the next sum before all have read this one.
    return total


def cosine(q: Array, p: Array, M: int, scale: float, p_norm: Array, s: Array) -> None:
    """Scale the cosine of the query with each window. q (d,), p (M, d) → ‖p_j‖ (M,), s (M,)"""
    for j in range(jit.threadIdx.x, M, jit.blockDim.x):
        p_norm[j] = norm(p[j])
        s[j] = scale * dot(q, p[j], len(q)) / (norm(q) * p_norm[j])  # s_j = g q·p_j / (‖q‖ ‖p_j‖)
    jit.syncthreads()


def cosine_backward(
    d_s: Array,
    q: Array,
    p: Array,
    M: int,
    scale: float,
    p_norm: Array,
    s: Array,
    d_q: Array,
    d_p: Array,
) -> None:
    """Add the gradient of q to d_q, and write that of p. d_s (M,) → d_q (d,), d_p (M, d)"""
    q_norm = norm(q)
    for k in range(jit.threadIdx.x, len(q), jit.blockDim.x):
        for j in range(M):
            factor = scale / (q_norm * p_norm[j])
            # ∂s/∂q = g p / (‖q‖ ‖p‖) - s q / ‖q‖², and the same with q and p exchanged
            d_q[k] += d_s[j] * (factor * p[j, k] - s[j] * q[k] / (q_norm * q_norm))
            d_p[j, k] = d_s[j] * (factor * q[k] - s[j] * p[j, k] / (p_norm[j] * p_norm[j]))
    jit.syncthreads()


def softmax(s: Array, M: int, alpha: Array) -> None:
    """Turn M scores into weights that sum to 1. s (M,) → alpha (M,)"""
    largest = s[argmax(s, M)]  # Subtracting it changes no weight, and exp cannot overflow.
    mine = 0.0
    for j in range(jit.threadIdx.x, M, jit.blockDim.x):
        mine += np.exp(s[j] - largest)
    total = block_sum(mine)
    for j in range(jit.threadIdx.x, M, jit.blockDim.x):
        alpha[j] = np.exp(s[j] - largest) / total  # α_j = exp s_j / Σ_i exp s_i
    jit.syncthreads()


def softmax_backward(d_alpha: Array, alpha: Array, M: int, d_s: Array) -> None:
    """Write the gradient of the scores. d_alpha (M,), alpha (M,) → d_s (M,)"""
    mine = 0.0
    for j in range(jit.threadIdx.x, M, jit.blockDim.x):
        mine += alpha[j] * d_alpha[j]
    average = block_sum(mine)
    for j in range(jit.threadIdx.x, M, jit.blockDim.x):
        d_s[j] = alpha[j] * (d_alpha[j] - average)  # ∂L/∂s_j = α_j (∂L/∂α_j - Σ_i α_i ∂L/∂α_i)
    jit.syncthreads()


def weighted_sum(alpha: Array, values: Array, M: int, o: Array) -> None:
    """Blend the windows' vectors by their attention. alpha (M,), values (M, d) → o (d,)"""
    for k in range(jit.threadIdx.x, len(o), jit.blockDim.x):
        total = 0.0
        for j in range(M):
            total += alpha[j] * values[j, k]
        o[k] = total  # Eq. 3: o = Σ_j α_j p'_j
    jit.syncthreads()


def weighted_sum_backward(
    d_o: Array, alpha: Array, values: Array, M: int, d_alpha: Array, d_values: Array
) -> None:
    """Write the gradients of the weights and the vectors. d_o (d,) → (M,), (M, d)"""
    for j in range(jit.threadIdx.x, M, jit.blockDim.x):
        d_alpha[j] = dot(d_o, values[j], len(d_o))  # ∂L/∂α_j = p'_j · ∂L/∂o
        for k in range(len(d_o)):
            d_values[j, k] = alpha[j] * d_o[k]  # ∂L/∂p'_j = α_j ∂L/∂o
    jit.syncthreads()


def interactions(o: Array, q: Array, h: Array) -> None:
    """Join what was read and the query: h = [o; q; o + q; o ⊙ q]. (d,), (d,) → h (4d,)"""
    d = len(o)
    for k in range(jit.threadIdx.x, d, jit.blockDim.x):
        h[k] = o[k]
        h[d + k] = q[k]
        h[2 * d + k] = o[k] + q[k]
        h[3 * d + k] = o[k] * q[k]
    jit.syncthreads()


def interactions_backward(d_h: Array, o: Array, q: Array, d_o: Array, d_q: Array) -> None:
    """Write the gradients of o and q, which are each used three times. (4d,) → (d,), (d,)"""
    d = len(o)
    for k in range(jit.threadIdx.x, d, jit.blockDim.x):
        d_o[k] = d_h[k] + d_h[2 * d + k] + d_h[3 * d + k] * q[k]
        d_q[k] = d_h[d + k] + d_h[2 * d + k] + d_h[3 * d + k] * o[k]
    jit.syncthreads()


def label_scores(W: Array, b: Array, h: Array, labels: Array, K: int, z: Array) -> None:
    """Score each candidate with its label's row of W, and its bias. labels (K,) → z (K,)"""
    for k in range(jit.threadIdx.x, K, jit.blockDim.x):
        z[k] = dot(W[labels[k]], h, W.shape[1]) + b[labels[k]]  # Eq. 4: z_k = W[c_k]·h + b[c_k]
    jit.syncthreads()


def label_scores_backward(
    d_z: Array, W: Array, h: Array, labels: Array, K: int, d_W: Array, d_b: Array, d_h: Array
) -> None:
    """Add to the gradients of W and b, and write that of h. d_z (K,) → d_h (H,)"""
    for i in range(jit.threadIdx.x, W.shape[1], jit.blockDim.x):
        total = 0.0
        for k in range(K):
            jit.atomic_add(d_W, (labels[k], i), d_z[k] * h[i])  # Other blocks have this label too.
            total += d_z[k] * W[labels[k], i]
        d_h[i] = total
    for c in range(jit.threadIdx.x, K, jit.blockDim.x):
        jit.atomic_add(d_b, labels[c], d_z[c])
    jit.syncthreads()


def softmax_loss(z: Array, K: int, answer: int) -> float:
    """Return the question's loss, L = -log y_answer, which is finite even if y rounds to 0."""
    largest = z[argmax(z, K)]
    mine = 0.0
    for k in range(jit.threadIdx.x, K, jit.blockDim.x):
        mine += np.exp(z[k] - largest)
    return np.log(block_sum(mine)) - (z[answer] - largest)


def softmax_loss_backward(z: Array, K: int, answer: int, d_z: Array) -> None:
    """Write the gradient of the scores. z (K,) → d_z (K,)"""
    softmax(z, K, d_z)
    for k in range(jit.threadIdx.x, K, jit.blockDim.x):
        if k == answer:
            d_z[k] -= 1.0  # ∂L/∂z_k = y_k - [k is the answer]
        d_z[k] /= np.float32(jit.gridDim.x)  # The loss is a mean over B questions, one a block.
    jit.syncthreads()


# ----------------------------------------- The remedies -----------------------------------------


def pointer_scores(alpha: Array, owners: Array, first: int, M: int, K: int, z: Array) -> None:
    """Score each candidate by its total attention π. alpha (M,) → z (K,)"""
    for k in range(jit.threadIdx.x, K, jit.blockDim.x):
        total = 0.0
        for j in range(M):
            if owners[first + j] == k:
                total += alpha[j]
        z[k] = np.log(total + LOG_EPSILON)  # z_k = log π_k
    jit.syncthreads()


def pointer_backward(
    d_z: Array, z: Array, owners: Array, first: int, M: int, d_alpha: Array, d_q: Array
) -> None:
    """Write the gradient of the attention. The pointer does not use q. d_z (K,) → d_alpha (M,)"""
    for j in range(jit.threadIdx.x, M, jit.blockDim.x):
        owner = owners[first + j]
        d_alpha[j] = d_z[owner] / np.exp(z[owner])  # ∂z_k/∂π_k = 1 / π_k
    for k in range(jit.threadIdx.x, len(d_q), jit.blockDim.x):
        d_q[k] = 0.0
    jit.syncthreads()


def attention_feature(W_phi: Array, best: int, labels: Array, K: int, z: Array) -> None:
    """Add W_φ φ to the scores. φ has a single 1, at the label `best`, so it picks one column."""
    for k in range(jit.threadIdx.x, K, jit.blockDim.x):
        z[k] += W_phi[labels[k], best]
    jit.syncthreads()


def attention_feature_backward(
    d_z: Array, best: int, labels: Array, K: int, d_W_phi: Array
) -> None:
    """Add to the gradient of that column."""
    for k in range(jit.threadIdx.x, K, jit.blockDim.x):
        jit.atomic_add(d_W_phi, (labels[k], best), d_z[k])
    jit.syncthreads()


# ----------------------------------------- The kernels ------------------------------------------


def network(
    chosen: Array,  # (B,) the batch's questions, one for each block
    queries: Array,  # This and the next five are the fields of `Questions`.
    windows: Array,
    owners: Array,
    firsts: Array,
    all_labels: Array,
    sizes: Array,
    answers: Array,  # (N,)
    E: Array,  # A weight that the model lacks is empty, and so is its gradient.
    E_prime: Array,
    W: Array,
    b: Array,
    W_phi: Array,
    d_E: Array,
    d_E_prime: Array,
    d_W: Array,
    d_b: Array,
    d_W_phi: Array,
    scale: float,
    vectors: Array,  # (B, 8, M, d) room for each block's vectors, which shared memory cannot hold
    losses: Array,  # (N,)
) -> None:
    """Take one question forward and backward in each block, and add up the weights' gradients."""
    n = chosen[jit.blockIdx.x]
    first = firsts[n]
    M = firsts[n + 1] - first
    K = sizes[n]
    labels = all_labels[n]
    classifies = len(W) > 0
    has_feature = len(W_phi) > 0

    mine = vectors[jit.blockIdx.x]
    q, d_q = mine[0], mine[1]  # The query is one bag, so only q[0] (d,) is used.
    p, d_p = mine[2], mine[3]  # (M, d)
    values, d_values = mine[4], mine[5]  # (M, d)
    o, d_o = mine[6, 0], mine[7, 0]  # (d,)
    p_norm = jit.shared_memory(np.float32, ROOM)
    s = jit.shared_memory(np.float32, ROOM)
    d_s = jit.shared_memory(np.float32, ROOM)
    alpha = jit.shared_memory(np.float32, ROOM)
    d_alpha = jit.shared_memory(np.float32, ROOM)
    z = jit.shared_memory(np.float32, ROOM)  # K is at most M.
    d_z = jit.shared_memory(np.float32, ROOM)
    h = jit.shared_memory(np.float32, ROOM)
    d_h = jit.shared_memory(np.float32, ROOM)

    mean_of_bags(E, queries, n, 1, q)  # Eq. 1
    mean_of_bags(E, windows, first, M, p)
    cosine(q[0], p, M, scale, p_norm, s)
    softmax(s, M, alpha)  # Eq. 2
    best_window = first + argmax(alpha, M)
    best = labels[owners[best_window]]  # Eq. 5: the label of the best window
    if classifies:
        mean_of_bags(E_prime, windows, first, M, values)
        weighted_sum(alpha, values, M, o)  # Eq. 3
        interactions(o, q[0], h)
        label_scores(W, b, h, labels, K, z)  # Eq. 4
    else:
        pointer_scores(alpha, owners, first, M, K, z)
    if has_feature:
        attention_feature(W_phi, best, labels, K, z)
    loss = softmax_loss(z, K, answers[n])
    if jit.threadIdx.x == 0:
        losses[n] = loss

    # Take the same steps in reverse.
    softmax_loss_backward(z, K, answers[n], d_z)
    if has_feature:
        attention_feature_backward(d_z, best, labels, K, d_W_phi)
    if classifies:
        label_scores_backward(d_z, W, h, labels, K, d_W, d_b, d_h)
        interactions_backward(d_h, o, q[0], d_o, d_q[0])
        weighted_sum_backward(d_o, alpha, values, M, d_alpha, d_values)
        mean_of_bags_backward(d_values, windows, first, M, d_E_prime)
    else:
        pointer_backward(d_z, z, owners, first, M, d_alpha, d_q[0])
    softmax_backward(d_alpha, alpha, M, d_s)
    cosine_backward(d_s, q[0], p, M, scale, p_norm, s, d_q[0], d_p)
    mean_of_bags_backward(d_p, windows, first, M, d_E)
    mean_of_bags_backward(d_q, queries, n, 1, d_E)


def adam_step(g: Array, w: Array, m: Array, v: Array, t: float, lr: float) -> None:
    """Take step number t on all the weights, which lie in one array, and set g back to 0."""
    m_bias = 1.0 - BETA1**t
    v_bias = 1.0 - BETA2**t
    start = jit.blockIdx.x * jit.blockDim.x + jit.threadIdx.x
    for i in range(start, len(w), jit.gridDim.x * jit.blockDim.x):
        m[i] = BETA1 * m[i] + (1 - BETA1) * g[i]
        v[i] = BETA2 * v[i] + (1 - BETA2) * g[i] * g[i]
        w[i] -= lr * (m[i] / m_bias) / (np.sqrt(v[i] / v_bias) + ADAM_EPSILON)
        g[i] = 0.0


# ------------------------------------------ The device ------------------------------------------


class Device(NamedTuple):
    """A device holds arrays and runs kernels. It is a GPU, or the simulator."""

    xp: Any  # CuPy or NumPy
    to_host: Callable[[Any], Array]
    launch: Callable[..., None]  # takes the kernel, blocks, threads, and the kernel's arguments
    threads: int
    most_blocks: int


SIMULATOR = Device(np, np.array, jit.launch, threads=4, most_blocks=2)


@cache
def compiled(function: Any, is_kernel: bool = True) -> Any:
    """Hand a copy of a function to CuPy, which translates it to CUDA when it is first launched.

    In the copy, `np` is CuPy, `jit` is CuPy's, and each function that it calls is a copy too.
    """
    cupy_jit = import_module("cupyx.jit")
    names = function.__globals__ | {"np": import_module("cupy"), "jit": cupy_jit}
    for name in function.__code__.co_names:
        if isinstance(names.get(name), FunctionType):
            names[name] = compiled(names[name], is_kernel=False)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*experimental", FutureWarning)
        return cupy_jit.rawkernel(device=not is_kernel)(FunctionType(function.__code__, names))


def gpu() -> Device:
    """Return the GPU. Raise a RuntimeError that says why, if there is none."""
    try:
        cupy = import_module("cupy")
        cupy.cuda.runtime.getDeviceCount()
    except Exception as error:
        raise RuntimeError(f"this needs CuPy and an NVIDIA GPU ({error})") from None

    def launch(kernel: Any, blocks: int, threads: int, *arguments: Any) -> None:
        """Ask the GPU to run a kernel. This does not wait for it to finish."""
        compiled(kernel)((blocks,), (threads,), arguments)

    return Device(cupy, cupy.asnumpy, launch, THREADS, most_blocks=4096)


# ------------------------------------------- Training -------------------------------------------


class Questions(NamedTuple):
    """These arrays hold all N training questions, and stay on the device."""

    queries: Array  # (N, T)
    windows: Array  # (ΣM, T) the windows of one question after another
    owners: Array  # (ΣM,)
    firsts: Array  # (N + 1,) where each question's windows start
    labels: Array  # (N, K), filled up with zeros
    sizes: Array  # (N,) each question's own K


def pack(examples: list[Example]) -> Questions:
    """Lay the examples end to end. Refuse one whose windows do not fit a block's shared memory."""
    counts = [len(example["windows"]) for example in examples]
    if max(counts) > ROOM:
        raise RuntimeError(
            f"usable training question {np.argmax(counts) + 1} has {max(counts):,} windows, and a "
            f"block's shared memory holds {ROOM:,}; shorten it, or use memnet.py --gpu"
        )
    return Questions(
        queries=np.concatenate([example["query"] for example in examples]),
        windows=np.concatenate([example["windows"] for example in examples]),
        owners=np.concatenate([example["owners"] for example in examples]),
        firsts=np.cumsum([0, *counts]),
        labels=memnet.stack_padded([example["labels"] for example in examples]),
        sizes=np.array([len(example["labels"]) for example in examples]),
    )


class Training:
    """This holds the questions, the weights and Adam's state on a device, and takes the steps."""

    def __init__(
        self,
        device: Device,
        w: Weights,
        examples: list[Example],
        answers: Array,
        scale: float = 1.0,
        batch_size: int = BATCH_SIZE,
    ) -> None:
        xp = device.xp
        self.device = device
        self.scale = scale
        self.batch_size = batch_size
        self.t = 0
        d = w["E"].shape[1]
        if 4 * d > ROOM:
            raise RuntimeError(f"h has 4 · {d} numbers, and a block's shared memory holds {ROOM:,}")
        packed = pack(examples)
        self.questions = [xp.asarray(array, np.int32) for array in (*packed, answers)]
        self.losses = xp.zeros(len(examples), np.float32)
        M = np.diff(packed.firsts).max()  # the most windows that any question has
        self.vectors = xp.full((batch_size, 8, M, d), np.nan, np.float32)  # 8 arrays for each block

        # All the weights lie in one array, so that Adam is one launch. The tables are views of it.
        empty = np.zeros((0, 0))
        tables = {"E": empty, "E_prime": empty, "W": empty, "b": np.zeros(0), "W_phi": empty} | w
        all_weights = np.concatenate([table.ravel() for table in tables.values()])
        self.flat_w = xp.asarray(all_weights, np.float32)
        self.flat_g = xp.zeros_like(self.flat_w)
        self.m = xp.zeros_like(self.flat_w)
        self.v = xp.zeros_like(self.flat_w)
        self.w, self.g = {}, {}
        start = 0
        for name, table in tables.items():
            self.w[name] = self.flat_w[start : start + table.size].reshape(table.shape)
            self.g[name] = self.flat_g[start : start + table.size].reshape(table.shape)
            start += table.size

    def add_gradients(self, chosen: Array) -> None:
        """Run the network on the questions `chosen` (B,), which is an array of the device."""
        tables = [*self.w.values(), *self.g.values()]
        arguments = [chosen, *self.questions, *tables, self.scale, self.vectors, self.losses]
        self.device.launch(network, len(chosen), self.device.threads, *arguments)

    def epoch(self, order: Array, lr: float = LEARNING_RATE) -> float:
        """Take a step for each batch of the questions in `order`, and return their mean loss."""
        device = self.device
        on_device = device.xp.asarray(order, np.int32)
        blocks = min(len(self.flat_w) // device.threads + 1, device.most_blocks)
        for start in range(0, len(order), self.batch_size):
            self.add_gradients(on_device[start : start + self.batch_size])
            self.t += 1
            arguments = [self.flat_g, self.flat_w, self.m, self.v, float(self.t), lr]
            device.launch(adam_step, blocks, device.threads, *arguments)
        losses = device.to_host(self.losses)  # Only this line waits for the device.
        return float(losses[order].mean())


def check_first_batch(
    training: Training, model: memnet.Model, w: Weights, examples: list[Example], answers: Array
) -> None:
    """Raise a RuntimeError unless the kernel's loss and gradients are those of `memnet.py`."""
    device = training.device
    B = min(training.batch_size, len(examples))
    training.add_gradients(device.xp.arange(B, dtype=np.int32))
    found = {name: device.to_host(training.g[name]) for name in w}
    found["the loss"] = device.to_host(training.losses)[:B].mean()
    training.flat_g.fill(0)

    batch = memnet.make_batch(examples[:B])
    z, _, backward = model(w, batch)
    expected = backward(memnet.softmax_loss_backward(z, batch["mask"], answers[:B]))
    expected["the loss"] = np.array(memnet.softmax_loss(z, batch["mask"], answers[:B]))
    if "W_phi" in w:  # If two windows tie, rounding decides which column gets the gradient.
        found["W_phi"] = found["W_phi"].sum(axis=1)
        expected["W_phi"] = expected["W_phi"].sum(axis=1)
    for name in expected:
        error = abs(found[name] - expected[name]).max()
        if not error <= 1e-3 * abs(expected[name]).max() + 1e-6:
            raise RuntimeError(f"on the first batch, the kernels differ from memnet.py in {name}")


def train(
    model: memnet.Model,
    w: Weights,
    examples: list[Example],
    answers: Array,
    epochs: int,
    rng: np.random.Generator,
    *,
    device: Device,
    scale: float = 1.0,
) -> Iterator[float]:
    """Update the weights in w, and yield each epoch's mean loss.

    `model` is `memnet.py`'s network. We use it only to check the kernels on the first batch.
    """
    training = Training(device, w, examples, answers, scale)
    check_first_batch(training, model, w, examples, answers)
    for _ in range(epochs):
        loss = training.epoch(rng.permutation(len(examples)))
        for name in w:
            w[name] = device.to_host(training.w[name])
        yield loss


# ----------------------------------------- The program ------------------------------------------


def run(
    data: dict[str, list[Question]], name: str, scale: float, epochs: int, seed: int, _: bool
) -> None:
    """Run `memnet.py`'s program with our training loop. Dev and test are scored on the CPU."""
    train_on_gpu = partial(train, device=gpu(), scale=scale)
    memnet.run(data, name, scale, epochs, seed, gpu=False, train=train_on_gpu)


if __name__ == "__main__":
    try:
        memnet.main(run)
    except RuntimeError as error:
        sys.exit(f"memnet_gpu.py: {error}")
