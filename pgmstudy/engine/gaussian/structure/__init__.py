"""Learning the graph of a regression network, from the covariances of numbers and indicator columns."""
