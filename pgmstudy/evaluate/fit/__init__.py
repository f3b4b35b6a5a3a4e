"""Whether a model fits: real rows against rows that it draws. See docs/methods/verdicts.md."""
