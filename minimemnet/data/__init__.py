"""From files to questions, and from questions to arrays. Nothing here knows a model."""
