"""The startup stages that run before the first turn, and the environment of the programs that they start."""
