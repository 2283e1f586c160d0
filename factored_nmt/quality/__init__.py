"""Quality estimation: judging translations without a reference."""
