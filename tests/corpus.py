"""Finds the shared networks, formats, cases and queries, which are not part of this repository."""

import os
from pathlib import Path

import pytest

CORPUS = Path(os.environ.get("BNCOMPILE_CORPUS", Path(__file__).resolve().parents[2] / "shared"))

needs_corpus = pytest.mark.skipif(
    not (CORPUS / "networks").is_dir(), reason="the corpus is absent: set BNCOMPILE_CORPUS to its folder"
)
