"""The six steps from raw parallel text to shards. `pipeline` runs them; `plan` says where each one's output lies."""
