"""One file per input format. Each turns a file into `RawQuestion`s."""
