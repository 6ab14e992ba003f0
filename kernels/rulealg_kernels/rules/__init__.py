"""Rule generation."""

lazy from . import derivation, pairing

__all__ = ["derivation", "pairing"]
