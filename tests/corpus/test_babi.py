"""bAbI's files, folders and typed stories."""

import pytest

from minimemnet import UserError, load_data
from minimemnet.corpus.formats.babi import parse_story
from minimemnet.corpus.loading import read_questions
from minimemnet.corpus.sources import load_split

STORIES = """1 Oona ran to the cellar.
2 Where is Oona? \tcellar\t1
3 Oona took the lamp.
4 Oona took the rope.
5 What is Oona carrying?\tlamp,rope\t3 4
1 Piet ran to the shed.
2 Is Piet in the yard?\tno\t1
"""


def facts(split):
    return [(q.passage.tokens, q.query.tokens, q.answers, q.support) for q in split.questions]


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (path := tmp_path / "qa8_lists_test.txt").write_bytes(text.encode())
        return read_questions(path, **options)

    return read


@pytest.fixture
def folder(tmp_path):
    """Tasks 2 and 10, with twenty stories of two questions in each file."""
    (tmp_path / "en").mkdir()
    for task, part in (2, "train"), (2, "test"), (10, "train"), (10, "test"):
        story = "1 Oona ran to {0}.\n2 Where?\t{0}\t1\n3 Piet slept.\n4 Where now?\t{0}\t1\n"
        text = "".join(story.format(f"{part}{task}x{i}") for i in range(20))
        (tmp_path / "en" / f"qa{task}_name_{part}.txt").write_text(text)
    return tmp_path


def test_a_passage_is_the_statements_so_far_and_support_counts_only_them(read):
    first, second, third = read(STORIES).questions
    assert first.passage.sentences() == [("Oona", "ran", "to", "the", "cellar", ".")]
    assert len(second.passage.sentences()) == 3 and len(third.passage.sentences()) == 1
    assert (second.id, second.task, second.support) == ("2", "8", (1, 2))
    assert second.target == "lamp,rope" and second.gap == -1
    assert {"lamp,rope", "no", "yard", "oona"} < set(first.options) and "." not in first.options


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", "\r\n"),
        ("\n", "\n\n"),
        ("\n", "\t\t\n"),
        ("\t", "    "),
        ("\t", "\t\t"),
        ("p,r", "p, r"),
    ],
)
def test_a_file_as_people_save_it_reads_the_same(read, old, new):
    assert facts(read("\ufeff" + STORIES.replace(old, new))) == facts(read(STORIES))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("4 Oona", "7 Oona", "line 4: expected a line that starts with 4"),
        ("3 4\n", "2 4\n", "line 5: '2' is not the number of an earlier statement"),
        ("3 Oona took the lamp.", "3", "line 3: the line has a number and no words"),
    ],
)
def test_a_fault_is_named_with_its_line(read, old, new, message):
    with pytest.raises(UserError, match=message):
        read(STORIES.replace(old, new))


def test_a_question_with_no_answer_is_skipped_unless_none_is_needed(read):
    text = STORIES.replace("\tno\t1", "")
    assert [(q.id, q.reason) for q in read(text).skipped] == [("3", "no answer is given")]
    assert read(text, need_answers=False).questions[2].answers == ()


def test_a_folder_is_every_task_with_a_tenth_of_the_stories_held_out(folder):
    data = load_data(folder)
    assert [q.id for q in data.dev.questions] == [
        f"{t}.{n}" for t in (2, 10) for n in range(37, 41)
    ]
    assert (len(data.train.questions), len(data.test.questions)) == (72, 80)
    options = set(data.train.questions[0].options)
    assert {"train2x0", "train10x17"} < options and not {"train2x18", "test2x0"} & options
    assert facts(load_split(folder)) == facts(data.test)


def test_one_task_by_its_number_or_by_its_files(folder):
    train, test = (folder / f"en/qa10_name_{part}.txt" for part in ("train", "test"))
    by_number, by_files = load_data(f"{folder}:task=10"), load_data(train=train, test=test)
    assert facts(by_number.dev) == facts(by_files.dev) and len(by_files.dev.questions) == 4
    assert facts(load_split(f"{folder}:task=10")) == facts(by_files.test)
    alone = load_data(train)
    assert [len(s.questions) for s in (alone.train, alone.dev, alone.test)] == [28, 4, 8]
    with pytest.raises(UserError, match="no train file of task '3', only of 2, 10"):
        load_data(f"{folder}:task=3")


def test_a_typed_story_is_cut_at_stops_and_line_ends():
    story = "1 Mr. Piet ran. Oona slept\n\n2 Where is Piet?\tshed\t1\n3 Ravi hid!"
    question = parse_story(story, "where is oona")
    assert [sentence[-2] for sentence in question.passage.sentences()] == ["ran", "Oona", "hid"]
    with pytest.raises(UserError, match="the story has no statement"):
        parse_story(" \n...", "Where?")


def test_the_generated_stories_support_their_answers():
    questions = load_data("toy-babi:questions=200").train.questions
    for question in questions:
        sentences, sought = question.passage.sentences(), question.query.tokens[-2]
        assert len(question.support) == int(question.task)
        first, last = sentences[question.support[0]], sentences[question.support[-1]]
        moves = [s for s in sentences if s[0] == first[0] and s[2] == "to"]
        assert sought in first and last == moves[-1] and last[-2] == question.target
