"""This package marks a network that a learner has written from an empty file."""
