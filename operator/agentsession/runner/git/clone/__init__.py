"""Creates the clone, or makes an existing one ready when a pod starts."""
