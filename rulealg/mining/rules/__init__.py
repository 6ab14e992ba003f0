"""Association rule mining."""
