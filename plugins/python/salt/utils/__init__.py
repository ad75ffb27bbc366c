"""Helpers with the names and results of Salt's own."""
