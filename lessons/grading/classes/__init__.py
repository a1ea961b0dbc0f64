"""This package serves a class: its copies, its roster, its uploads and its sheet of marks."""
