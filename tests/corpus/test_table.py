import pytest

from tests.corpus.samples import jsonl, summary

PASSAGE = '[[Ada]] said "no, no"; she left\n\n[[Tom]] stayed.'
QUOTED = '"' + PASSAGE.replace('"', '""') + '"'
GOOD = f"passage,query,answer\n{QUOTED},___ left.,Ada\n"


@pytest.mark.parametrize(
    "text",
    [
        GOOD,
        f"passage;query;answer\r\n{QUOTED};___ left.;Ada\r\n;;\r\n",
        f"\ufeffpassage\tquery\tanswer\n{QUOTED}\t___ left.\tAda",
        f"sep=;\nMy questions;;\n;;\n;Answer ; Query;PASSAGE;note;note\n;Ada; ___ left.; {QUOTED}",
        f'"id","passage","query","answer","candidates"\n"",{QUOTED},"___ left.","Ada",""',
        GOOD + "passage,query,answer\n",
    ],
)
def test_a_table_reads_as_the_same_json_lines(read, text):
    (expected,) = read(jsonl({"passage": PASSAGE, "query": "___ left."})).questions
    assert [(q.id, summary(q)) for q in read(text).questions] == [("1", summary(expected))]


@pytest.mark.parametrize(
    "cell", ["Ada|Tom", '"Ada\nTom"', '"[""Ada"", ""Tom""]"', "\"['Ada', 'Tom']\""]
)
def test_a_cell_may_hold_a_list(read, cell):
    text = f"passage,query,answer,candidates\nAda met Tom.,___ met,{cell},{cell}"
    (question,) = read(text).questions
    assert question.answers == tuple(question.candidates().values()) == ("Ada", "Tom")


@pytest.mark.parametrize("answer", ["P(A|B)", "007", "[[007]]"])
def test_an_answer_stays_as_typed(read, answer):
    (question,) = read(f"passage,query,answer\n[[007]] knew [[P(A|B)]].,___,{answer}").questions
    assert question.answers == (answer.strip("[]"),)


def test_a_passage_may_be_longer_than_the_csv_modules_usual_limit(read):
    (question,) = read(f"passage,query,answer\n[[Ada]] {'o' * 200_000},___,Ada").questions
    assert len(question.passage.tokens[1]) == 200_000


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('\n"Passage";"Question";"Answer"\n', 'line 2: this CSV has no column "query"'),
        ("[[Ada]] ran.,___ ran.,Ada\n", "line 1: this CSV needs a header row"),
        ("passage,query,query\n", 'line 1: the column "query" is given twice'),
        ("passage,query\n[[Ada]],___\n", 'line 2: "answer" is missing'),
        (GOOD + "[[Ada]] ran, and fell.,___ ran.,Ada\n", "line 5: the row has 4 cells"),
        (GOOD + '"[[Ada]] ran\n', "line 5: this row is cut off"),
        (GOOD + "[[Ada]] ran\n", 'line 5: the row has no "query"'),
        (GOOD + "[[Ada]] ran.,Who ran?,Ada\n", "line 5: the query has no gap"),
        ("passage;query;answer;candidates\nAda;___;Ada;Ada, Tom", "line 2: divide the candidates"),
    ],
)
def test_a_wrong_table_is_named_with_its_line(refusal, text, cause):
    assert cause in refusal(text, "questions.csv")


def test_a_missing_answer_is_reported_with_the_tables_own_columns(refusal):
    assert "(the keys here: 'passage', 'query')" in refusal(
        "passage,query\n[[Ada]] left.,___ left."
    )
