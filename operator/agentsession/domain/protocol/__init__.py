"""What the operator and the programs in a session's pod tell each other."""
