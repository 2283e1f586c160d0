"""Wording that people have approved: translation memories, glossaries and fills."""
