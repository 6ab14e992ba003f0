"""Text processing for the readers."""
