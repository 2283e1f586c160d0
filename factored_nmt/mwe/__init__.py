"""Multi-word expressions: finding them in tagged text, aligning them, and testing translations of them."""
