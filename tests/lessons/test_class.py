"""A whole class: from a learning system's download to the sheet that the system imports."""

import csv
import inspect
import json
from pathlib import Path

import pytest

from lessons import check
from lessons.grading import classroom, downloads, gradebook, homework
from lessons.grading.catalog import FILES
from lessons.grading.isolation import OWN_ANSWERS
from lessons.grading.roster import read_roster
from tests.lessons import solutions
from tests.lessons.conftest import SOLUTIONS, derived_homework, notebook, write, zipped

BLANK = (OWN_ANSWERS / "e09_beyond.py").read_text(encoding="utf-8")
ONE = inspect.getsource(solutions.linear_backward)
ALL_WRONG = ("hop", "point", "read")


def rows_of(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return {row["student"]: row for row in csv.DictReader(file)}


class Canvas:
    encoding = "utf-8"
    top = (
        "Student,ID,SIS User ID,SIS Login ID,Section,Quiz (90209),Homework 1 (90210),Final Score\n"
        ",,,,,Manual Posting,Manual Posting,\n"
        "    Points Possible,,,,,5.00,3.00,(read only)\n"
        '"Student, Test",88199,,5f2c9e,Section A,,,\n'
    )
    flags = ("--column", "Homework 1")

    def id(self, n):
        return f"Student{n:02}"

    def row(self, n, mark):
        return f'"Élève, {n}",{88000 + n},00{n},{self.id(n)},Section A,4.50,{mark},90\n'

    def file(self, n, attempt, name):
        late, again = "_LATE" if n % 5 == 0 else "", f"-{attempt}" if attempt else ""
        return f"eleve{late}_{88000 + n}_{999 + attempt}_{name.replace('.', again + '.')}"


class Moodle:
    encoding, flags = "utf-8-sig", ()
    top = 'Identifier,"Full name","Email address",Grade,"Maximum Grade","Last modified (grade)"\n'

    def id(self, n):
        return f"student{n:02}@example.edu"

    def row(self, n, mark):
        return f'"Participant {731000 + n}","Same Name",{self.id(n)},{mark},3.00,-\n'

    def file(self, n, attempt, name):
        ending, again = ("_/", "/", "_")[n % 3], f" ({attempt})" if attempt else ""
        return (
            f"Same Name_{731000 + n}_assignsubmission_file{ending}{name.replace('.', again + '.')}"
        )


class Blackboard:
    encoding, flags = "utf-16", ()
    top = '"Last Name"\t"Username"\t"Student ID"\t"HW_1 [Total Pts: 3 Score] |534283"\r\n'

    def id(self, n):
        return f"s_{n - 1}" if n % 2 else str(n)  # one username is the end of the next

    def row(self, n, mark):
        return f'"Élève"\t"{self.id(n)}"\t"00{n}"\t"{mark}"\r\n'

    def file(self, n, attempt, name):
        return f"HW_1_{self.id(n)}_attempt_2026-10-0{5 + attempt}-14-30-59_{name}"


def work_of(n, own_id, friends_id):
    """Return a student's attempts, oldest first, as (name, content), and the mark they earn."""
    right, wrong = derived_homework(own_id), derived_homework(own_id, ALL_WRONG)
    one_wrong = derived_homework(own_id, ["point"])
    deep = "%%exercise\ndef linear_backward(): pass\nx = " + "+".join("1" * 5000)
    special = [
        ([], 0),
        ([("homework.py", wrong), ("homework.py", right)], 3),
        ([("homework.py", right), ("homework.py", one_wrong)], 2),
        ([("homework.py", wrong), ("final.zip", zipped("a.zip", {"hw/homework.py": right}))], 3),
        ([("Untitled.ipynb", notebook(*right.split("\n\n\n")))], 3),
        ([("homework.py", f"import numpi\n{right}\nn = int(input())\n")], 3),
        ([("homework.py", right.replace("gradients_of(hop,", "gradients_of((hop,"))], 2),
        ([("homework.py", right + "\ndef read_backward(*x): __import__('os')._exit(1)\n")], 2),
        ([("l09_beyond.ipynb", notebook(deep)), ("homework.py", right)], 3),
        ([("homework.py", derived_homework(friends_id))], 0),
        ([("homework.py", homework.homework_file(own_id))], 0),
        ([("homework.zip", "not a zip")], 0),
        ([("homework.ipynb", "[" * 100_000)], 0),
        ([("essay.pdf", "%PDF")], 0),
    ]
    if n >= 28:
        return [], 0
    return special[n] if n < len(special) else ([("homework.py", right)], 3)


@pytest.mark.parametrize(
    "system", [Canvas(), Moodle(), Blackboard()], ids=lambda s: type(s).__name__
)
def test_a_class_of_forty_is_marked_by_one_command(run_main, system):
    files, marks = {}, []
    for n in range(40):
        attempts, mark = work_of(n, system.id(n), system.id(1))
        marks.append(mark)
        for attempt, (name, content) in reversed(list(enumerate(attempts))):
            files[system.file(n, attempt, name)] = content
    stranger = system.file(77, 0, "homework.py")
    files[stranger] = derived_homework(system.id(0))
    if isinstance(system, Blackboard):
        files["HW_1_s_0_attempt_2026-10-06-14-30-59.txt"] = "a receipt"
    zipped("download.zip", files)

    def sheet(marks):
        rows = [system.row(n, mark) for n, mark in enumerate(marks)]
        return "".join([system.top, *rows]).encode(system.encoding)

    Path("roster.csv").write_bytes(sheet([""] * 39 + ["EX"]))
    flags = ["--class", "download.zip", "--roster", "roster.csv"]
    flags += ["--csv", "marks.csv", "--feedback", "reports"]
    status, out, err = run_main(check.main, "homework", *flags, *system.flags)
    assert status == 0
    expected = sheet([*marks[:39], "EX"])
    assert Path("marks.csv").read_bytes().decode(system.encoding) == expected.decode(
        system.encoding
    )
    assert Path("marks.csv").read_bytes() == expected
    assert f"{stranger.partition('/')[0]} matches no student" in err
    assert err.count("matches no student") == 1 and ("late" in out) == isinstance(system, Canvas)
    reports = {path.stem: path.read_text(encoding="utf-8") for path in Path("reports").iterdir()}
    assert reports.keys() == {system.id(n) for n in range(40)}
    assert all(f"{mark} of 3 right" in reports[system.id(n)] for n, mark in enumerate(marks))
    assert "drawn for another id" in reports[system.id(9)]


def test_everyone_has_a_row_whatever_they_handed_in(run_main):
    write("class/nested/week 1/final/exercises/e09_beyond.py")
    write("class/renamed/e09_beyond.py", BLANK)
    write("class/renamed/E09_Beyond (1).py.txt")
    write("class/.one file/answers.py")
    write("class/loose_e09_beyond (2).py", f"import numpy as np\n{ONE}")
    write("class/Zoë/l09_beyond.ipynb", notebook(SOLUTIONS, f"%%exercise\n{ONE}"))
    write("class/=1+1/e09_beyond.py", "def oops(:")
    write("class/newer/e09_beyond.py", f"# course version 7.0.0\n{SOLUTIONS}")
    write("class/damaged.zip", "no zip")
    write("class/essay/essay.pdf", "")
    for name in (".DS_Store", ".git/config", "notes.txt"):
        write(f"class/{name}", "")
    Path("class/nothing").mkdir()
    inner = zipped("a.zip", {"hw\\e09_beyond.py": SOLUTIONS, "__MACOSX/hw/._e09_beyond.py": "\0"})
    zipped("class/zipped.zip", {"inner.zip": inner})
    before = sorted(Path("class").rglob("*"))
    status, out, err = run_main(check.main, 9, "--class", "class", "--csv", "marks.csv")
    rows = rows_of("marks.csv")
    assert status == 0 and sorted(Path("class").rglob("*")) == before
    assert {student: row["score"] for student, row in rows.items()} == {
        **dict.fromkeys(["nested", "renamed", ".one file", "zipped"], "3"),
        **dict.fromkeys(["loose", "Zoë"], "1"),
        **dict.fromkeys(["'=1+1", "damaged", "essay", "nothing"], "0"),
        "newer": "",
    }
    assert list(rows["loose"]) == ["student", "score", "out_of", *FILES[9].names, "found"]
    assert [rows["loose"][name] for name in ("out_of", *FILES[9].names)] == ["3", "0", "1", "0"]
    for student, found in {
        "renamed": "E09_Beyond (1).py.txt",
        "damaged": "Could not open damaged.zip",
        "essay": "No exercise file among essay.pdf",
        "nothing": "Nothing was handed in",
        "newer": "from course version 7.0.0",
    }.items():
        assert found in rows[student]["found"] and found in out
    assert "notes.txt matches no student" in err and "newer has no mark" in err


def test_without_a_roster_an_id_that_cannot_be_told_gives_no_mark(run_main):
    write("class/ada/homework.py", derived_homework("ada", ALL_WRONG))
    write("class/hw1-bob/homework.py", derived_homework("bob"))
    write("class/cy/homework.py", derived_homework("cy").replace("STUDENT", "# STUDENT"))
    _, out, err = run_main(check.main, "homework", "--class", "class", "--json")
    assert [json.loads(line)["score"] for line in out.splitlines()] == [0, 3, None]
    assert "hw1-bob has no mark" in err and "roster is needed" in err
    write(f"class/{Canvas().file(1, 0, 'homework.py')}", derived_homework("student01"))
    status, out, err = run_main(check.main, "--class", "class")
    assert (status, out) == (2, "") and "a roster is needed" in err


def owners(tmp_path, roster_text, names):
    write(tmp_path / "roster.csv", roster_text)
    zipped(tmp_path / "download.zip", dict.fromkeys(names, ""))
    roster = read_roster(tmp_path / "roster.csv")
    entries = downloads.entries_in(tmp_path / "download.zip", tmp_path, roster)
    works, unmatched = downloads.match(entries, roster)
    found = {work.student.name: [upload.path.name for upload in work.uploads] for work in works}
    return found, [path.name for path in unmatched]


def test_a_list_of_ids_matches_whole_names_or_names_after_a_shared_title(tmp_path):
    names = ["ANN.zip", "ann_lee (1).zip", "ann_other.zip", "hw-cy/a.py", "hw-di/a.py", "x-di.zip"]
    ids = "\ufeffid\r\nann\r\n ann_lee \r\n\r\ncy\r\ndi\r\nabsent"
    found, unmatched = owners(tmp_path, ids, [f"zipped folder/{name}" for name in names])
    assert unmatched == ["ann_other.zip", "x-di.zip"]
    assert found == {
        "ann": ["ANN.zip"],
        "ann_lee": ["ann_lee (1).zip"],
        "cy": ["hw-cy"],
        "di": ["hw-di"],
        "absent": [],
    }


def test_a_moodle_groups_work_counts_for_its_members_and_not_for_its_number(run_main):
    rows = ["Participant 1,a@x,Team 1,,-", "Participant 2,b@x,Team 1,,-", "Participant 3,c@x,,,-"]
    write(
        "roster.csv",
        "\n".join(["Identifier,Email address,Group,Grade,Last modified (grade)", *rows]),
    )
    write("class/Team 1_3_assignsubmission_file/homework.py", derived_homework("b@x"))
    out = run_main(check.main, "homework", "--class", "class", "--roster", "roster.csv", "--json")[
        1
    ]
    assert [json.loads(line)["score"] for line in out.splitlines()] == [3, 3, 0]


def test_a_mark_is_scaled_to_the_assignment_and_keeps_the_decimal_comma(run_main):
    sheet = "Student;ID;SIS Login ID;Section;HW (7)\n Points Possible;;;;10,00\nA, B;5;ada;S{}"
    write("roster.csv", sheet.format(""))
    write("class/ba_5_9_homework.py", derived_homework("ada", ["hop"]))
    run_main(check.main, "homework", "--class", "class", "--roster", "roster.csv", "--csv", "m.csv")
    assert Path("m.csv").read_text() == sheet.format(";6,67")


CANVAS = "Student,ID,SIS Login ID,Section,HW (1)\nA,5,ada,S,\n"


@pytest.mark.parametrize(
    ("roster", "flags", "message"),
    [
        (CANVAS, ["--csv", "term.csv"], "already exists"),
        (CANVAS, ["--csv", "roster.csv", "--overwrite"], "is an input"),
        (CANVAS, ["--feedback", "class"], "is not empty"),
        (CANVAS, ["--csv", "m.csv", "--column", "Quiz"], 'one of "HW (1)"'),
        (CANVAS.replace("(1)", "(1),Quiz (2)"), ["--csv", "m.csv"], "several columns"),
        (CANVAS.replace("HW (1)", "Notes"), ["--csv", "m.csv"], "no column for an assignment"),
        (CANVAS.replace("\nA", '\nPoints,,,,"1,000"\nA'), ["--csv", "m.csv"], "plain number"),
        (CANVAS.replace("SIS Login ID", "Login"), [], "`SIS Login ID`"),
        (CANVAS.replace(",5,", ",6,"), [], "no file in class matches"),
        (CANVAS + "B,6,Ada,S,\n", [], "two rows for ada"),
        ("Identifier,Bewertung\nTeilnehmer/in5,\n", [], "no column `Grade`"),
        ("Kennung;Bewertung\nTeilnehmer/in5;\n", [], "`Identifier` (Moodle)"),
        ("\n", [], "lists no student"),
    ],
)
def test_a_refusal_comes_before_any_marking(run_main, monkeypatch, roster, flags, message):
    monkeypatch.delattr(classroom, "mark_class")
    write("roster.csv", roster)
    write("term.csv", "a term's marks")
    write("class/a_5_9_homework.py", derived_homework("ada"))
    before = {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}
    status, out, err = run_main(check.main, "--class", "class", "--roster", "roster.csv", *flags)
    assert (status, out) == (2, "") and message in err
    assert {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")} == before


@pytest.mark.parametrize("name", ["=A1", "+1", "-1", "@x", "\t=1", " =1"])
def test_a_name_never_becomes_a_formula(name):
    assert gradebook.as_text(name) == f"'{name}"
