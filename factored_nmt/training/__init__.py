"""From shards to a model folder. `loop` is the one training loop; the other modules are its parts."""
