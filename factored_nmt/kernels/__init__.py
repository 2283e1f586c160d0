"""Hot CPU loops, compiled by numba. They work on NumPy arrays, where bf16 travels as int16, and never import torch."""
