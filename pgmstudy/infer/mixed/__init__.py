"""Inference in networks with measurements or regressions, by weighted completions of each row's gaps."""
