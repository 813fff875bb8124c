"""The two custom resources, and what the operator stores on a claim."""
