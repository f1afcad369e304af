"""The JavaScript target. Its runtime is in `targets/javascript`; this package adds the data and the types."""
