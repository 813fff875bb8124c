"""The coding agent: its process, its protocol, and the turns that it is given."""
