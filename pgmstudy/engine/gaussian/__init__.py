"""Normal distributions on arrays."""
