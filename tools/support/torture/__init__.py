"""Mirrors live traffic through seeded faults, then checks the copy. Exits with 1 on any violation."""
