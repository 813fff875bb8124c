"""The project's reconciler, and what it watches: Secrets, the forge, labelled issues and spending."""
