"""This package makes tables, comparisons, plots and the attention page."""
