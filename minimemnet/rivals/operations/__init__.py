"""These are the operations, with their gradients, that only the rivals use."""
