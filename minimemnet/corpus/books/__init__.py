"""This package makes cloze questions from plain-text books."""
