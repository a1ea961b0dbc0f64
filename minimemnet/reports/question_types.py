"""Sort questions by how closely the passage repeats the query, as Chen et al. did by hand."""

from bisect import bisect_right

from minimemnet.corpus.question import Question, Text

REACH = 2  # tokens to each side, as in the paper's windows

QUESTION_TYPES = {
    "verbatim": "the words around the gap also surround the answer",
    "partly": "some of those words surround the answer",
    "not at all": "none of those words surrounds the answer",
}


def question_type(question: Question) -> str:
    """Return the closest match between the gap's context and that of a mention of the answer."""
    if question.gap < 0:
        return "no gap"
    passage, accepted = question.passage, {answer.lower() for answer in question.answers}
    wanted = _context(question.query, question.gap)
    words = {token for token in wanted.values() if any(map(str.isalnum, token))}
    contexts = [
        _context(passage, position)
        for position in passage.mentions
        if passage.tokens[position].lower() in accepted
    ]
    if words and any(wanted.items() <= context.items() for context in contexts):
        return "verbatim"
    return "partly" if any(words & set(context.values()) for context in contexts) else "not at all"


def _context(text: Text, centre: int) -> dict[int, str]:
    """Return the lower-cased neighbours within the sentence, by their offset from the centre."""
    bounds = (0, *text.sentence_ends)
    sentence = bisect_right(bounds, centre)
    near = range(
        max(centre - REACH, bounds[sentence - 1]), min(centre + REACH + 1, bounds[sentence])
    )
    return {place - centre: text.tokens[place].lower() for place in near if place != centre}
