"""The public functions that read and write files. Each delegates to `rulealg.io`, and wraps or unwraps its objects."""
