"""Scores against references, and the audit of output languages."""
