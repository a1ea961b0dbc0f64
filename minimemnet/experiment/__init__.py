"""Training, scoring, run folders, tables and pages."""
