"""These rivals read every token of the passage and the query. All but QANet use GRUs."""
