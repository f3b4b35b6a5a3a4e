"""Learners x goals x folds, with paired uncertainty."""
