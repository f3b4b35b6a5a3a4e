"""One module for each benchmark suite, with a function `run(quick)`."""
