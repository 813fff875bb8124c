"""Talks to the cluster: the connection, plain requests and watches, and the operations built on them."""
