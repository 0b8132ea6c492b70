"""Probes: the sizes, layouts and values that Arena tries beyond a case's declared points."""
