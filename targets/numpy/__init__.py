"""The NumPy runtime. It imports only NumPy and the standard library, and is bundled into one file."""
