"""The `rulealg` command."""
