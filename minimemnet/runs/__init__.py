"""The run folder: training into it, saving, loading and resuming."""
