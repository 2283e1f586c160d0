"""The YAML file that describes a system: its options (`schema`) and how it is read (`loading`)."""
