"""Networks whose local models are regressions."""
