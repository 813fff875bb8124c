"""`python -m dev COMMAND`: the commands behind the Makefile's targets."""

import subprocess
import sys

import click

from dev import demo, generate, install, publish, up
from dev.process import DevError


@click.group()
def main() -> None:
    """Manage the local cluster, the images and the generated files."""


@main.command("up", context_settings={"ignore_unknown_options": True})
@click.option("--meanwhile", is_flag=True, help="Run COMMAND at the same time, and fail if it fails.")
@click.argument("command", nargs=-1)
def bring_up(meanwhile: bool, command: tuple[str, ...]) -> None:
    """Start the local cluster, or bring it up to date."""
    if not meanwhile:
        up.up()
        return
    with subprocess.Popen(command) as other:
        up.up()
    sys.exit(other.returncode)


@main.command("publish")
@click.argument("registry")
@click.argument("tag", required=False)
def publish_images(registry: str, tag: str | None) -> None:
    """Build both images and push them to REGISTRY."""
    publish.publish(registry, tag)


main.command("down", help="Remove the local cluster.")(up.down)
main.command("demo", help="Take one session to a merged pull request.")(demo.main)
main.command("generate", help="Write the chart's CRDs and the plain install.")(generate.write)
main.command("browser", help="Install Chromium if it is missing.")(install.browser)

if __name__ == "__main__":
    try:
        main()
    except DevError as error:
        sys.exit(f"error: {error}")
