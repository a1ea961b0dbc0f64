"""Read text as people type it, with its entities [[bracketed]] or listed as candidates."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from minimemnet.corpus.files import NOT_TEXT, Malformed, excerpt
from minimemnet.corpus.question import GAP, Question, Text
from minimemnet.corpus.text import TextBuilder, check_length, gap_fault, squeeze
from minimemnet.corpus.tokenizer import (
    Token,
    Words,
    clean_untokenized,
    sentence_ends,
    tokenize,
    words,
)
from minimemnet.support.console import warn

_WRITTEN_GAP = re.compile(r"@placeholder|x{5,}|[_＿]{3,}", re.IGNORECASE)
_MASK = re.compile(r"(?<!\[)\[MASK\]|(?<=\[\[)\[MASK\]|<mask>", re.IGNORECASE)  # but not [[mask]]
_BRACKETS = re.compile(r"\[\[((?:[^\[\]]|\[[^\[\]]*\])*)\]\]")  # may hold [single] brackets
_UNCLOSED = re.compile(r"\[\[|\]\]")


def parse_question(passage: str, query: str, candidates: Sequence[str] = ()) -> Question:
    """Read a question whose answer is unknown, exactly as a line of JSON Lines would be read."""
    if any(NOT_TEXT.search(text) for text in (passage, query, *candidates)):
        raise Malformed("the question holds characters that are not UTF-8 text")
    text = parse_passage(passage, tuple(candidates))
    if not text.tokens:
        raise Malformed("the passage is empty")
    if not text.mentions:
        raise Malformed(
            "none of the candidates occurs in the passage"
            if candidates
            else "the passage has no entity; mark each [[like this]], or give candidates"
        )
    question = Question("1", text, parse_query(query, text), answers=(), target=None)
    found = {(), *map(words, text.entities().values())}
    if absent := [name for name in candidates if words(_unbracket(name)) not in found]:
        warn(f"warning: not in the passage, so not ranked: {', '.join(map(excerpt, absent))}")
    return question


@lru_cache(maxsize=16)  # neighbouring questions often share their passage
def parse_passage(passage: str, candidates: tuple[str, ...]) -> Text:
    """Read a passage. Its entities are the candidates or, given none, the bracketed phrases."""
    check_length(len(passage))
    typed, passage = _BRACKETS.sub(r"\1", passage), clean_untokenized(passage)
    tokens = _bracketed_tokens(passage)
    if candidates:
        wanted = {words(_unbracket(candidate)) for candidate in candidates}
        tokens = [
            token._replace(entity=token.entity and words(token.text) in wanted)
            for token in _mark(passage, tokens, wanted)
        ]
    return _text(passage, _spelled_alike(tokens, known=()), typed)


def parse_spans(passage: str, spans: Iterable[tuple[int, int]]) -> Text:
    """Read a passage whose entities are `passage[start:end]`.

    Of two that overlap, the first stays.
    """
    check_length(len(passage))
    text, offset = "", 0  # the passage up to `offset`, cleaned
    tokens: list[Token] = []
    for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
        entity = clean_untokenized(passage[start:end])
        if end > len(passage) or not entity.strip():
            raise Malformed(f"the entity that starts at {start} is empty or outside the passage")
        if start >= offset:
            done, text = len(text), text + clean_untokenized(passage[offset:start])
            tokens += tokenize(text, done, len(text))
            tokens.append(Token(squeeze(entity), len(text), len(text) + len(entity), entity=True))
            text, offset = text + entity, end
    done, text = len(text), text + clean_untokenized(passage[offset:])
    tokens += tokenize(text, done, len(text))
    return _text(text, _spelled_alike(tokens, known=()), typed=passage)


def has_gap(query: str) -> bool:
    return bool(_WRITTEN_GAP.search(query))


def parse_query(query: str, passage: Text) -> Text:
    """Read a query. Its entities are the bracketed phrases and those of the passage."""
    check_length(len(query))
    cleaned = clean_untokenized(query)
    gap = _WRITTEN_GAP if _WRITTEN_GAP.search(cleaned) else _MASK
    typed = _BRACKETS.sub(r"\1", gap.sub(GAP, query))
    query, gaps = gap.subn(GAP, cleaned)
    if gaps != 1:
        raise Malformed(gap_fault(gaps, f"{GAP}, XXXXX, [MASK] or ___"))
    query = re.sub(rf"\[\[\s*{GAP}\s*\]\]", GAP, query)
    tokens = _bracketed_tokens(query)
    if not any(token.text == GAP for token in tokens):
        raise Malformed("the query's gap is inside a [[bracketed phrase]]; move it outside")
    entities = passage.entities().values()
    tokens = _mark(query, tokens, set(map(words, entities)))
    return _text(query, _spelled_alike(tokens, known=entities), typed)


def parse_answers(answers: Iterable[str], passage: Text) -> tuple[str, ...]:
    """Return the answers, and then the passage's spellings of them: "x-ray" for "the X - ray"."""
    accepted = [answer for answer in map(_unbracket, answers) if answer]
    names = {answer.lower() for answer in accepted}
    entities = passage.entities()
    if names <= entities.keys():
        return tuple(accepted)
    loose = set(map(_loosely, names - entities.keys()))
    spellings = [
        spelling
        for name, spelling in entities.items()
        if name not in names and _loosely(name) in loose
    ]
    return (*accepted, *spellings)


def _unbracket(phrase: str) -> str:
    """Remove any brackets that people put around an answer or a candidate."""
    phrase = squeeze(clean_untokenized(phrase))
    return match[1].strip() if (match := _BRACKETS.fullmatch(phrase)) else phrase


def _loosely(name: str) -> Words:
    return words(re.sub(r"^(?:the|an?) ", "", name).rstrip(". "))


def _bracketed_tokens(text: str) -> list[Token]:
    """Return the tokens, among which each bracketed phrase is one entity."""
    if "[[" not in text:
        return tokenize(text, 0, len(text))
    tokens: list[Token] = []
    start = 0
    for match in (*_BRACKETS.finditer(text), None):
        end = match.start() if match else len(text)
        if stray := _UNCLOSED.search(text, start, end):
            near = excerpt(text[max(0, stray.start() - 20) : stray.end() + 20])
            raise Malformed(f"a {stray[0]} has no partner, or brackets are nested, near {near}")
        tokens += tokenize(text, start, end)
        if match:
            if not match[1].strip():
                raise Malformed("a [[ ]] is empty; put an entity in it, or write the gap as ___")
            tokens.append(Token(squeeze(match[1]), *match.span(), entity=True))
            start = match.end()
    return tokens


def _mark(text: str, tokens: list[Token], phrases: set[Words]) -> list[Token]:
    """Make one entity of each run of words that spells a phrase: the earliest, then longest."""
    lengths: dict[str, set[int]] = {}  # of the phrases that start with a word
    for phrase in phrases - {()}:
        lengths.setdefault(phrase[0], set()).add(len(phrase))
    keys = tuple(
        "" if token.entity or token.text == GAP else token.text.lower() for token in tokens
    )
    marked: list[Token] = []
    position = 0
    while position < len(tokens):
        token = tokens[position]
        runs = (keys[position : position + length] for length in lengths.get(keys[position], ()))
        length = max((len(run) for run in runs if run in phrases), default=0)
        if length:
            end = tokens[position + length - 1].end
            token = Token(squeeze(text[token.start : end]), token.start, end, entity=True)
        marked.append(token)
        position += length or 1
    return marked


def _spelled_alike(tokens: list[Token], known: Iterable[str]) -> list[Token]:
    """Give entities that differ in spacing alone, as "X-ray" and "X - ray", the first spelling."""
    spellings = {words(spelling): spelling for spelling in known}

    def respell(entity: Token) -> Token:
        first = spellings.setdefault(words(entity.text), entity.text)
        return entity if first.lower() == entity.text.lower() else entity._replace(text=first)

    return [respell(token) if token.entity else token for token in tokens]


def _text(text: str, tokens: list[Token], typed: str) -> Text:
    builder = TextBuilder()
    ends = set(sentence_ends(text, tokens))
    for position, token in enumerate(tokens, 1):
        if token.entity:
            builder.add_entity(token.text)
        else:
            builder.add_words([token.text])
        if position in ends:
            builder.end_sentence()
    return builder.finish(typed)
