"""From a table to its graph: resampling, advice on each edge, and what drives a target."""
