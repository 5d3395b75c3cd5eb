"""What the system and interoperability tests share. It has no code in common with Twinlog."""
