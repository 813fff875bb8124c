"""kopf's handlers and its timer: the entry points for every watch event and for the periodic work."""
