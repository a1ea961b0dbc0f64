"""This package is the plumbing that the commands share: safe writing, the console and more."""
