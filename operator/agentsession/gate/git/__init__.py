"""Proxies git and Git LFS requests to the remote, and adds the credential to them."""
