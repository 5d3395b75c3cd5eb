"""Copies a backlog over a link with a round trip of 100 ms. Exits with 1 if Twinlog misses a goal."""
