"""Connections to SQL engines."""
