"""Builds a stage of the Dockerfile beside this file, and loads it into the cluster."""

import hashlib
from pathlib import Path

from dev.images import Image
from dev.layout import CLUSTER
from dev.process import locked

DOCKERFILE = Path(__file__).with_name("Dockerfile")


def build_and_load(cluster, stage):
    image = Image(
        stage, f"localhost/company-{stage}", hashlib.sha256(DOCKERFILE.read_bytes()).hexdigest()[:12]
    )
    receipt = CLUSTER / f"loaded-{stage}-{image.tag}"
    with locked(CLUSTER / f"{stage}.lock", quietly=True):
        if not receipt.exists():
            cluster.build(image, DOCKERFILE)
            cluster.load(image)
            receipt.touch()
    return str(image)
