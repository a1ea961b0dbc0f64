"""This package turns questions into batches of ids and windows. It knows nothing of models."""
