"""This package writes the page that shows where the network looked."""
