"""Tells whether an output is up to date, and if not, why. The old output is only ever read as data.

One file of each output ends in a `manifest` of what the output was made from, and `carriers` puts it there in that
file's own syntax. Whether a file is stale depends on the rest of its bytes alone. The manifest serves to explain it:
`changes` compares two manifests, and `comparison` does so for each file.
"""
