"""GPT-2 in one file, and lesson 12. Most tests use a tiny model with random weights."""

import json
import re
import shutil
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from lessons import gpt2, l11_transformer, l12_gpt2
from lessons.grading.cases.lesson12 import block_weights
from lessons.kit.cells import course
from lessons.kit.notebook import to_notebook
from lessons.kit.player import play
from minimemnet.corpus.loading import read_questions
from minimemnet.corpus.untokenized import parse_question
from tests.processes import ROOT, python

LESSON = partial(
    play, course()[12], data="toy-stories:questions=16,candidates=3", questions=3, weights=None
)
STORY = {
    "passage": "[[Mr. Fogfurby]] had a [[boat]]. [[Ann]] had none. Ann asked [[Mr. Fogfurby]].",
    "query": "So ___ lent Ann the boat.",
    "answer": "Mr. Fogfurby",
}


def needs_extra():
    for name in gpt2.EXTRA:
        pytest.importorskip(name, reason="needs the gpt2 extra")


def write_records(path, *records):
    path.write_text("\n".join(map(json.dumps, records)), encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def tiny_weights():
    """Three blocks of width 8, for tokens that are bytes."""
    rng = np.random.default_rng(0)
    shapes = {"wte.weight": (257, 8), "wpe.weight": (1024, 8), "ln_f.weight": 8, "ln_f.bias": 8}
    w = {name: rng.normal(size=shape) for name, shape in shapes.items()}
    for layer in range(3):
        w |= {f"h.{layer}.{name}": weight for name, weight in block_weights(8, rng).items()}
    return {name: weight.astype(np.float32) for name, weight in w.items()}


@pytest.fixture(scope="module")
def tiny(tiny_weights):
    def encode(text):
        return list(text.replace(gpt2.START, "\0").encode())

    blocks = [gpt2.weights_under(f"h.{layer}.", tiny_weights) for layer in range(3)]
    return gpt2.Model(tiny_weights, blocks, 2, encode, lambda ids: bytes(ids).decode())


@pytest.fixture(scope="module")
def folder(tiny_weights, tmp_path_factory):
    """The tiny model, as `transformers` would save it."""
    needs_extra()
    from safetensors.numpy import save_file
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers

    folder = tmp_path_factory.mktemp("weights") / "my gpt-2"
    folder.mkdir()
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({sign: i for i, sign in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens([gpt2.START])
    tokenizer.save(str(folder / "tokenizer.json"))
    save_file({f"transformer.{n}": w for n, w in tiny_weights.items()}, folder / gpt2.FILES[2])
    config = {"model_type": "gpt2", "n_layer": 3, "n_head": 2, "n_embd": 8, "vocab_size": 257}
    (folder / "config.json").write_text(json.dumps(config))
    return folder


@pytest.fixture(scope="module")
def real_folder():
    needs_extra()
    from huggingface_hub import try_to_load_from_cache

    if not all(try_to_load_from_cache(gpt2.REPOSITORY, name) for name in gpt2.FILES):
        pytest.skip("needs GPT-2's weights in the hub's cache (see docs/testing.md)")
    return gpt2.download()


def test_the_real_model_agrees_with_transformers(real_folder, tmp_path):
    transformers = pytest.importorskip("transformers", reason="needs the dev extra")
    import torch

    from tests.benchmarks.gpt2 import separate_passes

    [question] = read_questions(write_records(tmp_path / "one.jsonl", STORY)).questions
    model = gpt2.load()
    prompt = gpt2.prompt_of(model, question)
    reference = transformers.GPT2LMHeadModel.from_pretrained(real_folder)
    tokenizer = transformers.GPT2Tokenizer.from_pretrained(real_folder)
    ids = prompt.context + prompt.endings[0]
    text = "Mr. Fogfurby had a boat. Ann had none. Ann asked Mr. Fogfurby. So Mr. Fogfurby lent"
    assert ids == tokenizer.encode(f"{gpt2.START}{text} Ann the boat.")

    logits = gpt2.next_token_logits(model, gpt2.run_text(model, ids).states)
    with torch.inference_mode():
        expected = reference(torch.tensor([ids])).logits[0].numpy()
    assert logits.dtype == np.float32 and np.abs(logits - expected).max() < 1e-3
    scores, _ = gpt2.read(model, prompt)
    assert scores == pytest.approx(separate_passes(reference, prompt), abs=1e-3)
    assert prompt.candidates[scores.argmax()] == STORY["answer"]


def test_the_benchmark_runs(folder, run_main, tmp_path):
    pytest.importorskip("transformers", reason="needs the dev extra")
    from tests.benchmarks.gpt2 import main

    file = write_records(tmp_path / "one.jsonl", STORY)
    status, out, _ = run_main(main, file, "--weights", folder)
    assert status == 0 and out.splitlines()[-1].startswith("all")


def test_attention_and_layer_normalisation_are_lesson_11s(rng):
    q, k, v = rng.normal(size=(3, 2, 5, 4))
    ours = gpt2.scaled_attention(q, k, v, np.ones((5, 5), bool))
    for found, expected in zip(ours, l11_transformer.scaled_attention(q, k, v), strict=True):
        np.testing.assert_allclose(found, expected)
    g = rng.normal(size=4)
    np.testing.assert_allclose(gpt2.layer_norm(q[0], g, 0), l11_transformer.layer_norm(q, g)[0])


@pytest.mark.parametrize("tokens_at_once", [512, 9, 4], ids=["one group", "two", "one each"])
def test_one_pass_scores_as_a_pass_for_each_ending_does(tokens_at_once, tiny, monkeypatch):
    monkeypatch.setattr(gpt2, "TOKENS_AT_ONCE", tokens_at_once)
    context, endings = [0, 5, 6, 5], [[7, 8, 9, 7], [5], [6, 6]]
    expected = []
    for ending in endings:
        logits = gpt2.next_token_logits(tiny, gpt2.run_text(tiny, context + ending).states)
        expected.append(gpt2.log_probability(logits[3:-1], np.array(ending)))
    scores, attention = gpt2.read(tiny, gpt2.Prompt(["a", "b", "c"], context, endings, False))
    assert scores == pytest.approx(expected, abs=1e-3)
    assert attention.sum(axis=2) == pytest.approx(np.ones((3, 2)))


@pytest.mark.parametrize(
    ("words", "text"),
    [
        ("`` I did n't , '' said Tom 's aunt .", "\"I didn't,\" said Tom's aunt."),
        ("` We can not go ! ' -LRB- twice -RRB-", "'We cannot go!' (twice)"),
        ("cross - linking in 20 % ( p = 0 . 05 )", "cross-linking in 20% (p = 0.05)"),
    ],
)
def test_words_are_joined_as_people_type_them(words, text):
    assert gpt2.join_words(words) == text


@pytest.mark.parametrize(
    "passage",
    [
        '"I didn\'t see [[Tom]]\'s dog," said [[Mrs. Lee]] (aged 40). "It cost $1,000.50!"',
        "[[Ann]] left the U.S. at 10:30 (p < .05), when it rose from -0.5 to 3°C.",
        "[[Ann]] said 'hello' to O'Brien - and ran.",
        "[[张三]]去了北京。李四也去了。",
    ],
)
def test_a_typed_question_reaches_the_model_as_it_was_typed(passage, tiny):
    prompt = gpt2.prompt_of(tiny, parse_question(passage, "At 9:15, 'our' ___ e-mailed a@b.org."))
    typed = re.sub(r"\[\[|\]\]", "", passage)
    assert tiny.decode(prompt.context) == f"\0{typed} At 9:15, 'our'"
    assert tiny.decode(prompt.endings[0]) == f" {prompt.candidates[0]} e-mailed a@b.org."


@pytest.mark.parametrize(
    "saved",
    [
        "“It’s [[Ann]],” he\r\nsaid.\u00a0 “Wait…”\n",
        "`` It 's [[Ann]] , '' he said . `` Wait ... ''",
        '"It\'s [[Ann]]," he said. "Wait . . ."',
    ],
    ids=["by a word processor", "cut into words", "with spaced dots"],
)
def test_a_passage_gives_one_prompt_however_it_was_saved(saved, tiny):
    prompt = gpt2.prompt_of(tiny, parse_question(saved, "___ ran."))
    assert tiny.decode(prompt.context) == '\0"It\'s Ann," he said. "Wait..."'


@pytest.mark.parametrize(
    ("passage", "query", "context", "ending"),
    [
        ("Hi .", "Then @placeholder 's dog ran .", "Hi. Then", " Ann's dog ran."),
        ("Hi .", "`` @placeholder ! ''", 'Hi. "', 'Ann!"'),
        ("", "@placeholder ran", "", "Ann ran"),
        ("Hi .", "Who ran ?", "Hi. Who ran?", " Ann"),
    ],
)
def test_the_text_is_split_at_the_gap(passage, query, context, ending, tiny):
    prompt = gpt2.make_prompt(tiny, passage, query, ["Ann"])
    assert tiny.decode(prompt.context) == "\0" + context
    assert tiny.decode(prompt.endings[0]) == ending and not prompt.is_cut


def test_a_candidate_has_its_usual_spelling():
    question = parse_question("[[ANN]] AND [[Bob]]. [[Ann]] ran. [[Ann]] sat.", "___")
    assert gpt2.spellings(question) == ["Ann", "Bob"]


@pytest.mark.parametrize(
    ("before", "after", "lengths", "is_cut"),
    [(1018, 0, (1019, 5), False), (1019, 0, (1019, 5), True), (9, 600, (10, 512), True)],
)
def test_a_long_text_keeps_the_tokens_nearest_to_the_gap(before, after, lengths, is_cut, tiny):
    query = "@placeholder" + "z" * after
    prompt = gpt2.make_prompt(tiny, "a" * (before - 1) + "b", query, ["Bo", "Anne"])
    assert (len(prompt.context), len(prompt.endings[1])) == lengths and prompt.is_cut == is_cut
    assert tiny.decode(prompt.context).endswith("ab")
    assert tiny.decode(prompt.endings[1]).startswith(" Anne")
    assert np.isfinite(gpt2.read(tiny, prompt)[0]).all()


def test_the_command_counts_every_question_and_every_cut(folder, tmp_path):
    only = {"passage": "[[Ann]] ran.", "query": "___ sat.", "answer": "Ann"}
    long = only | {"passage": "It rained. " * 100 + "[[Ann]] ran."}
    unanswerable = [only | {"answer": "Bob"}, only | {"passage": "No"}]
    file = write_records(tmp_path / "my questions.jsonl", only, long, *unanswerable)
    done = python(ROOT / "lessons" / "gpt2.py", file, "--weights", folder, cwd=tmp_path)
    lines = done.stdout.decode().splitlines()
    assert lines == ["4 of 4 questions, of which 1 had to be cut", "EM 50.0"], done.stderr


def test_a_larger_sample_starts_with_the_smaller_one():
    assert gpt2.sample(range(50), 5) == gpt2.sample(range(50), None)[:5] != list(range(5))
    assert sorted(gpt2.sample(range(50), 99)) == list(range(50))


@pytest.fixture
def refusal(run_main, tmp_path):
    def refusal(*args):
        status, out, err = run_main(gpt2.main, write_records(tmp_path / "q.jsonl", STORY), *args)
        assert (status, out) == (2, "") and err.count("error: ") == 1
        return err

    return refusal


def test_without_the_extra_there_is_one_message(refusal, run_main, monkeypatch):
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    assert ".[gpt2]" in refusal()
    status, out, err = run_main(LESSON)
    assert status == 2 and "token 3, lesson 11" in out and ".[gpt2]" in err
    assert "We go on without this example" in out


def test_without_a_network_the_size_comes_first_and_then_one_message(tmp_path):
    needs_extra()
    file = write_records(tmp_path / "q.jsonl", STORY)
    done = python("-m", "lessons.gpt2", file, HF_HUB_OFFLINE="1", HF_HUB_CACHE=str(tmp_path))
    size, message = done.stderr.decode().splitlines()
    assert done.returncode == 2 and "550 MB" in size and "--weights" in message


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("tokenizer.json", None, "has tokenizer.json"),
        ("tokenizer.json", "<html>", "whole GPT-2"),
        ("model.safetensors", "version https://git-lfs", "whole GPT-2"),
        ("config.json", '{"model_type": "bert"}', "type bert"),
        ("config.json", '{"model_type": "gpt2", "n_layer": 4, "n_head": 2}', "ln_1.weight"),
    ],
)
def test_a_wrong_folder_is_one_message(name, content, message, folder, refusal, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    (copy / name).unlink()
    if content:
        (copy / name).write_text(content)
    assert message in refusal("--weights", copy)


def test_a_sample_of_no_questions_is_refused(refusal, run_main):
    assert "at least 1" in refusal("--questions", 0)
    status, out, err = run_main(LESSON, "--questions", 0)
    assert (status, out) == (2, "") and "at least 1" in err


def test_the_lesson_runs_on_a_narrow_terminal_and_draws(folder, run_main, tmp_path, monkeypatch):
    pytest.importorskip("matplotlib", reason="needs the plot extra")
    monkeypatch.setenv("COLUMNS", "72")
    status, out, err = run_main(LESSON, "--weights", folder, "--epochs", 1)
    assert status == 0, err
    assert out.count("> The difference is") == 4 and "rest on 3 questions" in out
    assert len(list(tmp_path.glob("plots/l12*"))) == 1 and not re.search(r"\bnan\b", out)
    assert [line for line in out.splitlines() if len(line) > 72] == []
    prose = [line for line in out.splitlines() if not line.startswith("  |")]
    assert [line for line in prose if re.search(r"\\[a-z]{3}|\*\*", line)] == []


def test_with_no_test_split_the_head_is_not_chosen_on_the_scored_questions(
    folder, run_main, tmp_path, monkeypatch
):
    for part, word in {"train": "sang", "dev": "ran"}.items():
        names = [f"{part}{n}" for n in range(3)]
        records = [
            {"passage": f"[[{name}]] {word} to [[Bo]].", "query": f"___ {word}.", "answer": name}
            for name in names
        ]
        write_records(tmp_path / f"{part}.jsonl", *records)
    asked, prompt_of = [], gpt2.prompt_of
    monkeypatch.setattr(gpt2, "prompt_of", lambda m, q: asked.append(q) or prompt_of(m, q))
    status, _, err = run_main(LESSON, "--data", tmp_path, "--weights", folder, "--epochs", 1)
    assert status == 0, err
    assert len(asked) == len(set(asked)) == 6  # three are scored, and three others choose the head


def test_the_books_page_runs_without_the_extra(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    names = {"__name__": "__main__"}
    for cell in to_notebook(course()[12], for_reading=True)["cells"]:
        if cell["cell_type"] == "code" and "skip-execution" not in cell["metadata"]["tags"]:
            exec("".join(cell["source"]), names)
    assert "token 3, lesson 11" in capsys.readouterr().out and "model" not in names
    assert "skip-execution" not in json.dumps(to_notebook(course()[12]))


def test_an_exchange_renames_the_passage_and_the_query_alike(tiny):
    question = parse_question("[[Ann]] met [[Bob]] and [[Cy]].", "Ann thanked ___.")
    prompt = l12_gpt2.exchanged(tiny, question)
    assert tiny.decode(prompt.context) == "\0Bob met Cy and Ann. Bob thanked"
    assert prompt.candidates == ["Bob", "Cy", "Ann"]


def test_a_head_points_by_its_total_on_a_candidates_first_token(tiny):
    words = tiny._replace(encode=lambda text: [ord(letter) for letter in text.strip()])
    prompt = gpt2.Prompt(["ab", "c"], words.encode("abcxa"), [], False)
    attention = np.array([[[0.2, 0.1, 0.3, 0.2, 0.2]]])
    pi = l12_gpt2.attention_on_candidates(words, prompt, attention)
    assert pi[0, 0] == pytest.approx([0.4, 0.3])
    scores, shares = np.array([[50, 90], [90, 10]]), np.array([[0.9, 0.1], [0.2, 0.9]])
    assert l12_gpt2.rank_heads(scores, shares) == [(1, 0), (0, 1), (0, 0), (1, 1)]


def test_a_head_that_is_switched_off_has_no_effect_and_the_others_keep_theirs(tiny):
    def states(model, head):
        """Return the states after a change to the values of one head of block 1."""
        bias = model.blocks[1]["attn.c_attn.bias"] + (np.arange(24) // 4 == 4 + head)
        blocks = [model.blocks[0], model.blocks[1] | {"attn.c_attn.bias": bias}, model.blocks[2]]
        return gpt2.run_text(model._replace(blocks=blocks), [1, 2, 3]).states

    off = l12_gpt2.without_heads(tiny, [(1, 1)])
    unchanged = gpt2.run_text(off, [1, 2, 3]).states
    assert np.allclose(states(off, head=1), unchanged, atol=1e-4)
    assert not np.allclose(states(off, head=0), unchanged, atol=1e-2)
    assert tiny.blocks[1]["attn.c_proj.weight"].all()


@pytest.fixture
def own_folder(folder, tmp_path):
    return Path(shutil.copytree(folder, tmp_path / "own"))


def test_a_tokenizers_saved_truncation_and_padding_are_undone(folder, own_folder):
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(own_folder / "tokenizer.json"))
    tokenizer.enable_truncation(8)
    tokenizer.enable_padding(length=8)
    tokenizer.save(str(own_folder / "tokenizer.json"))
    for text in "Ann", "Ann asked for the boat.":
        assert gpt2.load(own_folder).encode(text) == gpt2.load(folder).encode(text)


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("config.json", "{", '{"scale_attn_by_inverse_layer_idx": true,', "inverse_layer_idx is"),
        ("config.json", "{", '{"activation_function": "relu",', "activation_function is relu"),
        ("tokenizer.json", '"add_prefix_space": false', '"add_prefix_space": true', "prefix_space"),
    ],
)
def test_a_setting_that_changes_the_arithmetic_is_refused(own_folder, file, old, new, cause):
    path = own_folder / file
    path.write_text(path.read_text(encoding="utf-8").replace(old, new, 1), encoding="utf-8")
    with pytest.raises(gpt2.UserError, match=cause):
        gpt2.load(own_folder)


def test_bfloat16_is_refused_by_name(own_folder):
    header = json.dumps({"wte.weight": {"dtype": "BF16", "shape": [1], "data_offsets": [0, 2]}})
    content = len(header).to_bytes(8, "little") + header.encode() + bytes(2)
    (own_folder / "model.safetensors").write_bytes(content)
    with pytest.raises(gpt2.UserError, match="NumPy has no bfloat16"):
        gpt2.load(own_folder)
