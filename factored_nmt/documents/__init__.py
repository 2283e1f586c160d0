"""Files that hold text among other things, which must come back as they were."""
