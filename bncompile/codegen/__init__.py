"""The code generators. Each sees only a compiled model, and returns the contents of its files."""
