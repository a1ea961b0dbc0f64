"""A solution to every exercise, in plain NumPy and sharing no code with the course."""

import json
import string

import numpy as np

from lessons import simulator as jit


def tokenize(text):
    sentences = []
    for part in text.lower().split("\n\n"):
        tokens, inside = [], False
        for word in part.split():
            if inside:
                tokens[-1] += " " + word
            else:
                tokens.append(word)
            inside = tokens[-1].startswith("[[") and not word.endswith("]]")
        sentences.append(tokens)
    return sentences


def parse(record):
    passage, candidates = tokenize(record["passage"]), []
    for sentence in passage:
        for token in sentence:
            if token.startswith("[[") and token not in candidates:
                candidates.append(token)
    target = -1
    for answer in reversed(record["answer"]):
        if f"[[{answer.lower()}]]" in candidates:
            target = candidates.index(f"[[{answer.lower()}]]")
    texts = {"passage": passage, "query": tokenize(record["query"])}
    return record | texts | {"candidates": candidates, "target": target}


def read_questions(path):
    lines = path.read_bytes().split(b"\n")
    return [parse(json.loads(line)) for line in lines if len(line) > 1]


def exact_match(prediction, accepted):
    def words(text):
        for mark in string.punctuation:
            text = text.replace(mark, "")
        return [word for word in text.lower().split() if word not in ("a", "an", "the")]

    return words(prediction) in [words(answer) for answer in accepted]


def windows(text, centre, width=2):
    found = []
    for sentence in text:
        for i, token in enumerate(sentence):
            if token.startswith(centre):
                places = range(i - width, i + width + 1)
                found.append([sentence[j] if 0 <= j < len(sentence) else "" for j in places])
    return found


def encode(question, words, labels):
    def ids(tokens, table):
        return [table.setdefault(token, len(table)) for token in tokens]

    [query] = windows(question["query"], "@placeholder")
    query[2] = ""
    passage = windows(question["passage"], "[[")
    return {
        "query": np.array([ids(query, words)]),
        "windows": np.array([ids(window, words) for window in passage]),
        "owners": np.array([question["candidates"].index(window[2]) for window in passage]),
        "labels": np.array(ids(question["candidates"], labels)),
    }


def make_batch(examples):
    batch = {}
    for key in ("query", "windows", "owners", "labels"):
        longest = max(len(example[key]) for example in examples)
        batch[key] = np.zeros((len(examples), longest, *examples[0][key].shape[1:]), int)
        for b, example in enumerate(examples):
            batch[key][b, : len(example[key])] = example[key]
    batch["window_mask"] = (batch["windows"] != 0).any(axis=2)
    batch["mask"] = batch["labels"] != 0
    return batch


def mean_of_bags(table, ids):
    real = (ids != 0)[:, :, :, None]
    return (table[ids] * real).sum(axis=2) / np.maximum(real.sum(axis=2), 1)


def cosine(q, p):
    q_norm = np.sqrt((q * q).sum(axis=1, keepdims=True) + 1e-8)
    p_norm = np.sqrt((p * p).sum(axis=2) + 1e-8)
    return (q[:, None, :] * p).sum(axis=2) / (q_norm * p_norm)


def softmax(s, mask):
    s = np.where(mask, s, -np.inf)
    y = np.exp(s - s.max(axis=1, keepdims=True))
    return y / y.sum(axis=1, keepdims=True)


def softmax_loss(z, mask, answer):
    z = np.where(mask, z, -np.inf)
    z = z - z.max(axis=1, keepdims=True)
    return (np.log(np.exp(z).sum(axis=1)) - z[np.arange(len(z)), answer]).mean()


def gradient_error(loss, x, d_x, h=1e-5):
    numeric = np.zeros(x.shape)
    for i in np.ndindex(x.shape):
        x[i] += h
        above = loss()
        x[i] -= 2 * h
        numeric[i] = (above - loss()) / (2 * h)
        x[i] += h
    return np.abs(d_x - numeric).max() / max(np.abs(d_x).max(), np.abs(numeric).max(), 1e-12)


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


def label_scores(W, h, labels):
    return (W[labels] * h[:, None, :]).sum(axis=2) * (labels != 0)


def classifier(w, batch, q, alpha):
    labels, values = batch["labels"], mean_of_bags(w["E_prime"], batch["windows"])
    o = (alpha[:, :, None] * values).sum(axis=1)
    h = np.hstack([o, q, o + q, o * q])

    def backward(d_z):
        d_b = np.zeros(len(w["b"]))
        np.add.at(d_b, labels, d_z)
        d_W, d_h = label_scores_backward(d_z, w["W"], h, labels)
        d_o, d_q = interactions_backward(d_h, o, q)
        d_alpha, d_values = weighted_sum_backward(d_o, alpha, values)
        d_E_prime = mean_of_bags_backward(d_values, batch["windows"], len(w["E_prime"]))
        return d_q, d_alpha, {"E_prime": d_E_prime, "W": d_W, "b": d_b}

    return label_scores(w["W"], h, labels) + w["b"][labels], backward


def network(w, batch, head):
    q, p = mean_of_bags(w["E"], batch["query"])[:, 0], mean_of_bags(w["E"], batch["windows"])
    alpha = softmax(cosine(q, p), batch["window_mask"])
    z, head_backward = head(w, batch, q, alpha)

    def backward(d_z):
        d_q_head, d_alpha, gradients = head_backward(d_z)
        d_q, d_p = cosine_backward(softmax_backward(d_alpha, alpha), q, p)
        d_E = mean_of_bags_backward(d_p, batch["windows"], len(w["E"]))
        d_E += mean_of_bags_backward((d_q + d_q_head)[:, None, :], batch["query"], len(w["E"]))
        return gradients | {"E": d_E}

    return z, alpha, backward


def initial_weights(V, C, d, rng):
    w = {
        "E": 0.1 * rng.standard_normal((V, d)),
        "E_prime": 0.1 * rng.standard_normal((V, d)),
        "W": 0.01 * rng.standard_normal((C, 4 * d)),
        "b": np.zeros(C),
    }
    return {name: weight.astype(np.float32) for name, weight in w.items()}


def train(model, w, examples, answers, epochs, rng):
    moments, t = {name: (np.zeros_like(w[name]), np.zeros_like(w[name])) for name in w}, 0
    for _ in range(epochs):
        order, total = rng.permutation(len(examples)), 0
        for start in range(0, len(order), 32):
            chosen = order[start : start + 32]
            batch = make_batch([examples[i] for i in chosen])
            z, _, backward = model(w, batch)
            total += softmax_loss(z, batch["mask"], answers[chosen]) * len(chosen)
            t += 1
            for name, g in backward(
                softmax_loss_backward(z, batch["mask"], answers[chosen])
            ).items():
                w[name], *moments[name] = adam_step(g, w[name], *moments[name], t, 0.005)
        yield total / len(examples)


def predict(model, w, examples, point=False):
    batch = make_batch(examples)
    z, alpha, _ = model(w, batch)
    for b in range(len(examples)):
        if point:
            yield batch["owners"][b, alpha[b].argmax()]
        else:
            yield np.where(batch["mask"][b], z[b], -np.inf).argmax()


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


def pointer(w, batch, q, alpha):
    def backward(d_z):
        return np.zeros_like(q), pointer_backward(d_z, alpha, batch["owners"]), {}

    return np.log(sum_by_owner(alpha, batch["owners"], batch["labels"].shape[1]) + 1e-30), backward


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


def anonymize(question):
    texts = question["passage"], question["query"]
    passage, query = ([t for s in text for t in s if t.startswith("[[")] for text in texts)
    numbers = np.concatenate(renumber(passage, query))
    new = {name: f"[[@entity{int(n)}]]" for name, n in zip(passage + query, numbers, strict=True)}
    passage, query = ([[new.get(t, t) for t in s] for s in text] for text in texts)
    candidates = [new[name] for name in question["candidates"]]
    return question | {"passage": passage, "query": query, "candidates": candidates}


def attention_feature(alpha, window_labels, n_labels):
    phi = np.zeros((len(alpha), n_labels))
    for b in range(len(alpha)):
        phi[b, window_labels[b, alpha[b].argmax()]] = 1
    return phi


def feature_classifier(w, batch, q, alpha):
    labels, (z, classifier_backward) = batch["labels"], classifier(w, batch, q, alpha)
    phi = attention_feature(alpha, np.take_along_axis(labels, batch["owners"], 1), len(w["W_phi"]))

    def backward(d_z):
        d_q, d_alpha, gradients = classifier_backward(d_z)
        gradients["W_phi"] = label_scores_backward(d_z, w["W_phi"], phi, labels)[0]
        return d_q, d_alpha, gradients

    return z + label_scores(w["W_phi"], phi, labels), backward


def scaled_network(w, batch, head, scale):
    q, p = mean_of_bags(w["E"], batch["query"])[:, 0], mean_of_bags(w["E"], batch["windows"])
    alpha = softmax(scale * cosine(q, p), batch["window_mask"])
    z, head_backward = head(w, batch, q, alpha)

    def backward(d_z):
        d_q_head, d_alpha, gradients = head_backward(d_z)
        d_q, d_p = cosine_backward(scale * softmax_backward(d_alpha, alpha), q, p)
        d_E = mean_of_bags_backward(d_p, batch["windows"], len(w["E"]))
        d_E += mean_of_bags_backward((d_q + d_q_head)[:, None, :], batch["query"], len(w["E"]))
        return gradients | {"E": d_E}

    return z, alpha, backward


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


def gated_sum_backward(d_p, x, g):
    return d_p[:, :, None] * g, np.einsum("bmd,bmtd->td", d_p, x)


def linear_backward(d_y, x, W):
    return d_y @ W.T, np.einsum("bmf,bmh->fh", x, d_y)


def window_scores_backward(d_s, x, u, W, b, v):
    d_s, z = d_s[:, :, None], x @ W + b
    d_z = d_s * v * (z > 0)
    d_x, d_W = linear_backward(d_z, x, W)
    d_u, d_v = (d_s * x).sum(axis=(0, 1)), (d_s * np.maximum(z, 0)).sum(axis=(0, 1))
    return d_s * u + d_x, d_u, d_W, d_z.sum(axis=(0, 1)), d_v


def memory_hop(u, m, c, mask):
    s = np.where(mask, (m * u[:, None]).sum(axis=2), -np.inf)
    alpha = np.exp(s - s.max(axis=1, keepdims=True))
    alpha = alpha / alpha.sum(axis=1, keepdims=True)
    return u + (alpha[:, :, None] * c).sum(axis=1), alpha


def memory_hop_backward(d_next, u, m, c, alpha):
    d_s = softmax_backward((c * d_next[:, None]).sum(axis=2), alpha)[:, :, None]
    return d_next + (d_s * m).sum(axis=1), d_s * u[:, None], alpha[:, :, None] * d_next[:, None]


def position_encoding(vectors):
    x, y = ((np.arange(n) + 0.5) / n - 0.5 for n in vectors.shape)
    return ((1 + 4 * np.outer(x, y)) * vectors).sum(axis=0)


def scaled_attention(q, k, v):
    s = np.einsum("bnd,bmd->bnm", q, k) / np.sqrt(q.shape[2])
    exp = np.exp(s - s.max(axis=2, keepdims=True))
    alpha = exp / exp.sum(axis=2, keepdims=True)
    return alpha @ v, alpha


def scaled_attention_backward(d_o, q, k, v, alpha):
    d_alpha = np.einsum("bnd,bmd->bnm", d_o, v)
    d_s = alpha * (d_alpha - (alpha * d_alpha).sum(axis=2, keepdims=True)) / np.sqrt(q.shape[2])
    return d_s @ k, np.einsum("bnm,bnd->bmd", d_s, q), np.einsum("bnm,bnd->bmd", alpha, d_o)


def layer_norm(x, g):
    return g * (x - x.mean(axis=2, keepdims=True)) / np.sqrt(x.var(axis=2, keepdims=True) + 1e-5)


def layer_norm_backward(d_y, x, g):
    z, d_z = layer_norm(x, 1), d_y * g
    d_x = d_z - d_z.mean(axis=2, keepdims=True) - z * (z * d_z).mean(axis=2, keepdims=True)
    return d_x / np.sqrt(x.var(axis=2, keepdims=True) + 1e-5), (d_y * z).sum(axis=(0, 1))


def causal_mask(N):
    rows, columns = np.indices((N, N))
    return columns - rows <= 0


def split_heads(x, H):
    return x.reshape(len(x), H, x.shape[1] // H).swapaxes(0, 1)


def join_heads(heads):
    return heads.swapaxes(0, 1).reshape(heads.shape[1], len(heads) * heads.shape[2])


def gpt2_block(w, x, H):
    def norm(name, z):
        return layer_norm(z[None], w[f"{name}.weight"]).reshape(z.shape) + w[f"{name}.bias"]

    def linear(name, z):
        return z @ w[f"{name}.weight"] + w[f"{name}.bias"]

    q, k, v = np.split(split_heads(linear("attn.c_attn", norm("ln_1", x)), 3 * H), 3)
    s = np.where(causal_mask(len(x)), np.einsum("hnd,hmd->hnm", q, k), -np.inf)
    exp = np.exp((s - s.max(axis=2, keepdims=True)) / np.sqrt(q.shape[2]))
    x = x + linear("attn.c_proj", join_heads(exp / exp.sum(axis=2, keepdims=True) @ v))
    z = linear("mlp.c_fc", norm("ln_2", x))
    gelu = z * (1 + np.tanh(np.sqrt(2 / np.pi) * (z + 0.044715 * z**3))) / 2
    return x + linear("mlp.c_proj", gelu)


def log_probability(logits, ids):
    z = logits - logits.max(axis=1, keepdims=True)
    return sum(z[np.arange(len(ids)), ids] - np.log(np.exp(z).sum(axis=1)))


def sum_bags(table, ids):
    sums = np.zeros((len(ids), table.shape[1]))
    for n, bag in enumerate(ids):
        for row in bag:
            if row != 0:
                for k in range(table.shape[1]):
                    sums[n, k] += table[row, k]
    return sums


def sum_gradients(d_sums, bags, starts):
    d_rows = np.zeros((len(starts) - 1, d_sums.shape[1]))
    for u in range(len(d_rows)):
        for bag in bags[starts[u] : starts[u + 1]]:
            for k in range(d_sums.shape[1]):
                d_rows[u, k] += d_sums[bag, k]
    return d_rows


def adam_rows(rows, g, w, m, v, t, lr):
    for u, row in enumerate(rows):
        for k in range(g.shape[1]):
            m[row, k] = 0.9 * m[row, k] + 0.1 * g[u, k]
            v[row, k] = 0.999 * v[row, k] + 0.001 * g[u, k] ** 2
            root = np.sqrt(v[row, k] / (1 - 0.999**t))
            w[row, k] -= lr * m[row, k] / (1 - 0.9**t) / (root + 1e-8)


def block_means(table, ids, first, M, means):
    for j in range(jit.threadIdx.x, M, jit.blockDim.x):
        for k in range(table.shape[1]):
            total = 0.0
            size = 0.0
            for t in range(ids.shape[1]):
                if ids[first + j, t] != 0:
                    total += table[ids[first + j, t], k]
                    size += 1.0
            means[j, k] = total / max(size, 1.0)
    jit.syncthreads()


def block_softmax(s, M, alpha):
    sums = jit.shared_memory(np.float32, 128)
    largest = s[0]
    for j in range(M):
        largest = max(largest, s[j])
    mine = 0.0
    for j in range(jit.threadIdx.x, M, jit.blockDim.x):
        alpha[j] = np.exp(s[j] - largest)
        mine += alpha[j]
    sums[jit.threadIdx.x] = mine
    jit.syncthreads()  # All the sums are written.
    total = 0.0
    for thread in range(jit.blockDim.x):
        total += sums[thread]
    for j in range(jit.threadIdx.x, M, jit.blockDim.x):
        alpha[j] /= total
    jit.syncthreads()


def block_scatter(d_means, ids, first, M, d_table):
    for j in range(M):
        size = 0.0
        for t in range(ids.shape[1]):
            if ids[first + j, t] != 0:
                size += 1.0
        for k in range(jit.threadIdx.x, d_table.shape[1], jit.blockDim.x):
            for place in range(ids.shape[1]):
                word = ids[first + j, place]
                if word != 0:
                    jit.atomic_add(d_table, (word, k), d_means[j, k] / size)
    jit.syncthreads()


def grid_adam(g, w, m, v, t, lr):
    start = jit.blockIdx.x * jit.blockDim.x + jit.threadIdx.x
    for i in range(start, len(w), jit.gridDim.x * jit.blockDim.x):
        m[i] = 0.9 * m[i] + 0.1 * g[i]
        v[i] = 0.999 * v[i] + 0.001 * g[i] ** 2
        w[i] -= lr * m[i] / (1 - 0.9**t) / (np.sqrt(v[i] / (1 - 0.999**t)) + 1e-8)
        g[i] = 0
