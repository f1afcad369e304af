"""The query language as it is written: its grammar, its parser and its syntax tree."""
