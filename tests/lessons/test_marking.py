import importlib
import inspect
import re

import numpy as np
import pytest

from lessons.grading.catalog import EXERCISES, FILES, MODULE_OF
from lessons.grading.running.marking import BLANK, ERROR, RIGHT, WRONG, first_failure
from minimemnet.nn import ops
from tests.lessons import solutions
from tests.lessons.conftest import compiled, marked, written
from tests.lessons.mutants import mutants

# The exercise, a piece of its solution, what a learner might write there, and the hint they need.
MISTAKES = [
    ("softmax_loss_backward", "y / len(z)", "y", "times what it should be"),
    ("softmax_loss_backward", "np.where(mask, z, -np.inf)", "z * mask", "Padding"),
    ("softmax_loss_backward", "z - z.max(axis=1, keepdims=True)", "z", "overflows"),
    ("softmax_loss_backward", "z.max(axis=1, keepdims=True)", "z.max()", "has no `axis`"),
    ("softmax_loss_backward", "z.max(axis=1,", "np.min(z, 1, where=mask, initial=1e9,", "largest"),
    ("softmax_loss_backward", "z.max(axis=1,", "np.mean(z, 1, where=mask,", "own largest"),
    ("softmax_loss_backward", "y.sum(axis=1, keepdims=True)", "y.sum()", r"line 4, `y.sum\(\)`"),
    ("softmax", "s = np.where(mask, s, -np.inf)\n    y = ", "y = mask * ", "any score"),
    ("softmax_loss", "np.log(np.exp(z).sum(axis=1)) - z[", "-np.log(softmax(z, mask))[", "log y"),
    ("mean_of_bags_backward", "sizes[:, :, None]", "sizes.max()", "its own number"),
    ("mean_of_bags", " * real", "", "Padding"),
    ("cosine", "(p * p).sum(axis=2)", "np.sum(p * p)", "np.sum.* has no `axis`"),
    ("cosine_backward", "(p * p).sum(axis=2, keepdims=True)", "(p * p).sum()", "has no `axis`"),
    ("cosine_backward", "(axis=2, keepdims=True) + 1e-8", "() + 1e-8", "has no `axis`"),
    ("tokenize", "text.lower()", "text", "Lower the case"),
    ("tokenize", "if inside:", "if False:", "spaces and all"),
    ("parse", " and token not in candidates", "", "each entity once"),
    ("parse", 'reversed(record["answer"])', 'record["answer"]', "first accepted"),
    ("read_questions", "in lines if", "in lines[:-1] if", "last line"),
    ("exact_match", 'replace(mark, "")', 'replace(mark, " ")', "no space"),
    ("exact_match", "for answer in accepted]", "for answer in accepted[:1]]", "any one"),
    ("initial_weights", "0.01 *", "0.1 *", "standard_deviation"),
    ("initial_weights", '"E": 0.1 * rng', '"E": 0.1 * np.random', "a seed repeats"),
    ("windows", "0 <= j < len", "j < len", "wraps round"),
    ("encode", 'query[2] = ""', "pass", "gap counts as padding"),
    ("make_batch", "), int)", "))", "dtype=int"),
    ("make_batch", ".any(", ".all(", "still a real window"),
    ("gradient_error", "x[i] += h\n    return", "x[i] += 2 * h\n    return", "back"),
    ("label_scores", " * (labels != 0)", "", "padding scores 0"),
    ("classifier", ', "b": d_b', "", "with the keys"),
    ("classifier", ", backward\n", "\n", "Define `backward"),
    ("network", " + d_q_head", "", "head uses q too"),
    ("network", "d_E += ", "d_E = ", "sum of two"),
    ("scaled_network", "scale * softmax_backward", "softmax_backward", "also multiplies"),
    ("train", "t += 1", "t = 1", "counts steps"),
    ("train", "yield total", "return total", "`yield`"),
    ("predict", 'np.where(batch["mask"][b], z[b], -np.inf)', "z[b]", "never the answer"),
    ("pointer", "np.zeros_like(q)", "q", "neither q"),
    ("anonymize", "return question | ", "return ", "with the keys"),
    ("feature_classifier", 'np.take_along_axis(labels, batch["owners"], 1)', 'batch["owners"]',
     "its owner"),
    ("mean_of_bags_backward", "np.add.at(d_table, ids[:, :, k], d_means / sizes[:, :, None])",
     "d_table[ids[:, :, k]] += d_means / sizes[:, :, None]", "Repeated tokens"),
    ("mean_of_bags_backward", "(ids != 0)", "(ids >= 0)", "Padding"),
    ("mean_of_bags_backward", "d_table[0] = 0", "pass", "Padding"),
    ("mean_of_bags_backward", "return d_table", "return d_table[1:]", "wrong shape"),
    ("cosine_backward", " - s * q / q_norm**2", "", "norm term.*Stretching q"),
    ("cosine_backward", " - s * p / p_norm**2", "", "norm term.*Stretching p"),
    ("cosine_backward", "p_norm**2", "p_norm", "norm term"),
    ("cosine_backward", " + 1e-8", "", "zero vector"),
    ("cosine_backward", "d_q.sum(axis=1), d_p", "d_q, d_p", "wrong shape"),
    ("cosine_backward", "d_q.sum(axis=1), d_p", "d_p", "Return d_q, d_p"),
    ("adam_step", "m / (1 - 0.9**t), v / (1 - 0.999**t)", "m, v", "Bias correction"),
    ("adam_step", "1e-8), m, v", "1e-8), m_hat, v_hat", "Bias correction"),
    ("adam_step", "np.sqrt(v_hat) + 1e-8", "np.sqrt(v_hat + 1e-8)", "after the root"),
    ("adam_step", "w - lr", "w + lr", "against"),
    ("adam_step", "m = 0.9 * m + 0.1 * g", "m += 0.1 * (g - m)", "copy m first"),
    ("label_scores_backward", "np.add.at(d_W, labels, d_z[:, :, None] * h[:, None, :])",
     "d_W[labels] += d_z[:, :, None] * h[:, None, :]", "Repeated labels"),
    ("label_scores_backward", " * (labels != 0)", "", "Padding"),
    ("interactions_backward", "g1 + g3", "g1", "o \\+ q"),
    ("interactions_backward", "g4 * q", "g4 * o", "the other one"),
    ("weighted_sum_backward", "alpha[:, :, None] * d_o", "values * d_o", "times each alpha"),
    ("weighted_sum_backward", "sum(axis=2)", "sum(axis=1)", "wrong shape"),
    ("softmax_backward", "(alpha * d_alpha)", "(0 * d_alpha)", "every score"),
    ("softmax_backward", "axis=1, keepdims=True", "", "has no `axis`"),
    ("sum_by_owner", "np.add.at(totals[b], owners[b], alpha[b])",
     "totals[b, owners[b]] += alpha[b]", "Repeated owners"),
    ("sum_by_owner", "(len(alpha), n)", "(len(alpha), owners.max() + 1)", "wrong shape"),
    ("max_by_owner", "max(best[b, owners[b, j]], alpha[b, j])", "alpha[b, j]", "Repeated owners"),
    ("max_by_owner", "= max(best[b, owners[b, j]], alpha[b, j])", "+= alpha[b, j]", "the sum"),
    ("pointer_backward", "np.take_along_axis(totals, owners, 1)", "alpha", "total of all"),
    ("pointer_backward", " / np.take_along_axis(totals, owners, 1)", "", "logarithm"),
    ("renumber", "passage + query", "query + passage", "no say"),
    ("renumber", "passage + query", "sorted(passage) + query", "sort"),
    ("renumber", "numbers.setdefault(name, len(numbers))", "numbers[name] = len(numbers)", "Repea"),
    ("label_bias_backward", "np.add.at(d_b, labels, d_z)", "d_b[labels] += d_z", "Repeated labels"),
    ("label_bias_backward", "d_b[0] = 0", "pass", "Padding"),
    ("attention_feature", "window_labels[b, alpha[b].argmax()]", "alpha[b].argmax()", "position"),
    ("attention_feature", "window_labels[b, alpha[b].argmax()]",
     "sum_by_owner(alpha, window_labels, n_labels)[b].argmax()", ""),
    ("attention_feature", "alpha[b].argmax()", "alpha[b] == alpha[b].max()", "tie"),
    ("best_window", "argmax", "argmin", "best window"),
    ("best_window_backward", "np.zeros_like(alpha)", "alpha", "d_alpha is 0"),
    ("best_window_backward", "] = d_o", "] = d_o * alpha.max(axis=1)[:, None]", "all of d_o"),
    ("sum_bags", "row != 0", "True", "Padding"),
    ("sum_bags", "for row in bag", "for row in set(bag)", "twice"),
    ("sum_gradients", "+=", "=", "all of a row's readers"),
    ("adam_rows", "w[row, k] -=", "w[u, k] -=", r"at rows\[u\]"),
    ("adam_rows", " / (1 - 0.9**t)", "", "Bias correction"),
    ("gru_step", "r * (h @ U[2])", "(r * h) @ U[2]", "after the product"),
    ("gru_step", "z * h + (1 - z) * c", "(1 - z) * h + z * c", "keeps the old"),
    ("gru_step_backward", " + d_h_new * z", "", "directly"),
    ("gru_step_backward", "delta_c * r]", "delta_c]", "factor r"),
    ("gru_step_backward", "(1 - c**2)", "(1 - c)", "tanh"),
    ("through_time_backward", "d_states[t] + d_h", "d_states[t]", "used twice"),
    ("through_time_backward", "reversed(range(len(d_states)))", "range(len(d_states))", "last"),
    ("through_time_backward", "d_U + d_U_now", "d_U_now", "every step"),
    ("linear_backward", '"bmf,bmh->fh", x, d_y', '"mf,mh->fh", x[0], d_y[0]', "every window"),
    ("linear_backward", "->fh", "->hf", "wrong shape"),
    ("window_scores_backward", " * (z > 0)", "", "off"),
    ("window_scores_backward", "d_s * u + ", "", "twice"),
    ("memory_hop", "return u + ", "return ", "add what was read"),
    ("memory_hop", "s - s.max(axis=1, keepdims=True)", "s", "overflows"),
    ("memory_hop_backward", "return d_next + ", "return ", "straight through"),
    ("position_encoding", "1 + 4 *", "1 - 4 *", "outer product"),
    ("gated_sum_backward", "d_p[:, :, None] * g", "d_p[:, :, None] * x", "times the other"),
    ("scaled_attention", " / np.sqrt(q.shape[2])", "", "square root"),
    ("scaled_attention", "s - s.max(axis=2, keepdims=True)", "s", "overflows"),
    ("scaled_attention_backward", " / np.sqrt(q.shape[2])", "", "divided by"),
    ("layer_norm", "x.var(axis=2,", "x.var(ddof=1, axis=2,", "divide by D"),
    ("layer_norm_backward", " - d_z.mean(axis=2, keepdims=True)", "", "three terms"),
    ("causal_mask", "<=", "<", "included"),
    ("split_heads", "len(x), H, x.shape[1] // H).swapaxes(0, 1)", "H, len(x), -1)", "mixes"),
    ("join_heads", ".swapaxes(0, 1)", "", "mixes the tokens"),
    ("gpt2_block", "np.sqrt(q.shape[2])", "np.sqrt(x.shape[1])", "one head's width"),
    ("gpt2_block", "causal_mask(len(x))", "True", "causal mask"),
    ("gpt2_block", "    q, k, v =", "    x = norm('ln_1', x)\n    q, k, v =", "x itself"),
    ("log_probability", "return sum(", "return np.mean(", "do not average"),
    ("log_probability", "logits - logits.max(axis=1, keepdims=True)", "logits", "overflows"),
    ("block_means", "range(jit.threadIdx.x, M, jit.blockDim.x)", "range(M)", "one writer"),
    ("block_means", "    jit.syncthreads()", "", "next operation"),
    ("block_means", "max(size, 1.0)", "ids.shape[1]", "do not count it"),
    ("block_softmax", "jit.syncthreads()  # All", "# All", "barrier must stand between"),
    ("block_softmax", "    sums[jit.threadIdx.x] = mine\n",
     "    sums[jit.threadIdx.x] = mine\n    if jit.threadIdx.x >= M: return\n", "out of an `if`"),
    ("block_softmax", "max(largest, s[j])", "0", "largest of all"),
    ("block_scatter", "jit.atomic_add(d_table, (word, k), ", "d_table[word, k] += (", "atomic"),
    ("grid_adam", "jit.blockIdx.x * jit.blockDim.x + ", "", "across all the blocks"),
    ("grid_adam", "g[i] = 0", "pass", "set g to 0"),
]  # fmt: skip


# Changes that alter no result, or only one that nothing reads.
EQUIVALENT = {
    "read_questions": {"1 → 0", "1 → 2"},  # no record is that short
    "make_batch": {"0 → -1", "0 → 1"},  # any example has the width T
    "mean_of_bags_backward": {
        "np.maximum((ids != 0).sum(axis=2), 1) → (ids != 0).sum(axis=2)",
        "1 → 0",
    },
    "gradient_error": {"np.zeros → np.ones"},
    "network": {"0 → -1"},  # the query has one window
    "scaled_network": {"0 → -1"},
    "anonymize": {"zip(passage + query, numbers, strict=True) → zip(passage + query, numbers)"},
    "gru_step_backward": {
        "np.array([delta_r, delta_z, delta_c * r]) → [delta_r, delta_z, delta_c * r]"
    },
    "through_time_backward": {"np.array(d_xs) → d_xs"},
    "block_means": {"0.0 → 0.0"},
    "block_softmax": {"0.0 → 0.0", "0 → 1", "128 → 127", "128 → 129"},  # `verify` tries 128 threads
    "block_scatter": {"0.0 → 0.0"},
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", EXERCISES)
def test_every_mutant_of_a_solution_fails(name, rng):
    changed = list(mutants(name))
    passing = {
        change
        for change, source in changed
        if not first_failure(EXERCISES[name], compiled(source)[name], rng)
        and not (name == "pointer" and "1e-30" in change)  # it only keeps padding's score finite
    }
    assert len(changed) >= 5 and passing == EQUIVALENT.get(name, set())


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("through_time_backward", "(t, d_states", "(t, d_h_new=d_states"),
        ("through_time_backward", "(t, d_states", "(t=t, d_h_new=d_states"),
        ("network", "head(w, batch, q, alpha)", "head(w, batch, alpha=alpha, q=q)"),
        ("network", "head_backward(d_z)", "head_backward(d_z=d_z)"),
        ("softmax_loss_backward", "-np.inf", "-1e9"),
        ("softmax", "return y / y.sum(axis=1, keepdims=True)", "return [r / sum(r) for r in y]"),
        ("softmax_backward", "    return", "    alpha = alpha.astype(np.float32)\n    return"),
        ("windows", "return found", "return np.array(found)"),
        ("pointer", "+ 1e-30", "+ 0"),
    ],
)
def test_another_right_way_passes(name, old, new):
    assert marked(name, written(name, old, new)).status == RIGHT


@pytest.mark.parametrize(
    ("name", "line", "argument"),
    [
        ("softmax_backward", "alpha *= 2", "alpha"),
        ("anonymize", "question['passage'][0].pop()", "question"),
    ],
)
def test_a_changed_argument_is_named(name, line, argument):
    result = marked(name, written(name, "    return", f"    {line}\n    return"))
    assert f"changed its argument `{argument}`" in result.message


def test_the_smallest_failing_input_can_be_pasted_and_does_fail():
    wrong = written("label_bias_backward", "np.add.at(d_b, labels, d_z)", "d_b[labels] += d_z")
    example, names = marked("label_bias_backward", wrong).example, {"np": np}
    exec(example, names)
    inputs = names["d_z"], names["labels"], names["n_labels"]
    assert names["labels"].tolist() == [[1], [1]]
    shown = [eval(line.split(":")[1], names) for line in example.splitlines()[-2:]]
    np.testing.assert_allclose(shown, [wrong(*inputs), solutions.label_bias_backward(*inputs)])
    assert not np.allclose(*shown)


@pytest.mark.parametrize("name", EXERCISES)
def test_a_solution_is_right_whatever_the_inputs(name):
    function = written(name)
    assert {marked(name, function, seed).status for seed in range(10)} == {RIGHT}


@pytest.mark.parametrize(("name", "old", "new", "hint"), MISTAKES)
def test_a_planted_mistake_is_wrong_and_gets_its_hint(name, old, new, hint):
    function = written(name, old, new)
    for seed in range(2):
        result = marked(name, function, seed)
        assert result.status == WRONG
        assert re.search(hint, result.hint), result


def test_every_exercise_has_a_planted_mistake_and_every_sheet_two_exercises():
    assert {name for name, *_ in MISTAKES} == set(EXERCISES)
    assert all(len(sheet.exercises) >= 2 for sheet in FILES.values())


@pytest.mark.parametrize("name", EXERCISES)
def test_a_blank_takes_the_same_arguments_as_its_solution(name):
    sheet = importlib.import_module(f"lessons.exercises.{MODULE_OF[name]}")
    blank, solved = (inspect.signature(getattr(module, name)) for module in (sheet, solutions))
    assert list(blank.parameters) == list(solved.parameters)


def test_a_wrong_number_is_named_with_its_index_and_both_values():
    off_in_one_place = "return np.pad([[0.5]], ((1, len(alpha) - 2), (2, len(alpha.T) - 3))) +"
    function = written("softmax_backward", "return", off_in_one_place)
    message = marked("softmax_backward", function).message
    found = re.search(r"d_s\[1, 2\] is (\S+), and should be (\S+) \(1 of", message)
    assert float(found[1]) - float(found[2]) == pytest.approx(0.5)


@pytest.mark.parametrize("body", ["raise NotImplementedError", "pass", "..."])
def test_a_blank_is_not_attempted(body):
    function = written("best_window", "return values[", f"{body}  # ")
    assert marked("best_window", function).status == BLANK


@pytest.mark.parametrize(
    ("new", "message"),
    [("values[", "returned None"), ("return 'o'  # ", "is a str"), ("return {}  # ", "is a dict")],
)
def test_an_answer_of_the_wrong_kind_is_explained(new, message):
    result = marked("best_window", written("best_window", "return values[", new))
    assert result.status == WRONG and message in result.message


def test_the_library_does_not_pass_under_any_name():
    namespace = {"__name__": "learner", "mine": ops.cosine}
    exec("def f(d_s, q, p): return mine(q, p)[1](d_s)", namespace)
    result = marked("cosine_backward", namespace["f"])
    assert result.status == WRONG and "calls minimemnet.nn." in result.message


@pytest.mark.parametrize("name", EXERCISES)
def test_neither_the_graders_nor_the_tests_own_version_passes(name):
    for function in (EXERCISES[name].expected, getattr(solutions, name)):
        assert "It calls" in marked(name, function).message


@pytest.mark.parametrize("statement", ["1 / 0", "raise SystemExit(0)", "np.ones(2).reshape(3)"])
def test_an_exception_is_the_learners(statement):
    result = marked("best_window", written("best_window", "return values[", f"{statement}  # "))
    assert result.status == ERROR
    assert "your code raised" in result.message and "in best_window" in result.message
    assert "marking.py" not in result.message


@pytest.mark.parametrize(
    "loop",
    [
        "z = -logits\n    for row in z:\n        row -= row.max()",
        "z = np.array([row - row.max() for row in -logits])",
    ],
    ids=["a loop", "a comprehension"],
)
def test_a_single_row_is_not_told_that_it_needs_an_axis(loop):
    wrong = written("log_probability", "z = logits - logits.max(axis=1, keepdims=True)", loop)
    mark = marked("log_probability", wrong)
    assert mark.status == WRONG and mark.hint and "axis" not in mark.hint


@pytest.mark.parametrize(
    ("name", "old", "new", "is_asked"),
    [
        ("softmax_loss", "np.where(mask, z, -np.inf)", "z * mask", False),
        ("softmax_loss", ".mean()", ".sum()", False),
        ("softmax_loss", "np.exp(z).sum(axis=1)", "np.exp(z).sum()", True),
        ("gradient_error", "(2 * h)", "h", False),
    ],
)
def test_an_axis_is_asked_for_only_where_one_is_missing(name, old, new, is_asked):
    mark = marked(name, written(name, old, new))
    assert mark.status == WRONG and ("`axis`" in mark.hint) == is_asked
    assert "mean()" not in mark.hint


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("sum_bags", "(table, ids): return (table[ids] * (ids != 0)[:, :, None]).sum(axis=1)"),
        ("sum_bags", "(table, ids): return np.array([table[b[b != 0]].sum(axis=0) for b in ids])"),
        (
            "sum_gradients",
            "(d_sums, bags, starts): return np.add.reduceat(d_sums[bags], starts[:-1])",
        ),
        (
            "adam_rows",
            "(r, g, w, m, v, t, lr): w[r], m[r], v[r] = adam_step(g, w[r], m[r], v[r], t, lr)",
        ),
    ],
)
def test_lesson_7_needs_loops_over_single_numbers(name, source):
    mark = marked(name, compiled(f"def {name}{source}")[name])
    assert mark.status == WRONG and "numbers are right, but it has no loop" in mark.message


def test_a_loop_of_lesson_7_may_be_in_another_function():
    source = inspect.getsource(solutions.sum_bags).replace("sum_bags", "inner")
    source += "def sum_bags(table, ids): return inner(table, ids)"
    assert marked("sum_bags", compiled(source)["sum_bags"]).status == RIGHT
