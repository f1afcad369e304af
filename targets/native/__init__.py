"""Runs circuits on the C runtime, from Python. It builds on the NumPy runtime, and is bundled together with it."""
