"""A whole class: from a learning system's download to the sheet that the system imports."""

import csv
import inspect
import json
import re
from pathlib import Path

import pytest

from lessons import check
from lessons.grading.catalog import FILES
from lessons.grading.classes import classroom, downloads
from lessons.grading.classes.roster import read_roster
from lessons.grading.credit import homework
from lessons.grading.running.isolation import OWN_ANSWERS
from tests.lessons import solutions
from tests.lessons.conftest import SOLUTIONS, derived_homework, notebook, write, zipped
from tests.processes import ROOT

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
        ([], ""),
        ([("homework.py", wrong), ("homework.py", right)], 3),
        ([("homework.py", right), ("homework.py", one_wrong)], 2),
        (
            [
                ("homework.py", "# a draft"),
                ("final.zip", zipped("a.zip", {"hw/homework.py": right})),
            ],
            3,
        ),
        ([("Untitled.ipynb", notebook(*right.split("\n\n\n")))], 3),
        ([("homework.py", f"import numpi\n{right}\nn = int(input())\n")], 3),
        ([("homework.py", right.replace("gradients_of(hop,", "gradients_of((hop,"))], 2),
        ([("homework.py", right + "\ndef read_backward(*x): __import__('os')._exit(1)\n")], 2),
        ([("l09_beyond.ipynb", notebook(deep)), ("homework.py", right)], 3),
        ([("homework.py", derived_homework(friends_id))], ""),
        ([("homework.py", homework.homework_file(own_id))], 0),
        ([("homework.zip", "not a zip")], ""),
        ([("homework.ipynb", "[" * 100_000)], ""),
        ([("essay.pdf", "%PDF")], ""),
    ]
    if n >= 28:
        return [], ""
    return special[n] if n < len(special) else ([("homework.py", right)], 3)


@pytest.mark.parametrize(
    "system", [Canvas(), Moodle(), Blackboard()], ids=lambda s: type(s).__name__
)
def test_a_class_of_forty_is_marked_by_one_command(run_main, system):
    files, marks = {}, []
    for n in range(40):
        attempts, mark = work_of(n, system.id(n), system.id(1))
        # Moodle does not say which of two files is the later.
        marks.append("" if isinstance(system, Moodle) and n in (1, 2) else mark)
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
    status, out, _ = run_main(check.main, "homework", *flags, *system.flags)
    assert status == 0
    expected = sheet([*marks[:39], "EX"])
    assert Path("marks.csv").read_bytes().decode(system.encoding) == expected.decode(
        system.encoding
    )
    assert Path("marks.csv").read_bytes() == expected
    assert f"{stranger.partition('/')[0]} matches no student" in out
    assert out.count("matches no student") == 1 and ("late" in out) == isinstance(system, Canvas)
    reports = {path.stem: path.read_text(encoding="utf-8") for path in Path("reports").iterdir()}
    assert reports.keys() == {system.id(n) for n in range(40)}
    for n, mark in enumerate(marks):
        text = "left this mark to your teacher" if mark == "" else f"{mark} of 3 right"
        assert text in reports[system.id(n)]
    assert system.id(1).lower() not in reports[system.id(9)].lower()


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
    status, out, _ = run_main(check.main, 9, "--class", "class", "--csv", "marks.csv")
    rows = rows_of("marks.csv")
    assert status == 0 and sorted(Path("class").rglob("*")) == before
    assert {student: row["score"] for student, row in rows.items()} == {
        **dict.fromkeys(["nested", "renamed", ".one file", "zipped"], "3"),
        **dict.fromkeys(["loose", "Zoë"], "1"),
        **dict.fromkeys(["'=1+1", "damaged", "essay", "nothing", "newer"], ""),
    }
    assert list(rows["loose"]) == ["student", "score", "out_of", *FILES[9].names, "found"]
    assert [rows["loose"][name] for name in ("out_of", *FILES[9].names)] == ["3", "0", "1", "0"]
    for student, found in {
        "renamed": "E09_Beyond (1).py.txt",
        "damaged": "damaged.zip was not read",
        "essay": "essay.pdf was not read",
        "nothing": "No file has the answers",
        "newer": "from course version 7.0.0",
    }.items():
        assert found in rows[student]["found"] and found in out
    assert "notes.txt matches no student" in out


def test_without_a_roster_an_id_that_cannot_be_told_gives_no_mark(run_main):
    write("class/ada/homework.py", derived_homework("ada", ALL_WRONG))
    write("class/hw1-bob/homework.py", derived_homework("bob"))
    write("class/cy/homework.py", derived_homework("cy").replace("STUDENT", "# STUDENT"))
    _, out, err = run_main(check.main, "homework", "--class", "class", "--json")
    assert [json.loads(line)["score"] for line in out.splitlines()] == [0, 3, None]
    assert "hw1-bob: Its homework was drawn for bob" in err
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
    names = ["ANN.zip", "ann_lee (1).zip", "hw-cy/a.py", "hw-di/a.py", "hw-x-di.zip"]
    ids = "\ufeffid\r\nann\r\n ann_lee \r\n\r\ncy\r\ndi\r\nabsent"
    found, unmatched = owners(tmp_path, ids, [f"zipped folder/{name}" for name in names])
    assert unmatched == ["hw-x-di.zip"]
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
    assert [json.loads(line)["score"] for line in out.splitlines()] == [3, 3, None]


def test_a_mark_is_scaled_to_the_assignment_and_keeps_the_decimal_comma(run_main):
    sheet = "Student;ID;SIS Login ID;Section;HW (7)\n Points Possible;;;;10,00\nA, B;5;ada;S{}"
    write("roster.csv", sheet.format(""))
    write("class/ba_5_9_homework.py", derived_homework("ada", ["hop"]))
    run_main(check.main, "homework", "--class", "class", "--roster", "roster.csv", "--csv", "m.csv")
    assert Path("m.csv").read_text() == sheet.format(";6,67")


CANVAS = "Student,ID,SIS Login ID,Section,HW (1)\nPoints Possible,,,,3\nA,5,ada,S,\n"

MOODLE = "Identifier,Grade,Last modified (grade),{}\nParticipant 5,,-,{}\n"


@pytest.mark.parametrize(
    ("roster", "flags", "message"),
    [
        (CANVAS, ["--csv", "term.csv"], "already exists"),
        (CANVAS, ["--csv", "roster.csv", "--overwrite"], "is an input"),
        (CANVAS, ["--feedback", "class"], "is not empty"),
        (CANVAS, ["--csv", "m.csv", "--column", "Quiz"], 'one of "HW (1)"'),
        (CANVAS.replace("(1)", "(1),Quiz (2)"), ["--csv", "m.csv"], "several columns"),
        (CANVAS.replace("HW (1)", "Notes"), ["--csv", "m.csv"], "no column for an assignment"),
        (CANVAS.replace(",3", ',"1,000"'), ["--csv", "m.csv"], "plain number"),
        (CANVAS.replace(",3", ",0.00"), ["--csv", "m.csv"], "what the assignment is worth"),
        (CANVAS.replace("Points Possible", "Gone"), ["--csv", "m.csv"], "is worth"),
        (CANVAS.replace("HW", "Final Score HW"), ["--csv", "m.csv"], "Canvas ignores the column"),
        (CANVAS.replace("A,5", "A, B,5") + ",,,,,7", [], "more cells than the header"),
        (CANVAS.replace("A,5", '"A,5'), [], "quotes do not pair up"),
        (MOODLE.format("Notes", ""), ["--csv", "m.csv"], "what the assignment is worth"),
        (MOODLE.format("Scale", '"Fail\nPass"'), ["--csv", "m.csv"], "the scale Fail/Pass"),
        ("Username,A [Total Pts: 3 Letter] |1\nada,\n", ["--csv", "m.csv"], "the scale Letter"),
        (CANVAS.replace("SIS Login ID", "Login"), [], "`SIS Login ID`"),
        (CANVAS.replace(",5,", ",6,"), [], "no file in class matches"),
        (CANVAS + "B,6,Ada,S,\n", [], "two rows for ada"),
        ("Identifier,Bewertung\nTeilnehmer/in5,\n", [], "no column `Grade`"),
        ("Kennung;Bewertung\nTeilnehmer/in5;\n", [], "--id-column"),
        ("id,name\nada,Ada\n", [], "--id-column one of `id`, `name`"),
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


def test_the_four_weeks_are_even_and_skip_no_prerequisite():
    page = (ROOT / "docs" / "teaching.md").read_text(encoding="utf-8")
    lessons = re.findall(
        r"(?m)^\| (\d+) [A-Z][^|]*\|[^|]*\|([^|]*)\|([^|]*)\|([^|]*)\|[^|]*\|$", page
    )
    needs = {number: set(re.findall(r"\d+", needed)) for number, needed, _, _ in lessons}
    minutes = {n: sum(map(int, re.findall(r"\d+", a + b))) for n, _, a, b in lessons}
    weeks = re.findall(r"(?m)^\| [1-3] \| ([^|]*)\| (\d+) \|", page)
    assert len(weeks) == 3
    taught = set()
    for listed, total in weeks:
        for number in re.findall(r"\d+", listed):
            assert needs[number] <= taught
            taught.add(number)
        assert 190 <= sum(minutes[n] for n in re.findall(r"\d+", listed)) == int(total) <= 260
