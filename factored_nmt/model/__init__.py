"""The network and its folder.

Shapes: N tokens, R rows of L tokens, B sentences, K beam, S source length, T target length, D width, H heads,
V vocabulary.
"""
