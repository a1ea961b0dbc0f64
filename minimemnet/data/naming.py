"""Decide what the network calls an entity: its own name, or a number within its passage.

A naming takes a passage's entities in order of first occurrence, then those that only the query
has, and gives each its symbol. The passage's symbols never depend on the query.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from minimemnet.support.seeding import rng_for

Naming: TypeAlias = Callable[[Sequence[str], Sequence[str]], dict[str, str]]


def real_names(in_passage: Sequence[str], only_in_query: Sequence[str]) -> dict[str, str]:
    return {name: name for name in (*in_passage, *only_in_query)}


def numbered(in_passage: Sequence[str], only_in_query: Sequence[str]) -> dict[str, str]:
    """Anonymize the entities by numbers, which give away where an entity first appears."""
    return {name: f"@entity{number}" for number, name in enumerate((*in_passage, *only_in_query))}


def shuffled(in_passage: Sequence[str], only_in_query: Sequence[str]) -> dict[str, str]:
    """Anonymize the entities by shuffled numbers. A passage always gets the same shuffle."""
    order = rng_for("numbering", *in_passage).permutation(len(in_passage))
    return numbered([in_passage[i] for i in order], only_in_query)


NAMINGS: dict[str, Naming] = {"real": real_names, "numbered": numbered, "shuffled": shuffled}
