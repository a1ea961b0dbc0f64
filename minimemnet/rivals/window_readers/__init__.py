"""These rivals score each mention from the words around it, with no recurrence."""
