"""This package has the operations with their gradients, Adam, and the gradient checker."""
