"""The paper's tables on any data set: rows, then jobs, then their outcomes, then a report."""
