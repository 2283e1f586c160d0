"""Beam search, and the ways to run a model one step at a time. Ids in, ids out."""
