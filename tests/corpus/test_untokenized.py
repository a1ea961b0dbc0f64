import pytest

from minimemnet import UserError
from minimemnet.corpus.question import GAP
from minimemnet.corpus.untokenized import parse_question
from tests.corpus.samples import jsonl, summary


def passage(text, candidates=()):
    return parse_question(text, "___", candidates).passage


def entities(text):
    return [text.tokens[position] for position in text.mentions]


def test_a_typed_question_is_read_as_a_line_of_json_lines(read):
    text, query = "Dr. Ada didn’t see New\nYork. “Go!” said Tom.", "___ left new york"
    names = ["Ada", "New York", "Tom"]
    typed = parse_question(text, query, names)
    (line,) = read(jsonl({"passage": text, "query": query, "candidates": names})).questions
    assert summary(typed)[:4] == summary(line)[:4]
    assert (typed.answers, typed.target, entities(typed.query)) == ((), None, ["new york"])


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Mr. Fox can't, Tom's dog won’t—ever…", "Mr. Fox ca n't , Tom 's dog wo n't -- ever ..."),
        ("`` I ca n't , '' -LRB- Tom 's -RRB-", "`` I ca n't , '' -LRB- Tom 's -RRB-"),
        ("RT-PCR (p<0.05) in MS.", "RT - PCR ( p < 0 . 05 ) in MS ."),
        ("he said 'so'", "he said ' so '"),
        ("सीता किताब पढ़ती", "सीता किताब पढ़ती"),
        ("東京へPCで", "東 京 へ PC で"),
        ("soft\xadhyphen zero\u200bwidth", "softhyphen zerowidth"),
    ],
)
def test_tokens_are_those_of_cbt_and_clicr(text, tokens):
    assert passage(f"[[a]] {text}").tokens[1:] == tuple(tokens.split())


@pytest.mark.parametrize(
    "sentences",
    [
        ["[[Ada]] ran.", " Tom sat!", " Why?"],
        ["[[ada]] ran.", " tom sat."],
        ['"Go, [[Ada]]!" he said.', ' "No."', " She sat."],
        ["Dr. [[Ada]] saw 3.5 g of E. coli, e.g. in Fig. 2.", " It grew."],
        ["A [[St. Ives. Tale]] was\ntold.", "\nIt ended."],
        ["A title", "\n\n[[Ada]] ran."],
        ["[[Ada]] ran 3 . 5 km . '", "\n` Go ! ''", "\nThe end ."],
        ["[[東京]]は大きい。", "「そうだ。」", "次だ"],
    ],
)
def test_sentences(sentences):
    lengths = [len(passage(f"[[a]] {sentence}").tokens) - 1 for sentence in sentences]
    assert [len(found) for found in passage("".join(sentences)).sentences()] == lengths


@pytest.mark.parametrize(
    ("text", "candidates", "expected"),
    [
        ("[[Ada]] met Ada and [[the  old\nman]]'s dog", [], ["Ada", "the old man"]),
        ("[[[3H]thymidine]] and [[a [b]]]", [], ["[3H]thymidine", "a [b]"]),
        ("New York, york and Yorkshire", ["York", "new york"], ["New York", "york"]),
        ("C++ or C, in a[b[0]]", ["C++", "C"], ["C++", "C"]),
        ("An X-ray, an x - ray", ["x-ray"], ["X-ray", "X-ray"]),
        ("Tom's aunt, Dr. Who", ["[[Tom]]", "dr. who"], ["Tom", "Dr. Who"]),
        ("[[Ada]] met [[Tom]] and Bo", ["Tom", "Bo"], ["Tom", "Bo"]),
        ("我住在北京，他住在上海。", ["北京", "上海"], ["北京", "上海"]),
        ("Zoe\u0308 и ИВАН", ["Zoë", "Иван"], ["Zoë", "ИВАН"]),
    ],
)
def test_entities_keep_their_spelling(text, candidates, expected):
    assert entities(passage(text, candidates)) == expected


@pytest.mark.parametrize("gap", [GAP, "@PLACEHOLDER", "XXXXX", "___", "________", "[[___]]"])
def test_every_way_to_write_the_gap(gap):
    query = parse_question("[[Ada Lee]] ran.", f"([[Bo]] met{gap}, ada lee)").query
    assert query.tokens == ("(", "Bo", "met", GAP, ",", "ada lee", ")")
    assert entities(query) == ["Bo", "ada lee"]


def test_a_candidate_that_cannot_be_ranked_is_named(capsys):
    passage("Ada ran.", ["ada", "Bo"])
    assert capsys.readouterr().err == "warning: not in the passage, so not ranked: 'Bo'\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((" ", "___"), "the passage is empty"),
        (("Ada ran.", "___"), "the passage has no entity"),
        (("Ada ran.", "___", ["Bo"]), "none of the candidates"),
        (("[[Ada]] ran.", "Who ran?"), "no gap"),
        (("[[Ada]] ran.", "[[old ___]]"), "the query's gap is inside"),
        (("[[Ada]] ran.", "___ caf\udce9"), "not UTF-8"),
    ],
)
def test_a_question_that_cannot_be_asked(arguments, cause):
    with pytest.raises(UserError, match=cause):
        parse_question(*arguments)
