"""Looking at a volume without changing it: for unsaved work, the diff and the transcript."""
