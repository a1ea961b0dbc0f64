"""Tell which version of the course some work was done in, and whether it had other exercises."""

import re
from collections.abc import Collection

from lessons.grading import VERSION
from lessons.grading.catalog import FILES

# Two releases called themselves 0.1.0. Their files name no version, so their wording tells.
FIRST, SECOND = "0.1.0 (the first release)", "0.1.0"
WORDING_OF_FIRST = "from minimemnet.backend import Array  # only a name"
WORDING_OF_BOTH = re.compile(r"Exercises for lesson \d+\. Mark|%%exercise cell saves it in")

# The number of exercises of each lesson.
SIZES = {
    FIRST: {1: 4, 2: 4, 3: 3, 4: 2, 5: 3, 8: 3, 9: 2},
    SECOND: {0: 3, 1: 9, 2: 9, 3: 4, 4: 3, 5: 5, 8: 3, 9: 3, 10: 3, 11: 4},
    VERSION: {number: len(file.names) for number, file in FILES.items()},
}


def version_of(text: str) -> str:
    """Return the version of a file or notebook. One that a student began empty counts as ours."""
    if stamp := re.search(r"course version (\d+(?:\.\w+)+)", text):
        return stamp[1]
    if WORDING_OF_BOTH.search(text):
        return FIRST if WORDING_OF_FIRST in text else SECOND
    return VERSION


def objection(version: str, names: Collection[str]) -> str:
    """Return why work of `version` must not be marked on the exercises `names`, or ""."""
    remedy = "Mark it in a copy of that version."
    if version not in SIZES:
        return f"It is from course version {version}, and this is {VERSION}. {remedy}"
    lessons = [number for number, file in FILES.items() if set(file.names) <= set(names)]
    theirs = [SIZES[version].get(number, 0) for number in lessons]
    ours = [SIZES[VERSION][number] for number in lessons]
    if theirs == ours:
        return ""
    return (
        f"It is from course version {version}, where these lessons have {sum(theirs)} functions "
        f"to write. In this version, {VERSION}, they have {sum(ours)}. {remedy}"
    )
