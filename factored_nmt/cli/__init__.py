"""The `fnmt` command. Only this package prints or exits, and each command imports its own heavy parts."""
