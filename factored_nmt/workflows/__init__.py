"""Whole jobs, each built from the layers below and driven by a config."""
