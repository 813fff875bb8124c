"""The operator's process: kopf handlers, endpoints and wiring."""
