"""This is the end-to-end memory network, which reads whole sentences in several hops."""
