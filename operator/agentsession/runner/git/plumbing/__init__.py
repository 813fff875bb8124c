"""Runs git, and reads commits, trees and worktrees. Nothing here knows about the session."""
