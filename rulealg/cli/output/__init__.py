"""What the command writes: results on stdout or in files, and messages on stderr."""
