"""The runtime of each target: ordinary source that the code generator copies into its output."""
