"""The check of a program from an empty file, on three programs and on mistakes in each."""

import json
import re
import zipfile
from pathlib import Path

import pytest

from lessons import check
from lessons.grading.catalog import SCRATCH_MODELS
from lessons.grading.empty_file.scratch import mark_model, mark_training
from tests.lessons.conftest import SOLUTIONS
from tests.processes import ROOT

FOLDER = Path(__file__).with_name("programs")
PROGRAMS = {path.stem: path.read_text(encoding="utf-8") for path in FOLDER.glob("*.py")}
PROGRAMS["adapter"] = SOLUTIONS + re.sub(r"own\.|from tests.*", "", PROGRAMS["adapter"])
NAME_OF = {model: name for name, (model, *others) in SCRATCH_MODELS.items() if not others}


def loaded(source):
    namespace = {"__name__": "builtins"}  # a dataclass looks its module up
    exec(source, namespace)
    return namespace


def marked(program, model, old="", new="", seed=0):
    assert old in PROGRAMS[program]
    namespace = loaded(PROGRAMS[program].replace(old, new))
    return mark_model(NAME_OF[model], namespace["gradients"], namespace["answers"], seed)


@pytest.mark.parametrize("model", NAME_OF)
@pytest.mark.parametrize("program", PROGRAMS)
def test_a_right_program_passes(program, model):
    assert marked(program, model, seed=len(program)).status == "right"
    function = loaded(PROGRAMS[program])["gradients"]
    for seed in range(3):
        assert (
            "every gradient are right" in mark_model(NAME_OF[model], function, None, seed).message
        )


# The program, the model, a piece of it, what a learner might write there, and what they must hear.
MISTAKES = [
    ("loops", "pointer", " - s[j] * q / nq**2", "", "gradient of E.*query's window.*norm term"),
    ("loops", "vanilla", " - s[j] * p[j] / n[j] ** 2", "", "columns for o.*passage.*norm term"),
    ("loops", "pointer", "np.mean(losses)", "np.sum(losses)", "alone is right.*2 times.*mean of"),
    ("loops", "pointer", "i + 3]", "i + 4]", "longer than a window.*alone is already wrong"),
    ("loops", "pointer", "max(0, i - 2) :", "i - 2 if i > 1 else i :", "end of a"),
    ("loops", "pointer", "for token in bag:\n", "for token in set(bag):\n", "repeated.*add.at"),
    ("loops", "pointer", "text.lower()", "text", "capitals.*KeyError.*lower case"),
    ("loops", "pointer", ' if t != "@placeholder"', "", "KeyError.*gap counts as padding"),
    ("loops", "pointer", "-np.log(alpha[mine].sum())", "-np.log(alpha[mine].max())", "sum of the"),
    ("loops", "pointer", "right[0]", "right[-1]", "several accepted.*first of the accepted"),
    ("loops", "vanilla", "[o, q, o + q", "[q, o, o + q", "columns for q.*loss is.*second in h"),
    ("loops", "vanilla", "g2 + g3 + g4 * o", "g2 + g3 + g4 * q", "for o ⊙ q.*gradient of E"),
    ("loops", "anonymized", "in passage + query", "in query + passage", "passage first"),
    ("loops", "anonymized", "enumerate(names)", "enumerate(names, 1)", "KeyError.*@entity0"),
    ("loops", "attention-feat", '["W_phi"][label[c]][label[best]] +=',
     '["W_phi"][label[best]][label[c]] +=', r"gradient of W_phi\['\[\[@entity\d\]\]'\]\['"),
    ("loops", "pointer", "table[key] - 0.005", "table[key] + 0.005", "must reach 60.*Adam's sign"),
    ("loops", "attention-feat", '["W_phi"][label[c]][label[best]] +=',
     '["W_phi"][label[best]][label[c]] +=', "the row is a candidate's label"),
    ("adapter", "pointer", 'held_out, model == "pointer")', "held_out)", "most often.*single"),
    ("loops", "pointer", "for x in test]", "for x in test[1:]]", "one text for each"),
    ("padded", "pointer", " * (owners >= 0)", "", "different sizes.*alone is right.*padded window"),
    ("padded", "vanilla", "z, -np.inf)", "z, 0)", "different sizes.*alone is right.*-inf"),
    ("padded", "vanilla", "np.maximum((ids >= 0).sum(2, keepdims=True), 1)", "5", "mean of four"),
    ("padded", "vanilla", 'np.add.at(g["b"], labels, d_z)', 'g["b"][labels] += d_z',
     r"two questions.*gradient of b\['\[\[.*alone is right"),
    ("padded", "vanilla", "[target]) / B", "[target])", "two questions.*2 times what"),
    ("padded", "pointer", " - unit * (unit * d_unit).sum(2, keepdims=True)", "", "norm term"),
    ("padded", "pointer", "(d_alpha - (alpha * d_alpha).sum(1, keepdims=True))", "d_alpha",
     "gradient of E.*softmax subtracts"),
    ("padded", "attention-feat", "labels[rows, picks][:, None]", "labels[:, :1]", "best window"),
    ("loops", "attention-feat", "memory[alpha.argmax()][0]",
     "max(candidates, key=lambda c: alpha @ [o == c for o, _ in memory])", "not the best sum"),
    ("loops", "attention-feat", "memory[alpha.argmax()]", "memory[::-1][alpha[::-1].argmax()]",
     "same tokens.*earliest"),
    ("loops", "pointer", "memory[alpha.argmax()]", "memory[::-1][alpha[::-1].argmax()]",
     "same tokens.*earliest"),
    ("padded", "anonymized", "x.names[k]", "x.labels[k]", "real name"),
    ("padded", "pointer", 'record.get("answer", [])', 'record["answer"]', "have no answer"),
    ("padded", "vanilla", "dict(zip(keys[name], g[name], strict=True))", "g[name]", "not by id"),
    ("adapter", "vanilla", " + d_q_head", "", "columns for q.*used by the head"),
    ("adapter", "pointer", "d_E += ", "d_E = ", r"gradient of E\[.*\] is \[0, 0, 0\]"),
    ("adapter", "pointer", "0 <= j < len", "j < len", "end of a sentence.*Windows"),
    ("adapter", "pointer", "np.take_along_axis(totals, owners, 1)", "(alpha + 1e-30)", "total of"),
    ("adapter", "vanilla", ', "b": d_b', "", "no 'b', which counts as zero"),
    ("adapter", "pointer", "zip(keys[name], found", "zip(range(len(keys[name])), found", "lacks"),
    ("adapter", "pointer", "list(train(chosen, w,", "(train(chosen, w,", "must reach 60"),
    ("adapter", "vanilla", "test, words, labels", "test[::-1], words, labels", "in order"),
]  # fmt: skip


@pytest.mark.parametrize(("program", "model", "old", "new", "told"), MISTAKES)
def test_a_planted_mistake_is_named(program, model, old, new, told):
    mark = marked(program, model, old, new)
    assert mark.status in ("wrong", "error")
    assert re.search(told, f"{mark.message} {mark.hint}", re.DOTALL), mark


def training_marked(program, *changes, seed=0):
    source = PROGRAMS[program]
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert old in source
        source = source.replace(old, new)
    namespace = loaded(source)
    return mark_training(namespace["gradients"], namespace["trained"], seed)


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_right_training_loop_passes(program):
    mark = training_marked(program, seed=len(program))
    assert mark.status == "right" and all(model in mark.message for model in NAME_OF)


ROOT_OF_V = "np.sqrt(v / (1 - 0.999**t))"
STEP = "            t += 1\n"
EPOCH = "    for batches in epochs:\n"

# The program, pieces of it with what a learner might write for each, and what they must hear.
TRAINING_MISTAKES = [
    ("loops", [ROOT_OF_V, "v / (1 - 0.999**t)"], "one step.*no square root"),
    ("padded", ["np.sqrt(v[k] / (1 - 0.999**t))", "v[k] / (1 - 0.999**t)"], "no square root"),
    ("loops", [" / (1 - 0.9**t)", "", " / (1 - 0.999**t)", ""], "Adam has no bias correction"),
    ("loops", [" / (1 - 0.9**t)", ""], "if m has no bias correction"),
    ("loops", [" / (1 - 0.999**t)", ""], "if v has no bias correction"),
    ("loops", [f"{ROOT_OF_V} + 1e-8", "np.sqrt(v / (1 - 0.999**t) + 1e-8)"], "inside the root"),
    ("padded", ["0.999**t)) + 1e-8", "0.999**t))"], "add 1e-8 to the root"),
    ("loops", [f"m / (1 - 0.9**t) / ({ROOT_OF_V} + 1e-8)", "g"], "learning rate times g"),
    ("loops", ["- 0.005", "+ 0.005"], "the wrong way"),
    ("loops", ["- 0.005", "- 0.001"], "0.2 times what it should be"),
    ("loops", ["0.9 * m + 0.1 * g, 0.999 * v + 0.001", "0.999 * m + 0.001 * g, 0.9 * v + 0.1",
               "m / (1 - 0.9**t)", "m / (1 - 0.999**t)", "v / (1 - 0.999**t)", "v / (1 - 0.9**t)"],
     "change places"),
    ("loops", ["moments.get(key, (0, 0))", "0, 0"], "three batches.*forgets m and v at every step"),
    ("loops", [STEP, "            moments, t = {}, 1\n"], "forgets m, v and t at every step"),
    ("loops", [STEP, "            t = 1\n"], "t does not go up"),
    ("loops", ["        table[key] = table[key] - 0.005",
               "        moments[key] = m / (1 - 0.9**t), v / (1 - 0.999**t)\n"
               "        table[key] = table[key] - 0.005"], "are stored"),
    ("loops", ["for key in table:", "for key in table.keys() & gradient.keys():"], "skips the"),
    ("padded", ["    scores, kept =", "    total = dict(m)\n    scores, kept =",
                "                m[k], v[k] =",
                "                g = total[k] = total[k] + g\n                m[k], v[k] ="],
     "added to the last"),
    ("loops", [EPOCH, f"{EPOCH}        moments = {{}}\n"], "forgets m and v at every epoch"),
    ("loops", [EPOCH, f"{EPOCH}        t = 0\n"], "t starts again"),
    ("loops", [EPOCH, f"{EPOCH}        moments, t = {{}}, 0\n"], "m, v and t at every epoch"),
    ("loops", ["in batches:", "in batches[::-1]:"], "without shuffling"),
    ("padded", ["argmax(scores)", "argmin(scores)"], "epoch 1, and should.*epoch 2.*worst epoch"),
    ("padded", ["np.argmax(scores)", "-1"], "epoch 3, and should.*epoch 2.*last epoch"),
    ("padded", ["x.copy()", "x"], "last epoch. Keep a copy"),
    ("loops", ["score > best_score", "score >= best_score"], "share the best.*earliest"),
    ("loops", ["= w, -1", "= copy.deepcopy(w), 0"], "both score 0.*below 0"),
    ("loops", ["    return best\n", "        else:\n            break\n    return best\n"],
     "even after the score falls"),
    ("loops", ["    return best\n", "        best_score = score\n    return best\n"],
     "best so far"),
    ("adapter", ['dev_examples, model == "pointer")', "dev_examples)"], "weights of epoch"),
    ("adapter", ["by_text(max(kept, key=lambda pair: pair[0])[1], keys)", "weights"], "was given"),
    ("padded", ["return by_text(net.w, keys)", "return net.w"], "not by id"),
    ("padded", ["return by_text(net.w, keys)", "return"], "returned None"),
]  # fmt: skip


@pytest.mark.parametrize(("program", "changes", "told"), TRAINING_MISTAKES)
def test_a_planted_mistake_in_training_is_named(program, changes, told):
    mark = training_marked(program, *changes)
    assert mark.status == "wrong"
    assert re.search(told, f"{mark.message} {mark.hint}", re.DOTALL), mark


def test_a_wrong_gradient_is_not_blamed_on_the_training_loop():
    mark = training_marked("loops", "g2 + g3 + g4 * o", "g2 + g3 + g4 * q")
    assert mark.status == "right" and mark.message.endswith("right for pointer.")
    mark = training_marked("loops", " - s[j] * q / nq**2", "")
    assert (mark.status, mark.hint) == ("wrong", "Mend `gradients` first.")


def test_a_training_loop_that_is_not_written_is_not_attempted():
    opening = "def trained(model, epochs, dev, weights):\n"
    mark = training_marked("loops", opening, f"{opening}    raise NotImplementedError\n")
    assert mark.status == "not attempted"


def test_a_file_without_trained_keeps_its_four_marks(run_main):
    Path("work").mkdir()
    Path("work/net.py").write_text(PROGRAMS["padded"].replace("def trained", "def unused"), "utf-8")
    run_main(check.main, "--scratch", "--from", "work", "--gradescope", "results.json")
    results = json.loads(Path("results.json").read_text("utf-8"))
    assert [test["score"] for test in results["tests"]] == [1, 1, 1, 1, 0]
    assert "4 of 5 right, 1 not attempted" in results["output"]
    status, out, _ = run_main(check.main, "scratch_pointer", "--scratch", "work/net.py")
    assert status == 0 and "1 of 1 right" in out


def test_every_section_that_a_hint_names_exists():
    sources = "".join(p.read_text("utf-8") for p in ROOT.glob("lessons/grading/empty_file/*.py"))
    named = re.findall(r"reread\((\d), ([^)]*)\)", sources)
    assert len(named) > 20
    for number, titles in named:
        [lesson] = ROOT.glob(f"lessons/l0{number}_*.py")
        for title in eval(f"[{titles}]"):
            assert f"# ## {title}\n" in lesson.read_text("utf-8")


def test_the_smallest_case_can_be_pasted_and_does_fail():
    old, new = "-np.log(alpha[mine].sum())", "-np.log(alpha[mine].max())"
    case = loaded(
        "import numpy as np\n" + (example := marked("loops", "pointer", old, new).example)
    )
    shown = map(float, re.search(r"loss is (\S+), and should be (\S+)\.", example).groups())
    programs = PROGRAMS["loops"].replace(old, new), PROGRAMS["loops"]
    inputs = case["model"], case["records"], case["weights"]
    assert [loaded(p)["gradients"](*inputs)[0] for p in programs] == pytest.approx([*shown])
    assert len(case["weights"]["E"]) <= 4 and "alpha = " in example


def test_the_courses_own_network_does_not_pass():
    source = "from lessons import memnet\ndef gradients(m, records, w): memnet.parse(records[0])"
    mark = mark_model("scratch_pointer", loaded(source)["gradients"], None, 0)
    assert mark.status == "wrong" and "It calls lessons.memnet.parse" in mark.message


def statuses(line):
    return [mark["status"] for mark in json.loads(line)["exercises"]]


def test_the_command_marks_a_file_as_people_save_it(run_main):
    path = Path("my network (1).py")
    stray = "\nopen('clinic/train.jsonl')\nif __name__ == '__main__':\n    raise SystemExit\n"
    path.write_text(PROGRAMS["padded"] + stray, encoding="utf-8-sig", newline="\r\n")
    status, out, _ = run_main(check.main, "--scratch", path)
    assert status == 0 and "5 of 5 right" in out and "FileNotFoundError" in out


def test_a_model_that_hangs_or_is_not_written_costs_only_its_own_mark(run_main):
    opening = "def gradients(model, records, weights):\n"
    trouble = (
        "    while model == 'vanilla': pass\n    if model[0] == 'a': raise NotImplementedError\n"
    )
    Path("net.py").write_text(PROGRAMS["adapter"].replace(opening, opening + trouble), "utf-8")
    status, out, _ = run_main(check.main, "--scratch", "net.py", "--json", "--seconds", 3)
    assert (status, statuses(out)) == (1, ["error", "right", *["not attempted"] * 2, "right"])
    assert "It was at net.py, line" in out


def test_a_class_and_a_folder_are_searched_for_the_program(run_main):
    for name in ("student01", "student02", "student03"):
        Path("class", name).mkdir(parents=True)
    Path("class/student01/core.py").write_text(PROGRAMS["padded"], "utf-8")
    Path("class/student01/net.py").write_text("from core import answers, gradients\n")
    with zipfile.ZipFile("class/student02/work.zip", "w") as archive:
        archive.writestr("work/other name.py", PROGRAMS["loops"].replace("np.mean(l", "np.sum(l"))
    Path("class/student03/notes.txt").write_text("no time")
    flags = "scratch_pointer", "--json", "--scratch", "net.py"
    lines = run_main(check.main, *flags, "--class", "class", "--csv", "marks.csv")[1].splitlines()
    assert [statuses(line) for line in lines] == [["right"], ["wrong"], []]
    assert "scratch_pointer" in Path("marks.csv").read_text("utf-8")
    status, out, _ = run_main(check.main, "--scratch", "--from", "class/student02", "--json")
    assert (status, statuses(out)) == (1, ["wrong"] * 4 + ["right"])


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--scratch", "nowhere.py"], "no such Python file"),
        (["--scratch"], "name the file"),
        (["--scratch", "--from", "."], "holds no program"),
    ],
)
def test_a_mistake_in_the_command_is_one_message(run_main, args, message):
    status, out, err = run_main(check.main, *args)
    assert (status, out) == (2, "") and message in err
