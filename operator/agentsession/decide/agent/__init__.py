"""Records what the agent reports, and decides what it is sent next."""
