"""These are the models that the paper's are compared with. Those never import this package."""
