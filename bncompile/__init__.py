"""A compiler for exact inference in discrete Bayesian networks."""
