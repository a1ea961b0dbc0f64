"""Each module here reads one input format, and gives its questions as `RawQuestion`s."""
