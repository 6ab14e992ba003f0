"""The subcommands of `rulealg`."""
