"""A cell is filled only if its mark is certain. Every other cell stays, and the review says why."""

import csv
import errno
import io
import random
import re
import zipfile
from pathlib import Path

import pytest

from lessons import check
from lessons.grading.classes import classroom
from lessons.grading.running import isolation
from lessons.grading.running.isolation import OWN_ANSWERS
from lessons.grading.running.marking import RIGHT, WRONG, Mark
from minimemnet.course import listed_files
from tests.lessons.conftest import derived_homework, notebook, write, zipped
from tests.processes import ROOT

FILE = "e04_anonymization.py"
BLANK = (OWN_ANSWERS / FILE).read_text(encoding="utf-8")
GOOD = """
def renumber(passage, query):
    numbers = {name: n for n, name in enumerate(dict.fromkeys(passage + query))}
    return [numbers[name] for name in passage], [numbers[name] for name in query]
"""
BAD = "def renumber(passage, query):\n    return [], []\n"
MOODLE = "Identifier,Full name,Email address,Grade,Maximum grade,Last modified (grade)"
CANVAS = "Student,ID,SIS Login ID,Section,HW (9)\n Points Possible,,,,10\n"
FLAGS = "--class", "class", "--roster", "class.csv", "--csv", "marks.csv"


@pytest.fixture
def quick_marking(monkeypatch):
    """Takes GOOD for right and all else for wrong, without starting a process."""

    def mark_apart(job):
        text = Path(job.files["e04_anonymization"]).read_text(encoding="utf-8-sig")
        return [Mark("renumber", RIGHT if GOOD in text else WRONG)]

    monkeypatch.setattr(classroom, "mark_apart", mark_apart)


def hand_in(files):
    for name, content in files.items():
        path = Path("class", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


def marked(run_main, sheet, files, *flags, what="renumber"):
    """Return the rows of the new sheet, and the review."""
    write("class.csv", sheet)
    hand_in(files)
    status, out, err = run_main(check.main, what, *FLAGS, *flags)
    assert status == 0, err
    with open("marks.csv", encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file)), out.partition("To review:")[2]


def in_moodle(run_main, files, *flags, cell="", what="renumber"):
    sheet = f"{MOODLE},Feedback comments\nParticipant 7,Ada,ada,{cell},100.00,-,\n"
    files = {f"Ada_7_assignsubmission_file/{name}": text for name, text in files.items()}
    (row,), review = marked(run_main, sheet, files, *flags, what=what)
    return row, review


@pytest.mark.parametrize(
    ("files", "mark", "reason"),
    [
        ({FILE: GOOD, "e04_anonymization_old.py": BAD + BAD}, "100", ""),
        ({FILE: BAD, "better.py": GOOD}, "0", ""),
        ({FILE: BLANK, "mine.py": GOOD}, "100", ""),
        ({FILE: GOOD, "report.pdf": "%PDF", f"copy/{FILE}": GOOD}, "100", ""),
        ({FILE: BLANK}, "0", ""),
        ({"first.py": BAD, "second.py": GOOD}, "", "not clear which file"),
        ({FILE: BAD, "e04_anonymization (1).py": GOOD}, "", "not clear which file"),
        ({f"old/{FILE}": BAD, FILE: GOOD}, "", "not clear which file"),
        ({FILE: GOOD.encode("utf-16")}, "", "encoding is not UTF-8"),
        ({FILE: f"# déjà vu{GOOD}".encode("cp1252")}, "", "encoding is not UTF-8"),
        ({"e04_anonymization.txt": GOOD}, "", "not a .py file"),
        ({FILE: BLANK, "answer.txt": GOOD}, "", "The mark would be 0."),
        ({"draft.py": BAD, "final.rar": "Rar!"}, "", "final.rar was not read"),
        ({FILE: r"{\rtf1 an essay}"}, "", "defines none of the functions"),
        ({"work.zip": "cut off"}, "", "work.zip was not read"),
        ({"other.py": "print(1)"}, "", "No file has the answers"),
        ({FILE: f"# course version 0.1.7{GOOD}"}, "", "from course version 0.1.7"),
    ],
)
def test_which_file_counts(run_main, quick_marking, files, mark, reason):
    row, review = in_moodle(run_main, files)
    assert row["Grade"] == mark and reason in review
    assert bool(review) == bool(reason) == (not row["Feedback comments"])


@pytest.mark.parametrize(("loose", "score"), [(GOOD, ""), (BAD, "0"), (BLANK, "0")])
def test_a_file_named_after_its_student_does_not_lose_to_the_exact_name(
    run_main, quick_marking, loose, score
):
    (row,), review = marked(run_main, "ada\n", {f"ada/{FILE}": BAD, f"ada_{FILE}": loose})
    assert row["score"] == score and ("not clear which file" in review) == (score == "")


def test_a_whole_copy_of_the_course_raises_no_doubt(run_main, quick_marking):
    files = {f"copy/{name}": (ROOT / name).read_bytes() for name in listed_files()}
    made = dict.fromkeys(["copy/README.md", "copy/plots/a.png", "copy/playground.html"], "")
    row, review = in_moodle(run_main, files | made)
    assert (row["Grade"], review) == ("0", "")


def test_a_doubt_about_an_imported_file_counts(run_main):
    files = {"a/e00_task.py": "def parse(x): 1", "b/e00_task.py": "def parse(x): 2"}
    assert in_moodle(run_main, files | {FILE: GOOD})[0]["Grade"] == "100"
    importing = {FILE: f"from lessons.exercises.e00_task import parse{GOOD}"}
    row, review = in_moodle(run_main, importing, "--overwrite")
    assert row["Grade"] == "" and "not clear which file" in review


def test_a_package_that_the_marker_lacks_is_no_reason_for_a_zero(run_main):
    code = "import their_library\ndef renumber(p, q):\n    return their_library.number(p, q)\n"
    row, review = in_moodle(run_main, {FILE: code})
    assert row["Grade"] == "" and "No module named 'their_library'" in review


def test_a_later_attempt_under_another_name_is_not_passed_over(run_main, quick_marking):
    sheet = 'Username,HW [Total Pts: 5 Score] |1\nada,Needs Grading\nbob,Needs Grading\ncy,""\n'
    name = "HW_{}_attempt_2026-10-0{}-14-30-59_{}".format
    files = {name(who, 1, FILE): BAD for who in ("ada", "bob", "cy")}
    files |= {name("ada", 2, FILE): GOOD, name("bob", 2, "fixed.py"): GOOD}
    rows, _ = marked(run_main, sheet, files | {name("cy", 2, "fixed.zip"): "damaged"})
    assert [row["HW [Total Pts: 5 Score] |1"] for row in rows] == ["5", "Needs Grading", ""]


def test_a_program_from_an_empty_file_may_come_in_a_notebook(run_main):
    cell = "def gradients(model, records, weights):\n    return 12345.0, {}\n"
    row, _ = in_moodle(run_main, {"a.ipynb": notebook(cell)}, what="scratch_pointer")
    assert row["Grade"] == "0" and "scratch_pointer: wrong" in row["Feedback comments"]


@pytest.mark.parametrize(
    ("cell", "flags", "mark", "listed"),
    [
        ("90.00", [], "90.00", "already holds 90.00. The mark would be 100."),
        ("0", [], "0", "already holds 0."),
        ("90.00", ["--replace-marks"], "100", "changed from 90.00 to 100."),
        ("100.00", ["--replace-marks"], "100.00", ""),
        ("EX", ["--replace-marks"], "EX", "already holds EX."),
    ],
)
def test_a_filled_cell(run_main, quick_marking, cell, flags, mark, listed):
    row, review = in_moodle(run_main, {FILE: GOOD}, *flags, cell=cell)
    assert row["Grade"] == mark and listed in review and bool(review) == bool(listed)


def test_a_doubtful_mark_replaces_nothing(run_main, quick_marking):
    row, _ = in_moodle(run_main, {FILE: BLANK, "a.pdf": ""}, "--replace-marks", cell="80")
    assert row["Grade"] == "80"


def test_each_right_gradient_earns_its_share_and_moodle_gets_the_reason(run_main):
    partly = "\nwhole = read_backward\ndef read_backward(*x):\n    return None, *whole(*x)[1:]\n"
    files = {"homework.py": derived_homework("ada") + partly}
    row, _ = in_moodle(run_main, files, what="read_backward")
    assert row["Grade"] == "66.67" and "for a score of 0.67" in row["Feedback comments"]


def test_a_comment_is_text_and_a_teachers_own_comment_stays(run_main, monkeypatch):
    marks = [Mark("renumber", WRONG, '<b>, "x"\nand more')]
    monkeypatch.setattr(classroom, "mark_apart", lambda job: marks)
    sheet = f"{MOODLE.upper()},feedback comments\nP 1,A,a,,5,-,\nP 2,B,b,,5,-,See me\n"
    files = {f"{who}_assignsubmission_file/{FILE}": BAD for who in ("A_1", "B_2")}
    rows, review = marked(run_main, sheet, files)
    assert rows[0]["feedback comments"].endswith('wrong. &lt;b&gt;, "x" and more')
    assert (rows[1]["GRADE"], rows[1]["feedback comments"]) == ("0", "See me")
    assert f"a: Its {FILE} is identical to that of b." in review


def test_a_moodle_group_is_known_by_its_name_and_never_by_its_number(run_main, quick_marking):
    rows = ["P 1,A,a,,5,-,Lab 1: Owls,", "P 2,B,b,,5,-,Hens,Submitted - 2 days late"]
    rows += ["P 3,C,c,,5,-,Team 1-1,", "P 4,D,d,,5,-,Team 11,"]
    files = {"Lab 1 Owls_2": GOOD, "Hens_1": BAD, "Team 11_4": GOOD + "#", "Gone_1": GOOD}
    files = {f"{name}_assignsubmission_file/{FILE}": text for name, text in files.items()}
    rows, review = marked(run_main, "\n".join([f"{MOODLE},Group,Status", *rows]), files)
    assert [row["Grade"] for row in rows] == ["5", "0", "", ""]
    assert "b: It was handed in late." in review and "Gone_1_assign" in review


@pytest.mark.parametrize(
    ("name", "marks"),
    [
        (f"owls_101_5001_{FILE}", ["10", ""]),
        (f"team_102_101_5001_{FILE}", ["", ""]),
        (f"team_102_999_5001_{FILE}", ["", ""]),  # The member who sent it has left the class.
        ("onepupil_101_5001_20261005_answer.py", ["10", ""]),
    ],
)
def test_a_canvas_name_with_more_numbers(run_main, quick_marking, name, marks):
    sheet = CANVAS + '"One, Pupil",101,s1,A,\n"Two, Pupil",102,s2,A,\n'
    rows, review = marked(run_main, sheet, {name: GOOD})
    assert [row["HW (9)"] for row in rows[1:]] == marks and "s2: " in review


def test_any_sheet_works_with_its_column_of_ids(run_main, quick_marking):
    sheet = "identifier,github_username\ns1,owl-one\ns2,007\ns3,one\ns4,\n"
    files = {f"hw1-owl-one/{FILE}": GOOD, f"hw1-007/{FILE}": BAD}
    rows, _ = marked(run_main, sheet, files, "--id-column", "GitHub_Username")
    assert {row["student"]: row["score"] for row in rows} == {
        "owl-one": "1",
        "'007": "0",
        "one": "",
    }


def test_a_full_disk_stops_the_command_and_nothing_is_written(run_main, monkeypatch):
    write("class.csv", CANVAS + "A,5,ada,S,\n")
    zipped("class/a_5_9_work.zip", {FILE: GOOD})

    def fail(*args):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(zipfile.ZipFile, "extractall", fail)
    status, _, err = run_main(check.main, "renumber", *FLAGS, "--feedback", "reports")
    assert status == 2 and "No space left" in err
    assert sorted(path.name for path in Path().iterdir()) == ["class", "class.csv"]


@pytest.mark.skipif(not hasattr(isolation.os, "killpg"), reason="needs Unix")
@pytest.mark.parametrize(
    ("accident", "message"),
    [
        ("os.kill(os.getpid(), 9)", "is its memory full?"),
        ("resource.setrlimit(resource.RLIMIT_FSIZE, (1, 1))", "is its disk full?"),
    ],
)
def test_a_worker_that_the_machine_fails_gives_no_mark(run_main, accident, message):
    write("class.csv", CANVAS + "A,5,ada,S,\n")
    hand_in({f"a_5_9_{FILE}": f"import os, resource\n{accident}{GOOD}"})
    status, _, err = run_main(check.main, "renumber", *FLAGS)
    assert status == 2 and message in err and not Path("marks.csv").exists()


ODD_NAMES = ["Ann Lee", "Ann Lee", "Zoë O'Neil", "李 明", "Team 102", "A_1_2", "=1+1", 'Bo "B", Jr']
ODD_IDS = ["ann", "ann_lee", "lee", "1_ann", "007", "7", "a-b", "b", "Zoë", "x_attempt", "101"]
ODD_GROUPS = ["owls", "team_102", "team_101_103", "lab_LATE", "7", "a_1_2"]
CELLS = ["", "", "", "", "0", "7.5", "EX"]


def draw_upload(rng):
    """Return the files of an upload, its true share of the points, and whether that is certain."""
    text, share = rng.choice([(GOOD, 1), (BAD, 0)])
    other = BAD if share else GOOD
    return rng.choice(
        [
            ({FILE: text}, share, True),
            ({FILE: text}, share, True),
            ({FILE: text, "old.py": other}, share, True),
            ({"102_103_mine.py": text}, share, False),
            ({"a.py": other, "b.py": text}, share, False),
            ({FILE: text.encode("utf-16")}, share, False),
            ({FILE: BLANK, "answer.txt": text}, share, False),
            ({}, None, False),
        ]
    )


def draw_class(rng, system):
    """Return a sheet, a download, and each student's id, old cell, true share and certainty."""
    rows, files, truths = [], {}, []
    for key, own_id in enumerate(rng.sample(ODD_IDS, 7), 100):
        name, cell = rng.choice(ODD_NAMES), rng.choice(CELLS)
        upload, share, is_certain = draw_upload(rng)
        if system == "Canvas":
            rows.append([name, key, own_id, "S", cell])
            sender = re.sub(r"\W", "", name).lower()
            if rng.random() < 0.3:
                sender = rng.choice(ODD_GROUPS)
            is_certain &= not re.search(r"_\d", sender)
            start = f"{sender}{rng.choice(['', '_LATE'])}_{key}_{rng.randrange(98, 110)}_"
        elif system == "Moodle":
            rows.append([f"Participant {key}", name, own_id, cell, "10", "-"])
            start = name.replace('"', "") + f"_{key}_assignsubmission_file{rng.choice('/_')}"
        else:
            rows.append([own_id, name, cell])
            start = f"HW_1_{own_id}_attempt_2026-10-05-14-30-59_"
        if key == 106:  # This student has left the class, and their work is still there.
            rows.pop()
        else:
            truths.append((own_id, cell, share, is_certain))
        files |= {start + name: text for name, text in upload.items()}
    sheet = io.StringIO()
    csv.writer(sheet, quoting=rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])).writerows(rows)
    top = {"Canvas": CANVAS, "Moodle": f"{MOODLE}\n"}
    top = top.get(system, "Username,Name,HW_1 [Total Pts: 10 Score] |5\n")
    return top + sheet.getvalue(), files, truths


@pytest.mark.parametrize("system", ["Canvas", "Moodle", "Blackboard"])
def test_every_cell_of_a_random_class_follows_the_rule(
    run_main, quick_marking, monkeypatch, tmp_path, system
):
    column = {"Canvas": "HW (9)", "Moodle": "Grade"}.get(system, "HW_1 [Total Pts: 10 Score] |5")
    for seed in range(60):
        rng = random.Random(seed)
        (tmp_path / str(seed)).mkdir()
        monkeypatch.chdir(tmp_path / str(seed))
        sheet, files, truths = draw_class(rng, system)
        replacing = rng.choice([[], ["--replace-marks"]])
        rows, review = marked(run_main, sheet, files, *replacing)
        before = list(csv.DictReader(io.StringIO(sheet)))
        assert [row | {column: ""} for row in rows] == [row | {column: ""} for row in before]
        left_alone = review.partition("Marked, but")[0]
        for row, (own_id, old, share, is_certain) in zip(rows[-6:], truths, strict=True):
            is_free = old == "" or (replacing and old != "EX")
            if f"    {own_id}: " in left_alone:
                assert row[column] == old, seed
                # Only a Canvas name that someone else's file may also have can spoil a plain case.
                assert not (is_free and is_certain) or "someone else's" in left_alone, seed
            else:
                assert is_free and row[column] == str(10 * share), seed
