"""One odd record does not make a published corpus unreadable, and many still do."""

import json

import pytest

from minimemnet import read_questions
from tests.corpus.samples import (
    SYMBOLS,
    as_cbt,
    as_chen,
    as_clicr,
    as_question_file,
    random_samples,
)


def with_odd_records(format, count):
    if format == "cbt":
        return as_cbt(random_samples(0, 200)).replace("XXXXX", "nobody", count)
    if format == "chen":
        return as_chen(random_samples(0, 200, SYMBOLS)).replace("@placeholder", "nobody", count)
    content = json.loads(as_clicr(random_samples(0, 200)))
    for item in content["data"][:count]:
        item["document"]["context"] = None
    return json.dumps(content)


@pytest.mark.parametrize("format", ["cbt", "chen", "clicr"])
def test_one_in_a_hundred_is_skipped_and_more_are_refused(read, refusal, capsys, format):
    split = read(with_odd_records(format, 2))
    assert [question.id for question in split.questions] == [str(n) for n in range(3, 201)]
    assert [skipped.id for skipped in split.skipped] == ["1", "2"]
    warning = capsys.readouterr().err
    assert "skipped 2 of 200 questions" in warning and "questions.txt, " in warning
    assert "(3 of 200 questions cannot be read)" in refusal(with_odd_records(format, 3))


def test_odd_files_in_a_large_folder(save, capsys):
    text = as_question_file(random_samples(0, 1, SYMBOLS))
    for number in range(200):
        save(text, f"test/{number}.question")
    save("", "test/empty.question")
    folder = save(text.encode() + b"\xe9", "test/latin.question").parent
    assert len(read_questions(folder).questions) == 200
    warning = capsys.readouterr().err
    assert "empty.question, line 1" in warning and "not UTF-8" in warning
