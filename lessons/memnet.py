"""A memory network in one file, with every gradient derived by hand (Šuster et al. 2019).

Shapes: B questions, M windows, T tokens in a window, K candidates, V words, C labels, width d.
`d_x` is ∂L/∂x, and has the shape of x. Id 0 is padding, among words and among labels."""

# fmt: off
import argparse
import json
import re
import string
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = Any  # NumPy's or CuPy's: NumPy's functions hand a CuPy array on to CuPy
Dict: TypeAlias = dict[str, Any]
Function: TypeAlias = Callable[..., Any]
PAD, GAP, SPLITS = "", "@placeholder", ("train", "dev", "test")
MODELS = "vanilla", "pointer", "anonymized", "attention-feat"

# ------------------------------------- From text to batches -------------------------------------
def tokenize(text: str) -> list[list[str]]:  # an entity is one token, and keeps its [[brackets]]
    return [re.findall(r"\[\[.+?\]\](?!\S)|\S+", part) for part in text.lower().split("\n\n")]

def mentions(text: list[list[str]]) -> list[str]:
    return [token for sentence in text for token in sentence if token.startswith("[[")]

def parse(record: Dict) -> Dict:  # the target is the answer's place among the candidates
    passage, query = tokenize(record["passage"]), tokenize(record["query"])
    candidates = list(dict.fromkeys(mentions(passage)))  # the distinct entities, in order
    accepted = [f"[[{answer.lower()}]]" for answer in record["answer"]]
    target = candidates.index(next((name for name in accepted if name in candidates), accepted[0]))
    return record | {"passage": passage, "query": query, "candidates": candidates, "target": target}

def windows(text: list[list[str]], centre: str, width: int = 2) -> list[list[str]]:
    padded = [[PAD] * width + sentence + [PAD] * width for sentence in text]
    places = [(row, i) for row in padded for i, token in enumerate(row) if token.startswith(centre)]
    return [row[i - width : i + width + 1] for row, i in places]

def encode(question: Dict, words: Dict, labels: Dict) -> Dict:  # a new token gets the next id
    query = [PAD if token == GAP else token for token in windows(question["query"], GAP)[0]]
    bags, names = [query, *windows(question["passage"], "[[")], question["candidates"]
    ids = np.array([[words.setdefault(token, len(words)) for token in bag] for bag in bags])
    owners = np.array([names.index(name) for name in mentions(question["passage"])])
    label_ids = np.array([labels.setdefault(name, len(labels)) for name in names])
    return {"query": ids[:1], "windows": ids[1:], "owners": owners, "labels": label_ids}

def make_batch(examples: list[Dict]) -> Dict:  # query (B, 1, T), windows (B, M, T), labels (B, K)
    batch = {}
    for key in examples[0]:
        longest = max((example[key] for example in examples), key=len)
        batch[key] = np.zeros_like(longest, shape=(len(examples), *longest.shape))
        for row, example in zip(batch[key], examples, strict=True):
            row[: len(example[key])] = example[key]
    return batch | {"window_mask": batch["windows"].any(axis=2), "mask": batch["labels"] != 0}

def exact_match(prediction: str, accepted: list[str]) -> bool:  # by the rules of the paper's scorer
    no_marks = str.maketrans("", "", string.punctuation)
    texts = [text.lower().translate(no_marks) for text in (prediction, *accepted)]
    predicted, *answers = [re.sub(r"\b(a|an|the)\b", " ", text).split() for text in texts]
    return predicted in answers

# ------------------------------ Operations, forward and backward --------------------------------
def mean_of_bags(table: Array, ids: Array) -> Array:  # (V, d), (B, M, T) → (B, M, d)
    real = (ids != 0).astype(table.dtype)
    sizes = np.maximum(real.sum(axis=2, keepdims=True), 1)
    return np.einsum("bmt,bmtd->bmd", real, table[ids]) / sizes  # p_j = Σ_t E[w_jt] / |P_j|

def mean_of_bags_backward(d_means: Array, ids: Array, n_words: int) -> Array:
    sizes = np.maximum((ids != 0).astype(d_means.dtype).sum(axis=2, keepdims=True), 1)
    d_table = np.zeros_like(d_means, shape=(n_words, d_means.shape[2]))
    np.add.at(d_table, ids, (d_means / sizes)[:, :, None])  # `+=` would count a repeated word once
    d_table[0] = 0
    return d_table

def norm(x: Array) -> Array:
    return np.sqrt((x * x).sum(axis=-1, keepdims=True) + 1e-8)  # never 0, even for padding

def cosine(q: Array, p: Array) -> Array:  # (B, d), (B, M, d) → (B, M)
    return np.einsum("bd,bmd->bm", q / norm(q), p / norm(p))  # s_j = q·p_j / (‖q‖ ‖p_j‖)

def cosine_backward(d_s: Array, q: Array, p: Array) -> tuple[Array, Array]:
    s, d_s, q = cosine(q, p)[:, :, None], d_s[:, :, None], q[:, None, :]
    d_q = d_s * (p / norm(p) - s * q / norm(q)) / norm(q)  # ∂s/∂q = p / (‖q‖ ‖p‖) - s q / ‖q‖²
    d_p = d_s * (q / norm(q) - s * p / norm(p)) / norm(p)
    return d_q.sum(axis=1), d_p  # one q meets all M windows, so its gradients add

def softmax(s: Array, mask: Array) -> Array:  # (B, M) → (B, M), and 0 where the mask is false
    s = np.where(mask, s, -np.inf)
    exp = np.exp(s - s.max(axis=1, keepdims=True))  # the shift cancels, and exp cannot overflow
    return exp / exp.sum(axis=1, keepdims=True)

def softmax_backward(d_alpha: Array, alpha: Array) -> Array:
    return alpha * (d_alpha - (alpha * d_alpha).sum(axis=1, keepdims=True))  # d_s

def softmax_loss(z: Array, mask: Array, answer: Array) -> float:  # z (B, K), answer (B,)
    z = np.where(mask, z, -np.inf)
    z = z - z.max(axis=1, keepdims=True)
    log_y = z - np.log(np.exp(z).sum(axis=1, keepdims=True))
    return float(-log_y[np.arange(len(z)), answer].mean())  # L = -log y_answer

def softmax_loss_backward(z: Array, mask: Array, answer: Array) -> Array:
    d_z = softmax(z, mask)
    d_z[np.arange(len(z)), answer] -= 1  # ∂L/∂z_k = y_k - [k is the answer]
    return d_z / len(z)

def weighted_sum_backward(d_o: Array, alpha: Array, values: Array) -> tuple[Array, Array]:
    return np.einsum("bd,bmd->bm", d_o, values), np.einsum("bd,bm->bmd", d_o, alpha)  # d_α, d_p'

def interactions_backward(d_h: Array, o: Array, q: Array) -> tuple[Array, Array]:  # of Eq. 4's h
    d_o, d_q, d_sum, d_product = np.split(d_h, 4, axis=1)
    return d_o + d_sum + d_product * q, d_q + d_sum + d_product * o

def label_scores(W: Array, h: Array, labels: Array) -> Array:  # (C, H), (B, H), (B, K) → (B, K)
    return np.einsum("bkh,bh->bk", W[labels], h) * (labels != 0)  # z_k = W[c_k]·h

def label_scores_backward(d_z: Array, W: Array, h: Array, labels: Array) -> tuple[Array, Array]:
    d_z, d_W = d_z * (labels != 0), np.zeros_like(W)
    np.add.at(d_W, labels, np.einsum("bk,bh->bkh", d_z, h))
    return d_W, np.einsum("bk,bkh->bh", d_z, W[labels])

def label_bias_backward(d_z: Array, labels: Array, n_labels: int) -> Array:
    d_b = np.zeros_like(d_z, shape=n_labels)
    np.add.at(d_b, labels, d_z * (labels != 0))
    return d_b

# ------------------------------------------ The network -----------------------------------------
def network(w: Dict, batch: Dict, head: Function, scale: float = 1.0) -> tuple[Any, ...]:
    """Scores z (B, K), attention α (B, M), and a function from d_z to each weight's gradient."""
    q = mean_of_bags(w["E"], batch["query"])[:, 0]  # Eq. 1, (B, d)
    p = mean_of_bags(w["E"], batch["windows"])  # (B, M, d)
    alpha = softmax(scale * cosine(q, p), batch["window_mask"])  # Eq. 2, whose scale is 1
    z, head_backward = head(w, batch, q, alpha)

    def backward(d_z: Array) -> Dict:
        d_q_from_head, d_alpha, gradients = head_backward(d_z)
        d_q, d_p = cosine_backward(scale * softmax_backward(d_alpha, alpha), q, p)
        d_E = mean_of_bags_backward((d_q + d_q_from_head)[:, None], batch["query"], len(w["E"]))
        return {"E": d_E + mean_of_bags_backward(d_p, batch["windows"], len(w["E"])), **gradients}

    return z, alpha, backward

def classifier(w: Dict, batch: Dict, q: Array, alpha: Array) -> tuple[Array, Function]:
    """The vanilla head: read the memory, then classify with a row of W for every label."""
    values = mean_of_bags(w["E_prime"], batch["windows"])  # (B, M, d)
    o = np.einsum("bm,bmd->bd", alpha, values)  # Eq. 3: o = Σ_j α_j p'_j
    h = np.concatenate([o, q, o + q, o * q], axis=1)  # (B, 4d)
    z = label_scores(w["W"], h, batch["labels"]) + w["b"][batch["labels"]]  # Eq. 4: z = W h + b

    def backward(d_z: Array) -> tuple[Array, Array, Dict]:
        d_b = label_bias_backward(d_z, batch["labels"], len(w["b"]))
        d_W, d_h = label_scores_backward(d_z, w["W"], h, batch["labels"])
        d_o, d_q = interactions_backward(d_h, o, q)
        d_alpha, d_values = weighted_sum_backward(d_o, alpha, values)
        d_E_prime = mean_of_bags_backward(d_values, batch["windows"], len(w["E_prime"]))
        return d_q, d_alpha, {"E_prime": d_E_prime, "W": d_W, "b": d_b}

    return z, backward

# ---------------------------------------- Three remedies ----------------------------------------
def sum_by_owner(alpha: Array, owners: Array, n: int) -> Array:  # (B, M), (B, M) → (B, n)
    totals = np.zeros_like(alpha, shape=(len(alpha), n))
    for b in range(len(alpha)):
        np.add.at(totals[b], owners[b], alpha[b])
    return totals

def pointer_backward(d_z: Array, alpha: Array, owners: Array) -> Array:
    d_totals = d_z / (sum_by_owner(alpha, owners, d_z.shape[1]) + 1e-30)
    return np.take_along_axis(d_totals, owners, axis=1)

def pointer(w: Dict, batch: Dict, q: Array, alpha: Array) -> tuple[Array, Function]:
    """Remedy 1, a head with no weights: z_k = log Σ α_j, over the windows of candidate k."""
    z = np.log(sum_by_owner(alpha, batch["owners"], batch["labels"].shape[1]) + 1e-30)
    return z, lambda d_z: (np.zeros_like(q), pointer_backward(d_z, alpha, batch["owners"]), {})

def anonymize(question: Dict) -> Dict:
    """Remedy 2: number each question's entities in order, so that no label is ever new."""
    names = dict.fromkeys(mentions(question["passage"]) + mentions(question["query"]))
    new = {name: f"[[@entity{number}]]" for number, name in enumerate(names)}
    texts = {k: [[new.get(t, t) for t in s] for s in question[k]] for k in ("passage", "query")}
    return question | texts | {"candidates": [new[name] for name in question["candidates"]]}

def attention_feature(alpha: Array, window_labels: Array, n_labels: int) -> Array:  # → (B, C)
    phi, rows = np.zeros_like(alpha, shape=(len(alpha), n_labels)), np.arange(len(alpha))
    phi[rows, window_labels[rows, alpha.argmax(axis=1)]] = 1  # Eq. 5
    return phi

def feature_classifier(w: Dict, batch: Dict, q: Array, alpha: Array) -> tuple[Array, Function]:
    """Remedy 3: tell the classifier whose window had the most attention."""
    z, classifier_backward = classifier(w, batch, q, alpha)
    window_labels = np.take_along_axis(batch["labels"], batch["owners"], axis=1)
    phi = attention_feature(alpha, window_labels, len(w["W_phi"]))

    def backward(d_z: Array) -> tuple[Array, Array, Dict]:
        d_q, d_alpha, gradients = classifier_backward(d_z)
        d_W_phi, _ = label_scores_backward(d_z, w["W_phi"], phi, batch["labels"])
        return d_q, d_alpha, gradients | {"W_phi": d_W_phi}  # the argmax stops d_phi

    return z + label_scores(w["W_phi"], phi, batch["labels"]), backward

# ------------------------------------- Checking and training ------------------------------------
def gradient_error(loss: Callable[[], float], x: Array, d_x: Array, h: float = 1e-5) -> float:
    """The relative error of d_x against finite differences. `loss` reads x, which is float64."""
    numeric = np.zeros_like(x)
    for i, value in np.ndenumerate(x.copy()):
        x[i] = value + h
        above = loss()
        x[i] = value - h
        numeric[i] = (above - loss()) / (2 * h)
        x[i] = value
    return float(abs(d_x - numeric).max() / max(abs(d_x).max(), abs(numeric).max(), 1e-12))

def check_gradients(model: Function, w: Dict, batch: Dict, answer: Array) -> dict[str, float]:
    w = {name: weight.astype(np.float64) for name, weight in w.items()}
    z, _, backward = model(w, batch)
    gradients = backward(softmax_loss_backward(z, batch["mask"], answer))
    loss = lambda: softmax_loss(model(w, batch)[0], batch["mask"], answer)
    return {name: gradient_error(loss, w[name], gradients[name]) for name in gradients}

def adam_step(g: Array, w: Array, m: Array, v: Array, t: int, lr: float) -> tuple[Array, ...]:
    m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
    m_hat, v_hat = m / (1 - 0.9**t), v / (1 - 0.999**t)  # both started at 0, so were too small
    return w - lr * m_hat / (np.sqrt(v_hat) + 1e-8), m, v

def initial_weights(V: int, C: int, d: int, rng: np.random.Generator) -> Dict:
    draws = {"E": (0.1, (V, d)), "E_prime": (0.1, (V, d)), "W": (0.01, (C, 4 * d)), "b": (0, (C,))}
    return {name: rng.normal(0, *draw).astype(np.float32) for name, draw in draws.items()}

def train(
    model: Function, w: Dict, examples: list[Dict], answers: Array, epochs: int, rng: Any
) -> Iterator[float]:
    """Update w, 32 questions at a time, and yield the mean loss after each epoch."""
    m, v, t = dict.fromkeys(w, 0), dict.fromkeys(w, 0), 0
    for _ in range(epochs):
        order, total = rng.permutation(len(examples)), 0.0
        for chosen in np.split(order, range(32, len(order), 32)):
            batch, answer, t = make_batch([examples[i] for i in chosen]), answers[chosen], t + 1
            z, _, backward = model(w, batch)
            total += softmax_loss(z, batch["mask"], answer) * len(chosen)
            for name, g in backward(softmax_loss_backward(z, batch["mask"], answer)).items():
                w[name], m[name], v[name] = adam_step(g, w[name], m[name], v[name], t, lr=0.005)
        yield total / len(examples)

def predict(model: Function, w: Dict, examples: list[Dict], point: bool = False) -> Iterator[int]:
    """For each question, the candidate with the best score, or else with the best window."""
    for start in range(0, len(examples), 32):
        batch = make_batch(examples[start : start + 32])
        z, alpha, _ = model(w, batch)
        by_window = batch["owners"][np.arange(len(z)), alpha.argmax(axis=1)]
        yield from (by_window if point else softmax(z, batch["mask"]).argmax(axis=1)).tolist()

def main(questions: Dict, name: str, scale: float, epochs: int, gpu: bool) -> None:
    head = {"pointer": pointer, "attention-feat": feature_classifier}.get(name, classifier)
    rename = anonymize if name in ("anonymized", "attention-feat") else lambda question: question
    model, rng = partial(network, head=head, scale=scale), np.random.default_rng(0)
    words, labels = {PAD: 0}, {PAD: 0}  # a word that training never meets keeps its random row
    examples = {s: [encode(rename(q), words, labels) for q in questions[s]] for s in SPLITS}
    answers = np.array([question["target"] for question in questions["train"]])

    def start(V: int, C: int, d: int) -> Dict:
        W_phi = {"W_phi": np.zeros((C, C), np.float32)} if head is feature_classifier else {}
        return initial_weights(V, C, d, rng) | W_phi

    def score(w: Dict, split: str) -> float:
        picks = predict(model, w, examples[split], point=head is pointer)
        right = [exact_match(q["candidates"][next(picks)], q["answer"]) for q in questions[split]]
        return 100 * sum(right) / len(right)

    one = make_batch(examples["train"][:1])  # it has the lowest ids, so tiny weights will do
    tiny = start(1 + max(one["query"].max(), one["windows"].max()), 1 + one["labels"].max(), d=3)
    print(f"gradient error {max(check_gradients(model, tiny, one, answers[:1]).values()):.0e}")
    w = start(len(words), len(labels), d=50)
    for arrays in [w, *examples["train"], *examples["dev"], *examples["test"]] if gpu else []:
        arrays |= {key: import_module("cupy").asarray(array) for key, array in arrays.items()}
    best_dev, best_w = -1.0, dict(w)
    for epoch, loss in enumerate(train(model, w, examples["train"], answers, epochs, rng), 1):
        if (dev := score(w, "dev")) > best_dev:
            best_dev, best_w = dev, dict(w)
        print(f"epoch {epoch}  loss {loss:.3f}  dev EM {dev:.1f}", flush=True)
    print(f"test EM {score(best_w, 'test'):.1f}")

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Train a memory network, and score it.")
    parser.add_argument("folder", type=Path, help="what `minimemnet data export` wrote")
    parser.add_argument("--model", choices=MODELS, default="attention-feat")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the cosine; try 10")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--gpu", action="store_true", help="needs CuPy")
    args = parser.parse_args()
    try:
        lines = {s: (args.folder / f"{s}.jsonl").read_bytes().splitlines() for s in SPLITS}
        questions = {s: [parse(json.loads(x)) for x in lines[s] if x.strip()] for s in SPLITS}
        assert all(questions.values()), "one of its files has no questions"
    except (OSError, ValueError, LookupError, AssertionError) as error:
        parser.error(f"{args.folder} is not as `minimemnet data export` writes it: {error}")
    main(questions, args.model, args.scale, args.epochs, args.gpu)
