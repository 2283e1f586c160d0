"""Text to piece ids and back, and telling which language a text is in."""
