"""Arrays in, arrays out. Variables and states are integers, and -1 is a missing cell."""
