"""Installs the programs that a machine lacks, from Debian's packages or from conda-forge."""

import os
import shutil
import sys
from pathlib import Path

from dev.layout import MACHINE, ROOT
from dev.process import DevError, locked, run, step


def debian_packages(packages: dict[str, str]) -> None:
    """Installs the missing packages.

    `packages` maps each to a program or an absolute path that exists once it is installed.
    """
    search = f"{os.environ['PATH']}:/usr/sbin:/sbin"
    missing = [
        package
        for package, name in packages.items()
        if not any(Path(folder, name).exists() for folder in search.split(":"))
    ]
    if not missing:
        return
    names = ", ".join(missing)
    sudo = ["sudo"] if os.geteuid() else []
    if not all(map(shutil.which, [*sudo, "apt-get"])):
        raise DevError(f"Missing: {names}. Install with this system's package manager, then try again.")
    apt = [*sudo, "env", f"PATH={search}", "DEBIAN_FRONTEND=noninteractive", "apt-get", "--yes"]
    with locked(MACHINE / "apt.lock"), step(f"Installing {names}"):
        run(*apt, "update")
        run(*apt, "install", "--no-install-recommends", "--option=DPkg::Lock::Timeout=300", *missing)


def conda_packages(name: str) -> Path:
    """Installs requirements/conda-NAME.txt once for the machine, and returns its folder of programs."""
    wanted = ROOT / "requirements" / f"conda-{name}.txt"
    prefix = MACHINE / f"{name}-programs"
    installed = prefix / wanted.name
    with locked(MACHINE / f"{name}-programs.lock"):
        if not installed.exists() or installed.read_text() != wanted.read_text():
            with step(f"Installing the {name} programs"):
                run(sys.executable, ROOT / "images" / "conda_install.py", prefix, wanted)
            shutil.copy(wanted, installed)
    return prefix / "bin"


def find_browser() -> str | None:
    return next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)


def browser() -> None:
    """Installs Chromium, which the board's tests drive, unless it is installed."""
    if not find_browser():
        debian_packages({"chromium": "chromium"})
