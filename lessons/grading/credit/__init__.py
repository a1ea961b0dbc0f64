"""This is the homework for credit, which is drawn from each student's id."""
