"""This package trains a model, answers questions with it, and scores the answers."""
