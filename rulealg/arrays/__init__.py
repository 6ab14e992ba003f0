"""Array data structures: ragged arrays, tries, bitsets and fixed-point numbers."""
