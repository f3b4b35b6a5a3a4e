"""One reader for each kind of table file. Each gives a grid of cells as text."""
