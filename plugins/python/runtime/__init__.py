"""Runs one Salt module, written in Python, as a plugin. Each instance holds one file."""
