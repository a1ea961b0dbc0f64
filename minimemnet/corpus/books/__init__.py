"""Cloze questions from plain-text books: sentences, names, and the recipe of CBT."""
