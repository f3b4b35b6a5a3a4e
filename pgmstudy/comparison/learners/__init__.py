"""What a comparison can fit: the built-in learners, and adapters for everyone else's."""
