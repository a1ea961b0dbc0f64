"""A solution to every exercise, in plain NumPy and sharing no code with the library."""

import numpy as np


def softmax_loss_backward(z, mask, answer):
    z = np.where(mask, z, -np.inf)
    y = np.exp(z - z.max(axis=1, keepdims=True))
    y /= y.sum(axis=1, keepdims=True)
    y[np.arange(len(z)), answer] -= 1
    return y / len(z)


def mean_of_bags_backward(d_means, ids, n_words):
    sizes = np.maximum((ids != 0).sum(axis=2), 1)
    d_table = np.zeros((n_words, d_means.shape[2]))
    for k in range(ids.shape[2]):
        np.add.at(d_table, ids[:, :, k], d_means / sizes[:, :, None])
    d_table[0] = 0
    return d_table


def cosine_backward(d_s, q, p):
    q, d_s = q[:, None, :], d_s[:, :, None]
    q_norm = np.sqrt((q * q).sum(axis=2, keepdims=True) + 1e-8)
    p_norm = np.sqrt((p * p).sum(axis=2, keepdims=True) + 1e-8)
    s = (q * p).sum(axis=2, keepdims=True) / (q_norm * p_norm)
    d_q = d_s * (p / (q_norm * p_norm) - s * q / q_norm**2)
    d_p = d_s * (q / (q_norm * p_norm) - s * p / p_norm**2)
    return d_q.sum(axis=1), d_p


def adam_step(g, w, m, v, t, lr):
    m = 0.9 * m + 0.1 * g
    v = 0.999 * v + 0.001 * g**2
    m_hat, v_hat = m / (1 - 0.9**t), v / (1 - 0.999**t)
    return w - lr * m_hat / (np.sqrt(v_hat) + 1e-8), m, v


def label_scores_backward(d_z, W, h, labels):
    d_z = d_z * (labels != 0)
    d_W = np.zeros_like(W)
    np.add.at(d_W, labels, d_z[:, :, None] * h[:, None, :])
    return d_W, (d_z[:, :, None] * W[labels]).sum(axis=1)


def interactions_backward(d_h, o, q):
    g1, g2, g3, g4 = np.split(d_h, 4, axis=1)
    return g1 + g3 + g4 * q, g2 + g3 + g4 * o


def weighted_sum_backward(d_o, alpha, values):
    return (values * d_o[:, None, :]).sum(axis=2), alpha[:, :, None] * d_o[:, None, :]


def softmax_backward(d_alpha, alpha):
    return alpha * (d_alpha - (alpha * d_alpha).sum(axis=1, keepdims=True))


def sum_by_owner(alpha, owners, n):
    totals = np.zeros((len(alpha), n))
    for b in range(len(alpha)):
        np.add.at(totals[b], owners[b], alpha[b])
    return totals


def max_by_owner(alpha, owners, n):
    best = np.zeros((len(alpha), n))
    for b, j in np.ndindex(alpha.shape):
        best[b, owners[b, j]] = max(best[b, owners[b, j]], alpha[b, j])
    return best


def pointer_backward(d_z, alpha, owners):
    totals = sum_by_owner(alpha, owners, d_z.shape[1])
    return np.take_along_axis(d_z, owners, 1) / np.take_along_axis(totals, owners, 1)


def renumber(passage, query):
    numbers = {}
    for name in passage + query:
        numbers.setdefault(name, len(numbers))
    return [numbers[name] for name in passage], [numbers[name] for name in query]


def label_bias_backward(d_z, labels, n_labels):
    d_b = np.zeros(n_labels)
    np.add.at(d_b, labels, d_z)
    d_b[0] = 0
    return d_b


def attention_feature(alpha, window_labels, n_labels):
    phi = np.zeros((len(alpha), n_labels))
    for b in range(len(alpha)):
        phi[b, window_labels[b, alpha[b].argmax()]] = 1
    return phi


def best_window(alpha, values):
    return values[np.arange(len(alpha)), alpha.argmax(axis=1)]


def best_window_backward(d_o, alpha):
    d_values = np.zeros((*alpha.shape, d_o.shape[1]))
    d_values[np.arange(len(alpha)), alpha.argmax(axis=1)] = d_o
    return np.zeros_like(alpha), d_values


def gates(x, h, W, U, b):
    r, z = (1 / (1 + np.exp(-(x @ W[i] + b[i] + h @ U[i]))) for i in (0, 1))
    return r, z


def gru_step(x, h, W, U, b):
    r, z = gates(x, h, W, U, b)
    c = np.tanh(x @ W[2] + b[2] + r * (h @ U[2]))
    return z * h + (1 - z) * c


def gru_step_backward(d_h_new, x, h, W, U, b):
    r, z = gates(x, h, W, U, b)
    c = np.tanh(x @ W[2] + b[2] + r * (h @ U[2]))
    delta_c = d_h_new * (1 - z) * (1 - c**2)
    delta_z = d_h_new * (h - c) * z * (1 - z)
    delta_r = delta_c * (h @ U[2]) * r * (1 - r)
    for_x = np.array([delta_r, delta_z, delta_c])
    for_h = np.array([delta_r, delta_z, delta_c * r])
    d_x = sum(for_x[i] @ W[i].T for i in range(3))
    d_h = sum(for_h[i] @ U[i].T for i in range(3)) + d_h_new * z
    return d_x, d_h, x.T @ for_x, h.T @ for_h, for_x.sum(axis=1)


def through_time_backward(d_states, step_backward):
    d_xs, d_h, d_W, d_U, d_b = [None] * len(d_states), 0, 0, 0, 0
    for t in reversed(range(len(d_states))):
        d_xs[t], d_h, d_W_now, d_U_now, d_b_now = step_backward(t, d_states[t] + d_h)
        d_W, d_U, d_b = d_W + d_W_now, d_U + d_U_now, d_b + d_b_now
    return np.array(d_xs), d_W, d_U, d_b


def linear_backward(d_y, x, W):
    return d_y @ W.T, np.einsum("bmf,bmh->fh", x, d_y)


def window_scores_backward(d_s, x, u, W, b, v):
    d_s, z = d_s[:, :, None], x @ W + b
    d_z = d_s * v * (z > 0)
    d_x, d_W = linear_backward(d_z, x, W)
    d_u, d_v = (d_s * x).sum(axis=(0, 1)), (d_s * np.maximum(z, 0)).sum(axis=(0, 1))
    return d_s * u + d_x, d_u, d_W, d_z.sum(axis=(0, 1)), d_v
