"""From questions to batches: ids, windows and anonymization. Nothing here knows a model."""
