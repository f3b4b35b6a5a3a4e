"""What setting one variable does to another: what to adjust for, the estimate, and its interval."""
