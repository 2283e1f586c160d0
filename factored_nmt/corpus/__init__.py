"""Users’ text files: reading, writing and fetching them."""
