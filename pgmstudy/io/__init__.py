"""Files: tables, models and graphs."""
