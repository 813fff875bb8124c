"""The operator's process: its settings, logging, HTTP endpoints, metrics, and the wiring of its parts."""
