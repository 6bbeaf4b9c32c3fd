"""What prediction needs, without torch."""
