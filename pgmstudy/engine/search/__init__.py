"""Structure search on integer codes. A graph is a boolean matrix that is true at [parent, child]."""
