"""GPT-2 in one file, as a reader of cloze questions (Radford et al. 2019).

GPT-2 was trained to predict the next token of web pages. It answers a question with no further
training: each candidate is put in the gap, and the one that makes the text most probable wins.
There is only a forward pass here. To see the whole, read `transformer` first, and then `block`.

    pip install -e ".[gpt2]"
    python lessons/gpt2.py cbtest_NE_valid_2000ex.txt --questions 50

The letters in the shapes count these things. The numbers are those of the smallest GPT-2.

    N  tokens that are run now      D  numbers in a vector, 768      L  blocks, 12
    P  tokens that ran earlier      H  heads in a block, 12          V  tokens known, 50,257
    M  all tokens, P + N            d  numbers in a head, D / H      K  candidates
"""

import json
import math
import re
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from minimemnet.corpus.loading import read_questions
from minimemnet.corpus.question import GAP, Question, Text
from minimemnet.corpus.tokenizer import clean_untokenized
from minimemnet.support.console import Parser, run_command, warn
from minimemnet.support.errors import UserError
from minimemnet.training.metrics import is_right

Array: TypeAlias = NDArray[Any]
Weights: TypeAlias = dict[str, Array]  # by the names that they have in the published file


class Model(NamedTuple):
    """A model is GPT-2's weights, with the tokenizer that they were trained with."""

    w: Weights  # the token vectors "wte", position vectors "wpe" and final layer norm "ln_f"
    blocks: list[Weights]  # the weights of each of the L blocks
    heads: int  # H
    encode: Callable[[str], list[int]]  # cuts a text into tokens, and returns their ids
    decode: Callable[[list[int]], str]


class Memory(NamedTuple):
    """A memory is what one block keeps of the tokens that it has run, for later tokens to read."""

    keys: Array  # (H, P, d)
    values: Array  # (H, P, d)


# ------------------------------------------ Operations ------------------------------------------

NORM_EPSILON = 1e-5  # keeps σ above 0, so that we can divide by it


def linear(x: Array, W: Array, b: Array) -> Array:
    """Multiply each token's vector by W, and add a bias. (N, in), (in, out), (out,) → (N, out)"""
    return x @ W + b


def layer_norm(x: Array, g: Array, b: Array) -> Array:
    """Standardise each token's numbers, and apply a gain and a bias. (N, D) → (N, D)"""
    centred = x - x.mean(axis=1, keepdims=True)
    sigma = np.sqrt((centred * centred).mean(axis=1, keepdims=True) + NORM_EPSILON)  # (N, 1)
    return g * (centred / sigma) + b  # y = g ⊙ (x - μ) / σ + b


def gelu(x: Array) -> Array:
    """Apply a smooth relu, which is near 0 for a very negative x and near x for a large one."""
    cube = x * x * x  # NumPy computes x**3 many times more slowly
    return 0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * cube)))


def softmax(s: Array, mask: Array) -> Array:
    """Turn each row of scores into weights that sum to 1, with 0 where the mask is false."""
    s = np.where(mask, s, -np.inf)
    s -= s.max(axis=-1, keepdims=True)  # this changes no weight, and exp cannot overflow
    alpha = np.exp(s)
    alpha /= alpha.sum(axis=-1, keepdims=True)  # α_j = exp s_j / Σ_i exp s_i
    return alpha


def scaled_attention(q: Array, k: Array, v: Array, mask: Array) -> tuple[Array, Array]:
    """Let each of N queries read those of the M values that its row of the mask allows.

    q (H, N, d), k and v (H, M, d), mask (N, M) → o (H, N, d), α (H, N, M)
    """
    d = q.shape[2]
    s = (q / math.sqrt(d)) @ k.swapaxes(1, 2)  # S = Q Kᵀ / √d
    alpha = softmax(s, mask)
    return alpha @ v, alpha  # O = A V


def causal_mask(N: int) -> Array:
    """Return a mask (N, N) whose row i is true for token i itself and for the tokens before it."""
    places = np.arange(N)
    return places[None, :] <= places[:, None]


def split_heads(x: Array, H: int) -> Array:
    """Give each head its own slice of every token's vector. (N, D) → (H, N, d)"""
    N, D = x.shape
    return x.reshape(N, H, D // H).swapaxes(0, 1)


def join_heads(x: Array) -> Array:
    """Put the heads' slices side by side again. (H, N, d) → (N, D)"""
    H, N, d = x.shape
    return x.swapaxes(0, 1).reshape(N, H * d)


# ----------------------------------------- The network ------------------------------------------


def self_attention(
    w: Weights, x: Array, H: int, mask: Array, past: Memory | None = None
) -> tuple[Array, Memory, Array]:
    """Let N tokens attend, with H heads, to the P tokens in `past` and to each other.

    x (N, D), mask (N, M) → the output (N, D), the memory of all M tokens, α (H, N, M)
    """
    qkv = linear(x, w["attn.c_attn.weight"], w["attn.c_attn.bias"])  # (N, 3D)
    q, k, v = (split_heads(part, H) for part in np.split(qkv, 3, axis=1))  # each (H, N, d)
    if past is not None:
        k = np.concatenate([past.keys, k], axis=1)  # (H, M, d)
        v = np.concatenate([past.values, v], axis=1)  # (H, M, d)

    o, alpha = scaled_attention(q, k, v, mask)
    output = linear(join_heads(o), w["attn.c_proj.weight"], w["attn.c_proj.bias"])
    return output, Memory(k, v), alpha


def feed_forward(w: Weights, x: Array) -> Array:
    """Pass each token by itself through a hidden layer of width 4D. (N, D) → (N, D)"""
    h = gelu(linear(x, w["mlp.c_fc.weight"], w["mlp.c_fc.bias"]))  # (N, 4D)
    return linear(h, w["mlp.c_proj.weight"], w["mlp.c_proj.bias"])


def block(
    w: Weights, x: Array, H: int, mask: Array, past: Memory | None = None
) -> tuple[Array, Memory, Array]:
    """Add to x what attention reads, and then what the feed-forward layer makes of the sum.

    x (N, D), mask (N, M) → the new x (N, D), the memory of all M tokens, α (H, N, M)
    """
    normalised = layer_norm(x, w["ln_1.weight"], w["ln_1.bias"])
    output, memory, alpha = self_attention(w, normalised, H, mask, past)
    x = x + output

    normalised = layer_norm(x, w["ln_2.weight"], w["ln_2.bias"])
    x = x + feed_forward(w, normalised)
    return x, memory, alpha


class Output(NamedTuple):
    """An output is what one pass through the network leaves."""

    states: Array  # (N, D) the last vector of each token, from which the next token is predicted
    memories: list[Memory]  # one for each block
    attention: Array  # (L, H, M) the attention of the last token, in every head


def transformer(
    model: Model, ids: Array, positions: Array, mask: Array, past: list[Memory] | None = None
) -> Output:
    """Run N tokens through all the blocks. ids (N,), positions (N,), mask (N, M)"""
    w = model.w
    x = w["wte.weight"][ids] + w["wpe.weight"][positions]  # what each token is, and where, (N, D)

    memories = []
    attention = []
    for layer, weights in enumerate(model.blocks):
        x, memory, alpha = block(weights, x, model.heads, mask, past[layer] if past else None)
        memories.append(memory)
        attention.append(alpha[:, -1].copy())  # a view would keep all of α from being freed

    states = layer_norm(x, w["ln_f.weight"], w["ln_f.bias"])
    return Output(states, memories, np.stack(attention))


def run_text(model: Model, ids: Sequence[int]) -> Output:
    """Run one text from its start, so that each token sees itself and the tokens before it."""
    N = len(ids)
    return transformer(model, np.array(ids), np.arange(N), causal_mask(N))


def next_token_logits(model: Model, states: Array) -> Array:
    """Score every known token as the next one, by its own input vector. (N, D) → (N, V)"""
    return states @ model.w["wte.weight"].T


# -------------------------------------- Scoring candidates --------------------------------------

TOKENS_AT_ONCE = 512  # endings run in groups of at most this many tokens, so arrays stay small


def log_probability(logits: Array, ids: Array) -> float:
    """Return Σ_t log p(ids[t]), where row t of the logits predicts ids[t]. (N, V), (N,)"""
    z = logits - logits.max(axis=1, keepdims=True)
    log_total = np.log(np.exp(z).sum(axis=1))  # (N,)
    log_p = z[np.arange(len(ids)), ids] - log_total  # log p_t = z_t - log Σ_u exp z_u
    return float(log_p.sum())


def endings_mask(P: int, owners: Array) -> Array:
    """Let each token see the P tokens of the context, and its own ending as far as itself.

    owners (N,), the ending that each token belongs to → mask (N, M)
    """
    N = len(owners)
    sees_context = np.ones((N, P), bool)
    same_ending = owners[:, None] == owners[None, :]  # (N, N)
    return np.concatenate([sees_context, causal_mask(N) & same_ending], axis=1)


def score_group(model: Model, context: Output, endings: list[list[int]]) -> list[float]:
    """Return the log-probability of each ending after the context, from one pass for them all.

    The endings lie end to end in one row of N tokens. Their positions and the mask make each of
    them follow the context directly, and hide it from the others.
    """
    ids = np.concatenate(endings)  # (N,)
    owners = np.concatenate([np.full(len(ending), k) for k, ending in enumerate(endings)])  # (N,)
    steps = np.concatenate([np.arange(len(ending)) for ending in endings])  # (N,) from 0 in each
    P = len(context.states)
    mask = endings_mask(P, owners)  # (N, M)
    states = transformer(model, ids, P + steps, mask, context.memories).states

    before = np.roll(states, 1, axis=0)  # a token is predicted from the token before it,
    before[steps == 0] = context.states[-1]  # which for a first token is the context's last
    logits = next_token_logits(model, before)  # (N, V)
    return [log_probability(logits[owners == k], ids[owners == k]) for k in range(len(endings))]


def score_endings(model: Model, context: Output, endings: list[list[int]]) -> Array:
    """Return the log-probability of each of K endings after a context that has been run. → (K,)"""
    group_size = TOKENS_AT_ONCE // max(map(len, endings))
    scores = []
    for start in range(0, len(endings), group_size):
        scores += score_group(model, context, endings[start : start + group_size])
    return np.array(scores)


# ----------------------------------- From a question to tokens ----------------------------------

START = "<|endoftext|>"  # the token that stood between two documents in training

# Some files, such as CBT's, come cut into words and marks, but GPT-2 has only seen text as people
# type it. A mark that stands alone gives such a file away.
LONE_MARK = re.compile(r" [.,!?]( |$)")

# These patterns, with what replaces them, put its text together again.
JOINING_RULES = [
    (r'(?<!\S)" ([^"]*) "(?!\S)', r'"\1"'),
    (r"-LRB-", "("),  # CBT writes brackets and quotes as the Penn Treebank does
    (r"-RRB-", ")"),
    (r"-LSB-", "["),
    (r"-RSB-", "]"),
    (r"`` ?| ?''", '"'),
    (r"(?<=\w) ' (s|m|d|ll|re|ve)\b", r"'\1"),  # Tom ' s
    (r" (n't|'s|'m|'d|'ll|'re|'ve|')(?!\w)", r"\1"),  # did n't
    (r"\b(can) (not)\b", r"\1\2"),
    (r"` ?", "'"),
    (r" ([-/]) ", r"\1"),  # cross - linking
    (r"(?<=\d) \. (?=\d)", "."),  # 0 . 05
    (r"(?<=\d) , (?=\d\d\d\b)", ","),  # 1 , 000
    (r" ([.,;:!?%)\]])", r"\1"),
    (r"([(\[$]) ", r"\1"),
]


class Prompt(NamedTuple):
    """A prompt is a question as GPT-2's tokens. It does not hold the answer."""

    candidates: list[str]  # their K spellings
    context: list[int]  # the passage, and then the query up to its gap
    endings: list[list[int]]  # for each candidate, the candidate and the rest of the query
    is_cut: bool  # true if some tokens had to be dropped


def file_text(text: Text) -> str:
    """Return a passage or a query on one line, with spaces where its file has them."""
    words = clean_untokenized(text.typed).split() if text.typed else text.tokens
    return " ".join(words)


def join_words(text: str) -> str:
    """Remove the spaces that people do not type from a text that is cut into words and marks."""
    for pattern, replacement in JOINING_RULES:
        text = re.sub(pattern, replacement, text, flags=re.IGNORECASE)
    return text


def spellings(question: Question) -> list[str]:
    """Return each candidate as the passage most often spells it, since capitals matter to GPT-2."""
    usual: dict[str, str] = {}
    for word, _ in Counter(question.passage.tokens).most_common():
        usual.setdefault(word.lower(), word)
    return [usual.get(name, spelling) for name, spelling in question.candidates().items()]


def make_prompt(model: Model, passage: str, query: str, candidates: list[str]) -> Prompt:
    """Turn the text of a question into tokens. If the query has no gap, the answer follows it.

    GPT-2 has vectors for only 1,024 positions. An ending keeps its first 512 tokens, and the
    context keeps as many of its last tokens as fit before the longest ending.
    """
    if GAP not in query:
        query = f"{query} {GAP}"
    text = f"{passage} {query}".strip()
    if LONE_MARK.search(text):
        text = join_words(text)

    before, _, after = text.rpartition(GAP)
    space = " " if before.endswith(" ") else ""  # a space is part of the token that follows it
    context = model.encode(START + before.removesuffix(" "))
    endings = [model.encode(space + join_words(name) + after) for name in candidates]

    longest = max(map(len, endings))
    room = len(model.w["wpe.weight"]) - min(longest, TOKENS_AT_ONCE)
    return Prompt(
        candidates=candidates,
        context=context[-room:],
        endings=[ending[:TOKENS_AT_ONCE] for ending in endings],
        is_cut=len(context) > room or longest > TOKENS_AT_ONCE,
    )


def prompt_of(model: Model, question: Question) -> Prompt:
    """Return the prompt for one of the library's questions."""
    passage = file_text(question.passage)
    query = file_text(question.query)
    return make_prompt(model, passage, query, spellings(question))


def read(model: Model, prompt: Prompt) -> tuple[Array, Array]:
    """Return the candidates' scores (K,), and the attention (L, H, P) from just before the gap."""
    context = run_text(model, prompt.context)  # the passage runs once, for all the candidates
    return score_endings(model, context, prompt.endings), context.attention


# -------------------------------------- Loading the model ---------------------------------------

REPOSITORY = "openai-community/gpt2"  # on the Hugging Face hub
FILES = ["config.json", "tokenizer.json", "model.safetensors"]
EXTRA = ["huggingface_hub", "safetensors", "tokenizers"]
# These settings of config.json change the arithmetic. This file computes it for these values.
ARITHMETIC = {
    "activation_function": "gelu_new",
    "layer_norm_epsilon": 1e-5,
    "scale_attn_weights": True,
    "scale_attn_by_inverse_layer_idx": False,
    "tie_word_embeddings": True,
    "pruned_heads": {},
}


def download() -> Path:
    """Return the folder of GPT-2's files in the hub's cache. Only the first call downloads them."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    paths = [try_to_load_from_cache(REPOSITORY, name) for name in FILES]
    if not all(isinstance(path, str) for path in paths):
        warn(f"Downloading {REPOSITORY} (550 MB) from the Hugging Face hub into its cache.")
        try:
            paths = [hf_hub_download(REPOSITORY, name) for name in FILES]
        except Exception as error:  # the client passes on the errors of several other libraries
            raise UserError(
                f"{REPOSITORY} could not be downloaded ({type(error).__name__}). Check the "
                f"network and the free disk space, or give --weights a folder with its files "
                f"{', '.join(FILES)}"
            ) from None
    return Path(paths[0]).parent


def weights_under(prefix: str, weights: Weights) -> Weights:
    """Return the weights whose names start with `prefix`, under the rest of their names."""
    return {name.removeprefix(prefix): w for name, w in weights.items() if name.startswith(prefix)}


def read_model(folder: Path) -> Model:
    """Read the three files of a model."""
    from safetensors import safe_open
    from safetensors.numpy import load_file
    from tokenizers import Tokenizer

    config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
    if config["model_type"] != "gpt2":
        raise ValueError(f"the model is of the type {config['model_type']}")
    for setting, value in ARITHMETIC.items():
        if config.get(setting, value) != value:
            raise ValueError(f"{setting} is {config[setting]}, and this code needs {value}")
    with safe_open(folder / "model.safetensors", "numpy") as file:
        if any(file.get_slice(name).get_dtype() == "BF16" for name in file.keys()):  # noqa: SIM118
            raise ValueError("NumPy has no bfloat16, so save the weights in float32 or float16")

    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_truncation()  # A saved tokenizer keeps these three settings from its training.
    tokenizer.no_padding()
    tokenizer.model.dropout = None
    if tokenizer.decode(tokenizer.encode("Ab", add_special_tokens=False).ids) != "Ab":
        raise ValueError("its tokenizer changes the text, by add_prefix_space or a normalizer")

    w = {}
    for name, weight in load_file(folder / "model.safetensors").items():
        short_name = name.removeprefix("transformer.")  # `transformers` adds this when it saves
        w[short_name] = weight.astype(np.float32, copy=False)
    return Model(
        w=w,
        blocks=[weights_under(f"h.{layer}.", w) for layer in range(config["n_layer"])],
        heads=config["n_head"],
        encode=lambda text: tokenizer.encode(text, add_special_tokens=False).ids,
        decode=tokenizer.decode,
    )


def load(folder: str | Path | None = None) -> Model:
    """Return GPT-2 from a folder, or from the hub if no folder is given."""
    if not all(map(find_spec, EXTRA)):
        raise UserError('GPT-2 needs its extra: pip install -e ".[gpt2]"')
    folder = Path(folder).expanduser() if folder else download()
    missing = [name for name in FILES if not (folder / name).is_file()]
    if missing:
        raise UserError(f"{folder} must be a folder that has {', '.join(missing)} of {REPOSITORY}")
    try:
        model = read_model(folder)
        run_text(model, model.encode(START))  # this fails if a weight is missing
    except Exception as error:  # `tokenizers` raises no narrower kind
        cause = f"{type(error).__name__}: {error}"
        raise UserError(
            f"{folder} does not hold a whole GPT-2 that this file can run ({cause})"
        ) from None
    return model


# ----------------------------------------- The program ------------------------------------------


def sample(questions: Sequence[Question], size: int | None, seed: int = 0) -> list[Question]:
    """Shuffle the questions, and return the first `size` of them, or all if the size is None."""
    order = np.random.default_rng(seed).permutation(len(questions))
    return [questions[i] for i in order[:size]]


def evaluate(model: Model, questions: list[Question]) -> tuple[float, int]:
    """Return exact match in percent, and the number of questions that were cut."""
    right = 0
    cuts = 0
    progress = tqdm(questions, unit="question", disable=None)
    for asked, question in enumerate(progress, start=1):
        if question.fault or not question.candidates():
            continue  # it cannot be asked, and counts as wrong
        prompt = prompt_of(model, question)
        scores, _ = read(model, prompt)
        right += is_right(question, prompt.candidates[scores.argmax()])
        cuts += prompt.is_cut
        progress.set_postfix_str(f"EM so far {100 * right / asked:.1f}", refresh=False)
    return 100 * right / len(questions), cuts


def main(argv: Sequence[str]) -> int:
    """Read the command line, the questions and the model, and print the score."""
    command = "python lessons/gpt2.py"
    parser = Parser(command, "Score GPT-2 as a reader.", f"{command} dev.jsonl --questions 50")
    parser.add_argument("file", metavar="FILE", help="questions, in any format of minimemnet")
    parser.add_argument("--questions", metavar="N", type=int, help="score a random sample of N")
    parser.add_argument("--weights", metavar="DIR", help="GPT-2's folder, in place of a download")
    args = parser.parse_args(argv)
    if args.questions is not None and args.questions < 1:
        parser.error("--questions must be at least 1")

    everything = read_questions(args.file).all_questions
    questions = sample(everything, args.questions)
    exact_match, cuts = evaluate(load(args.weights), questions)
    print(f"{len(questions):,} of {len(everything):,} questions, of which {cuts:,} had to be cut")
    print(f"EM {exact_match:.1f}")
    return 0


if __name__ == "__main__":
    sys.exit(run_command(main))
