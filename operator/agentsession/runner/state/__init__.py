"""The runner's state: the journal and the transcript on the volume, and the status that it reports."""
