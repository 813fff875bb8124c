"""What the runner knows: the journal and the transcript on the volume, and the status that it reports."""
