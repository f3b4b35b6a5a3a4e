"""Counting, elimination and sampling on tables of states."""
