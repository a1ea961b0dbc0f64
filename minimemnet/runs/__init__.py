"""This package trains into a run folder, and saves, loads and resumes runs."""
