"""The C target. Its runtime is the source in `targets/c`; this package adds the tables and the header."""
