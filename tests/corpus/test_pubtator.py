"""The PubTator reader and the cloze recipe."""

import pytest

from minimemnet import load_data
from minimemnet.corpus.question import GAP
from tests.corpus.samples import pubtator_document, summary

TITLE = "{Fever=C1} after {flu shots=C2}"
ABSTRACT = (
    "We saw {pyrexia=C1} in 3.5% of {mice}. {X-rays=C3} hid {fever}. Thus {rats} get {x-rays}."
)
GOOD = pubtator_document(7, TITLE, ABSTRACT)


def numbered_documents(ids, abstract=ABSTRACT):
    return "".join(pubtator_document(id, TITLE, abstract.replace("3.5", f"{id}.5")) for id in ids)


def documents(split):
    return sorted({question.id.partition(".")[0] for question in split.questions})


def test_the_recipe(read):
    split = read(GOOD)
    title, last = split.questions
    assert summary(title) == (
        [
            ["We", "saw", "pyrexia", "in", "3", ".", "5", "%", "of", "mice", "."],
            ["X - rays", "hid", "fever", "."],
        ],
        ["pyrexia", "mice", "X - rays", "fever"],
        [GAP, "after", "flu shots"],
        ["flu shots"],
        "fever",
    )
    assert (title.id, title.answers) == ("7.1", ("Fever", "pyrexia"))
    assert (last.id, last.answers) == ("7.2", ("x - rays",))
    assert last.query.tokens == ("Thus", "rats", "get", GAP, ".")
    assert len(split.skipped) == 2  # flu shots; and rats, whose missing concept is not the mice's


def test_an_abstract_of_two_sentences_is_skipped(read):
    split = read(GOOD + pubtator_document(8, "{Fever}", "A {fever} rose. It fell."))
    assert split.skipped[-1].reason == "the abstract has fewer than 3 sentences"


@pytest.mark.parametrize(
    ("first", "second", "match"),
    [("A|B", "B|A", True), ("A+B", "A", False), ("-", "-", False), ("A|-1", "A|-1", False)],
)
def test_composite_and_missing_concepts(read, first, second, match):
    text = pubtator_document(1, f"{{Heat={first}}}", f"A {{fever={second}}} rose. It fell. So.")
    assert (documents(read(GOOD + text)) == ["1", "7"]) == match


def test_the_quirks_of_real_files_change_nothing(read):
    head, mentions = GOOD.splitlines()[:2], GOOD.strip().splitlines()[2:]
    lines = [
        *head,
        "7\t12\t15\tflu\tT\tC1",  # shorter than "flu shots"
        "7\t16\t21\tshots\tT\tC1",  # later than it
        *(line + "\tseventh|column" for line in reversed(mentions)),
        "7\tCID\tC1\tC2",
        "7\tSee also\tC1",
    ]
    quirky = "\n\n" + "\n".join(lines) + "\n\n" + GOOD.replace("\t-1", "")
    assert list(map(summary, read(quirky).questions)) == list(map(summary, read(GOOD).questions))


@pytest.mark.parametrize(
    "text",
    [
        GOOD.replace("\tFever", "\tFEVER"),
        GOOD.replace("|t|", "|title|").replace("|a|", "|abstract|"),
        GOOD.replace("|t|", "|front|").replace("|a|", "|p|").replace(" Thus", "\n7|body|Thus"),
        "6|t|Only a title\n" + GOOD,
    ],
)
def test_other_spellings_and_sections_change_nothing(read, capsys, text):
    assert list(map(summary, read(text).questions)) == list(map(summary, read(GOOD).questions))
    assert capsys.readouterr().err == ""


def test_a_mention_that_is_folded_to_ascii_keeps_the_texts_spelling(read):
    text = pubtator_document(1, "{TNF-β}", "Its {TNF-β} rose. It fell. So.").replace("β\t", "b\t")
    assert read(text).questions[0].answers == ("TNF - β",)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("7\t1\t6\tFever\tT\tC1", "the offsets point at 'ever ', not at 'Fever'"),
        ("7\t900\t905\tNone\tT\t", "the offsets point at ''"),
        ("7\t5\t0\tFever\tT\tC1", "'5 0' is not a start and a later end"),
        ("8\t0\t5\tFever\tT\tC1", "does not follow a title with its id"),
        ("7\t0\t5", "the line is cut off"),
    ],
)
def test_one_odd_mention_is_skipped_and_counted_with_its_line(read, capsys, line, cause):
    split = read(GOOD.replace("7\t0", f"{line}\n7\t0", 1))
    warning = capsys.readouterr().err
    assert "skipped 1 of 9 mentions" in warning and "line 3: " in warning and cause in warning
    assert list(map(summary, split.questions)) == list(map(summary, read(GOOD).questions))


def test_one_odd_document_among_hundreds_is_skipped(read, capsys):
    split = read(numbered_documents(range(200)) + GOOD.replace("We", "He"))
    assert len(documents(split)) == 200
    assert "skipped 1 of 201 documents" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (GOOD.replace("\t", " "), "line 3: the line has spaces for tabs"),
        (GOOD.replace("|t|", "|t|So "), "line 3: the offsets point at 'So Fe', not at 'Fever'"),
        (GOOD.replace("|a|", "|a|So "), "(6 of 8 mentions cannot be read)"),
        ("Our corpus\n" + GOOD, "line 1: 'Our corpus' stands before the first PubTator title"),
        (GOOD.partition("\n")[2], "does not follow a title with its id"),
        (pubtator_document(1, "{A}", "B."), "this PubTator file gives no usable question"),
        (GOOD[: GOOD.index("\tflu")], "line 4: the line is cut off"),
        (GOOD + "8|t|A title", "line 12: the title has no line 8|a|abstract"),
        (GOOD + GOOD.replace("We", "He"), "line 12: the id 7 is repeated from line 1"),
    ],
)
def test_a_wrong_file(refusal, text, cause):
    assert cause in refusal(text)


def test_a_file_is_split_by_the_last_digit_of_the_id(save):
    data = load_data(save(numbered_documents(range(10, 20))))
    assert documents(data.train) == ["10", "11", "12", "13", "14", "15", "16"]
    assert (documents(data.dev), documents(data.test)) == (["17"], ["18", "19"])
    assert [len(split.skipped) for split in (data.train, data.dev, data.test)] == [14, 2, 4]


def test_one_abstract_under_two_ids_stays_in_one_split(save):
    copy = numbered_documents([10]).replace("10|", "29|").replace("\n10\t", "\n29\t")
    data = load_data(save(numbered_documents([10, 17, 18]) + copy))
    assert (documents(data.train), documents(data.test)) == (["10", "29"], ["18"])


@pytest.mark.parametrize("ids", [[10, 20, 30, 40], ["a", "b", "c", "d"]])
def test_ids_that_give_no_split_fall_back_to_groups(save, ids):
    data = load_data(save(numbered_documents(ids)))
    assert [len(documents(split)) for split in (data.train, data.dev, data.test)] == [2, 1, 1]


def test_medmentions_gives_the_counts_of_the_published_recipe(real_data):
    built = load_data(real_data / "medmentions" / "corpus_pubtator_subset.txt.gz")
    reference = load_data(real_data / "medmentions-cloze")
    for part in "train", "dev", "test":
        ours, theirs = getattr(built, part), getattr(reference, part)
        assert len(ours.questions) == pytest.approx(len(theirs.questions), rel=0.002)
        assert documents(ours) == documents(theirs) and not theirs.skipped
