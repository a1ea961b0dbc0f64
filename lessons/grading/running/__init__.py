"""This package runs a learner's answer, judges it, and says what is wrong with it."""
