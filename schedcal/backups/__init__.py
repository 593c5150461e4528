"""A consistent copy of the embedded database and the files, and the way back."""
