"""Measures Twinlog beside MirrorMaker 2 and Apache Kafka. Exits with 1 if it misses a goal."""
