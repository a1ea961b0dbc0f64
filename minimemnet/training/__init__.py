"""The training loop, inference and scores."""
