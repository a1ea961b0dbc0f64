"""Showing where a model looked: the page of `explain`, and the window that `predict` prints."""
