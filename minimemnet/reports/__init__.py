"""Tables, comparisons and the attention page."""
