"""Measures proxyhost beside its rivals. Run it with `make bench`."""
