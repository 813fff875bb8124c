"""Tags each image with a digest of its inputs, so that an image is rebuilt only when they change."""

import hashlib
import os
from dataclasses import dataclass, field
from pathlib import Path

from dev.layout import LOCAL, ROOT
from dev.process import DevError

AGENT_TYPES = sorted(path.parent.name for path in ROOT.glob("images/agents/*/package.json"))

_SHARED = (
    "Dockerfile",
    "images/install",
    "images/*.py",
    "requirements/build.txt",
    "requirements/conda-python.txt",
)
_TOOLCHAIN = ("requirements/conda-agent.txt", "requirements/runner.txt")
_CODE = ("pyproject.toml", "operator/**/*")
INPUTS = {
    "operator": (*_SHARED, *_CODE, "requirements/conda-operator.txt", "requirements/operator.txt"),
    "agent": (*_SHARED, *_TOOLCHAIN, *_CODE, "images/agents/*/*.json"),
    "services": (*_SHARED, *_TOOLCHAIN, "dev/services/Dockerfile", "requirements/conda-services.txt"),
}


@dataclass(frozen=True)
class Image:
    target: str
    repository: str
    tag: str
    agents: tuple[str, ...] = ()
    source: Path = field(default=ROOT, compare=False)
    """The folder that it is built from."""

    def __str__(self) -> str:
        return f"{self.repository}:{self.tag}"

    def build_flags(self, dockerfile: Path) -> list[str]:
        """Returns the flags for `docker build` or `buildah build`, which take the same ones."""
        agents = [f"--build-arg=AGENTS={' '.join(self.agents)}"] if self.agents else []
        return [f"--file={dockerfile}", f"--target={self.target}", f"--tag={self}", *agents]


def chosen_agents(default: list[str]) -> tuple[str, ...]:
    """Returns the agents in the environment variable AGENTS, which is a list or `all`."""
    names = os.environ.get("AGENTS", "").lower().replace(",", " ").split() or default
    if names == ["all"]:
        return tuple(AGENT_TYPES)
    if unknown := sorted(set(names) - set(AGENT_TYPES)):
        raise DevError(
            f"AGENTS names {', '.join(unknown)}. Choose from {', '.join(AGENT_TYPES)}, or say all."
        )
    return tuple(sorted(set(names)))


def local_image(target: str, agents: tuple[str, ...] = (), root: Path = ROOT) -> Image:
    digest = hashlib.sha256(" ".join(agents).encode())
    for path in sorted(path for pattern in INPUTS[target] for path in root.glob(pattern)):
        if path.is_file() and "__pycache__" not in path.parts:
            digest.update(f"\0{path.relative_to(root)}\0".encode() + path.read_bytes())
    return Image(target, f"localhost/agentsession-{target}", digest.hexdigest()[:12], agents, root)


def product_images(root: Path = ROOT) -> tuple[Image, Image]:
    """Returns the operator's image and the agent's, as the local cluster runs them."""
    return local_image("operator", root=root), local_image("agent", chosen_agents(["claude-code"]), root)


def local_dockerfile() -> Path:
    """Writes the product's Dockerfile with one more stage, for Gitea and the model, and returns its path.

    Being in the same file lets that stage share the product's layers.
    """
    joined = LOCAL / "Dockerfile"
    joined.write_text(
        "\n".join((ROOT / name).read_text() for name in ["Dockerfile", "dev/services/Dockerfile"])
    )
    return joined
