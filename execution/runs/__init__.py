"""A run's life: how it is made, what it must pass, each change of its state, and the log that it leaves."""
