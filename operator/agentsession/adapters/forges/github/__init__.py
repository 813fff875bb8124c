"""The adapter for GitHub and GitHub Enterprise.

It reads in batches with GraphQL, and writes mostly with REST.
"""
