"""Builds the arithmetic circuit of a network along a plan."""
