"""This package makes tables: it turns rows into jobs, and their outcomes into a report."""
