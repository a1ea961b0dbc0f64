import json

import pytest

from minimemnet import read_questions
from minimemnet.corpus.question import GAP, Skipped
from tests.corpus.samples import jsonl, summary


def test_ids_are_the_files_own_or_count_from_one(read):
    split = read(jsonl({}, {"id": "q-7"}, {"answer": "Bo"}, {}, {"id": 1.50}))
    assert [question.id for question in split.questions] == ["1", "q-7", "4", "1.5"]


def test_one_passage_is_stored_once_wherever_its_questions_stand(read):
    others = [{"passage": f"[[Ada]] ran {n}."} for n in range(40)]
    first, *_, last = read(jsonl({}, *others, {"query": "Ada met ___.", "answer": "Tom"})).questions
    assert first.passage is last.passage


@pytest.mark.parametrize(
    "layout",
    [
        json.dumps,
        lambda records: json.dumps(records, indent=2),
        lambda records: json.dumps({"data": records, "about": {"by": ["a"]}}),
        lambda records: "".join("\ufeff" + json.dumps(record) + "\n" for record in records),
        lambda records: "\n".join(json.dumps({"data": [], **record}) for record in records),
        lambda records: "\n".join(json.dumps({**record, "data": [1]}) for record in records),
    ],
)
def test_other_layouts_read_as_json_lines(read, layout):
    text = jsonl({}, {"passage": "[[Zoë]] met [[Ada]]."})
    records = [json.loads(line) for line in text.splitlines()]
    expected = [summary(question) for question in read(text).questions]
    assert [summary(question) for question in read(layout(records)).questions] == expected


@pytest.mark.parametrize(
    ("entity", "answer", "answers"),
    [
        ("Ada", "ADA ", ("ADA",)),
        ("Ada", "[[Ada]]", ("Ada",)),
        ("Ada", ["Countess", "Ada"], ("Countess", "Ada")),
        ("1984", 1984, ("1984",)),
        ("Crohn’s  disease", "Crohn's disease", ("Crohn's disease",)),
        ("blood–brain", "blood-brain", ("blood-brain",)),
        ("X - ray", "the x-ray.", ("the x-ray.", "X - ray")),
    ],
)
def test_an_answer_finds_the_passages_own_spelling(read, entity, answer, answers):
    (question,) = read(jsonl({"passage": f"[[Tom]], [[{entity}]].", "answer": answer})).questions
    assert question.answers == answers
    assert question.target == question.passage.mention_names()[1] == answers[-1].lower()


def test_an_unusable_question_is_kept_with_its_reason(read):
    assert read(jsonl({}, {"answer": "Bo"}, {"passage": "Ada ran."}, {"answer": []})).skipped == (
        Skipped("2", "the answer is not among the passage's entities"),
        Skipped("3", "the passage has no marked entity or candidate"),
        Skipped("4", "no answer is given"),
    )


def test_a_file_with_no_usable_question_is_an_error(refusal):
    assert "no usable question; skipped 2 because the passage has no marked" in refusal(
        jsonl({"passage": "Ada ran."}, {"passage": ""})
    )


@pytest.mark.parametrize(
    ("second_line", "cause"),
    [
        (jsonl({"query": "Who met Tom?"}), "the query has no gap"),
        (jsonl({"query": "__ met Tom."}), "the query has no gap"),
        (jsonl({"query": "___ met XXXXX."}), "the query has 2 gaps"),
        (jsonl({"id": "1"}), "the id '1' is repeated from line 1"),
        (jsonl({"passage": "[[Ada met [[Tom]]."}), "a [[ has no partner"),
        (jsonl({"passage": "[Ada]] met [[Tom]]."}), "a ]] has no partner"),
        (jsonl({"passage": "[[ ]] met [[Ada]]."}), "is empty"),
        (jsonl({"passage": ["a"]}), '"passage" must be text'),
        (jsonl({"answer": None}), '"answer" is null'),
        (jsonl({"answer": {"text": "Ada"}}), '"answer" must be text'),
        (jsonl({"candidates": "Ada, Tom"}), '"candidates" must be a list'),
        (jsonl({"ANSWER": "Tom"}), "the key 'answer' is given twice"),
        (
            '{"passage": "a", "question": "b"}\n',
            "\"query\" is missing (the keys here: 'passage', 'q",
        ),
        ('{"passage": "\\ud83d"}\n', "not a character of text"),
        ('{"passage": "[[Ada]] me\n', "the line is cut off"),
        ('{"passage": "She said "no"."}\n', "expecting ',' before 'no"),
        ("{“passage”: “a”}\n", "straight double quotes"),
        ("{'passage': 'a'}\n", "straight double quotes"),
        ("// a note\n", "'// a note' follows a whole value"),
        ("[1]\n", "write one object a line"),
    ],
)
def test_a_wrong_line_is_named_with_its_cause(refusal, second_line, cause):
    message = refusal(jsonl({}) + second_line + jsonl({}))
    assert message.startswith(", line 2: ") and cause in message


def test_a_line_before_the_json_is_named(refusal):
    assert refusal("```json\n" + jsonl({})).startswith(", line 1: not valid JSON")


@pytest.mark.parametrize("layout", ["{0}{0}", "[{0},{0}]", '{{"data": [{0},{0}]}}'])
def test_a_file_cut_off_anywhere_in_its_last_question(refusal, layout):
    text = layout.format(jsonl({})).rstrip()
    for end in range(text.rindex("{") + 1, len(text)):
        assert "cut off" in refusal(text[:end])


def test_an_item_of_an_array_is_named_by_its_number(refusal):
    items = f"[\n{jsonl({})},{jsonl({'query': 'no gap'})}]"
    assert refusal(items).startswith(", item 2: the query has no gap")
    assert "item 2: the query has no gap" in refusal(f'{{"data": {items}}}')


def test_keys_of_other_formats_are_the_users_own_beside_a_passage_and_a_query(read):
    notes = {"document": "notes.txt", "sentences": 1, "entities": 2, "answers": 3, "supports": 4}
    assert read(jsonl(notes)).questions[0].target == "ada"


@pytest.mark.parametrize(
    ("query", "tokens"),
    [
        ("[MASK] met Tom", (GAP, "met", "Tom")),
        ("met <mask>.", ("met", GAP, ".")),
        ("met [[[MASK]]]", ("met", GAP)),
        ("[[mask]] [MASK]", ("mask", GAP)),
        ("[MASK] is ___", ("[", "MASK", "]", "is", GAP)),  # beside another gap it is text
    ],
)
def test_a_mask_is_a_gap(read, query, tokens):
    assert read(jsonl({"query": query})).questions[0].query.tokens == tokens


@pytest.mark.parametrize(
    "text",
    [
        '{"passage": "[[Ada]] met [[Tom]].", "query": "___ met Tom."}',
        jsonl({"answer": None}),
        "passage,query\n[[Ada]] met [[Tom]].,___ met Tom.",
        "1 Ada met Tom .\n2 XXXXX met Tom .\t\t\tAda|Tom",
        '{"sentences": ["Ada met Tom"], "question": "XXXXX", "options": ["Ada", "Tom"]}',
        '{"document": {"context": "BEG__Ada__END BEG__Tom__END",'
        '"qas": [{"query": "@placeholder"}]}}',
    ],
)
def test_a_question_without_an_answer_is_read_only_on_request(save, refusal, text):
    (question,) = read_questions(save(text), need_answers=False).questions
    assert (question.answers, question.target) == ((), None)
    assert list(question.candidates()) == ["ada", "tom"]
    assert "answer" in refusal(text)


def test_a_last_comma_is_named(refusal):
    assert "remove the comma before the closing }" in refusal(jsonl({}).replace("}", ",}"))
