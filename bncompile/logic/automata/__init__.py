"""Deterministic tree automata for formulas, after Courcelle, whose transitions are made only when reached."""
