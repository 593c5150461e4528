"""What a step has at hand, and the ways in which it can end."""
