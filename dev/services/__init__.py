"""Deploys Gitea and the scripted model, and has their URLs for inside and outside the cluster."""

import hashlib
import json
from string import Template

import yaml

from dev.images import Image
from dev.kubectl import Kubectl, restricted_namespace
from dev.layout import GITEA_PORT, MODEL_PORT, ROOT, SERVICES

GITEA_URL = f"http://127.0.0.1:{GITEA_PORT}"
GITEA_URL_IN_CLUSTER = f"http://gitea.{SERVICES}.svc:3000"
MODEL_URL = f"http://127.0.0.1:{MODEL_PORT}"
MODEL_URL_IN_CLUSTER = f"http://model.{SERVICES}.svc:8080"

kubectl = Kubectl(SERVICES)


def deploy(image: Image) -> None:
    # The model's code is a ConfigMap, so that changing it builds no image and leaves Gitea running.
    code = {path.name: path.read_text() for path in sorted(ROOT.glob("dev/model/*.py"))}
    text = Template((ROOT / "dev" / "services" / "services.yaml").read_text()).substitute(
        image=image,
        gitea_url=GITEA_URL_IN_CLUSTER,
        gitea_port=GITEA_PORT,
        model_port=MODEL_PORT,
        model_code=hashlib.sha256(json.dumps(code).encode()).hexdigest(),
    )
    config_map = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "model"}, "data": code}
    kubectl.apply(restricted_namespace(SERVICES), config_map, *yaml.safe_load_all(text))
    kubectl("rollout", "status", "deployment", "--timeout=5m")
