"""Compares two networks, table by table."""

import numpy as np


def assert_same(network, expected, names=True, tolerance=1e-15):
    """The same variables, parents and tables, in the same order."""
    assert network.variables == expected.variables if names else network.sizes == expected.sizes
    assert network.parents == expected.parents
    for v in range(len(expected.variables)):
        np.testing.assert_allclose(network.table(v), expected.table(v), rtol=0, atol=tolerance)
