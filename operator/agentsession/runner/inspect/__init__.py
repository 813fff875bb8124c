"""The subcommands that read a volume without changing it: `inspect`, `diff` and `transcript`."""
