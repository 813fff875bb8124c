"""The default namespace is the one that the real kubectl finds."""

import os
import subprocess

import pytest

from agentsession.cli.errors import CliError
from agentsession.cli.kube import kubeconfig
from dev.layout import TOOLS
from tests.decide.given import table

CLUSTER = "clusters: [{name: c, cluster: {server: 'http://127.0.0.1:1'}}]\n"


def config(current="", **namespaces):
    contexts = "".join(
        f"- name: {name}\n  context: {{cluster: c, namespace: '{each}'}}\n"
        for name, each in namespaces.items()
    )
    return f"{CLUSTER}current-context: '{current}'\ncontexts:\n{contexts}"


FILES = {
    "one": config("a", a="one-a", b="one-b", bare=""),
    "two": config("b", a="two-a", b="two-b", z="two-z"),
    "no-current": config(b="no-current-b"),
    "no-contexts": config("z"),
    "windows": "\ufeff" + config("a", a="123").replace("\n", "\r\n"),
    "empty": "",
    ".kube/config": config("a", a="at-home"),
}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    (tmp_path / ".kube").mkdir()
    for name, text in FILES.items():
        (tmp_path / name).write_bytes(text.encode())
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("KUBECONFIG", "KUBERNETES_SERVICE_HOST", "POD_NAMESPACE"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


@table(
    "files, flags, expected",
    {
        "the home's file": ([], {}, "at-home"),
        "the first file wins": (["one", "two"], {}, "one-a"),
        "the current context is in a later file": (["no-current", "two"], {}, "no-current-b"),
        "its definition is in a later file": (["no-contexts", "one", "two"], {}, "two-z"),
        "missing and empty files": (["absent", "", "empty", "two"], {}, "two-b"),
        "--context": (["one"], {"--context": "b"}, "one-b"),
        "--kubeconfig": (["one"], {"--kubeconfig": "two"}, "two-b"),
        "a context without a namespace": (["one"], {"--context": "bare"}, "default"),
        "a file saved on Windows": (["windows"], {}, "123"),
    },
)
def test_the_namespace_is_kubectls(monkeypatch, files, flags, expected):
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(files))
    command = [TOOLS / "kubectl", "config", "view", "--minify", "-o=jsonpath={..namespace}"]
    kubectls = subprocess.check_output([*command, *map("=".join, flags.items())], text=True) or "default"
    assert kubeconfig.default_namespace(flags) == kubectls == expected


def test_in_a_pod_a_context_without_a_namespace_means_the_pods(home, monkeypatch):
    (home / "namespace").write_text("of-the-pod\n")
    monkeypatch.setattr(kubeconfig, "_SERVICE_ACCOUNT_NAMESPACE", home / "namespace")
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    choices = (
        {"--kubeconfig": "one"},
        {"--kubeconfig": "one", "--context": "bare"},
        {"--kubeconfig": "empty"},
    )
    assert list(map(kubeconfig.default_namespace, choices)) == ["one-a", "of-the-pod", "of-the-pod"]


@pytest.mark.parametrize(
    "text", ["token: [the-credential", "the-credential", "contexts: {a: b}", "contexts: [{context: x}]"]
)
def test_a_broken_file_is_named_and_not_quoted(home, text):
    (home / "broken").write_text(text)
    with pytest.raises(CliError, match="broken is not a valid kubeconfig") as raised:
        kubeconfig.default_namespace({"--kubeconfig": "broken"})
    assert "the-credential" not in str(raised.value)
