"""Whether work can run now: what holds it back, and whether an engine takes it."""
