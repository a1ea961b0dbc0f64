"""This package turns files into questions: it reads, tokenises, splits, downloads and generates."""
