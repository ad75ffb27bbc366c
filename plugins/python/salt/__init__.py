"""The part of Salt's Python API that a site's modules commonly import."""
