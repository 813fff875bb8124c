from tests.lifecycle.conftest import in_review, working, world

__all__ = ["in_review", "working", "world"]
