"""From files to questions: formats, tokens, splits, downloads, books and generated sets."""
