"""The connection through `kubectl proxy`, with real processes and the real kubectl against a fake API."""

import json
import os
import pty
import signal
import socket
import ssl
import stat
from contextlib import suppress
from pathlib import Path

import pytest

from dev.process import run, wait_until
from tests.cli.conftest import PROGRAMS
from tests.cli.fake_api import PATH_PREFIX
from tests.cli.samples import session

LISTED = "agentsession.agentsession.dev/task\n"
CREDENTIAL_API = "client.authentication.k8s.io/v1"


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    """One self-signed certificate and its key, which serve as the CA, the server's and the client's."""
    cert, key = (tmp_path_factory.mktemp("tls") / name for name in ("cert.pem", "key.pem"))
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=fake -addext"
    run("openssl", *request.split(), "subjectAltName=DNS:fake.test", "-out", cert, "-keyout", key)
    return str(cert), str(key)


@pytest.fixture
def tls(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*certificate)
    context.load_verify_locations(certificate[0])
    return context


@pytest.fixture
def configure(api, tls, certificate, environment):
    """Rewrites the kubeconfig for the fake API's TLS port, with these fields for the user and the cluster."""
    url = api.serve_tls(tls)
    api.add(session())

    def write(user=None, **cluster):
        usual = {"server": url, "certificate-authority": certificate[0], "tls-server-name": "fake.test"}
        path = Path(environment["KUBECONFIG"])
        config = json.loads(path.read_text())
        config["clusters"].append({"name": "secure", "cluster": usual | cluster})
        config["users"] = [{"name": "me", "user": user or {"token": "from-file"}}]
        config["contexts"][0]["context"] |= {"cluster": "secure", "user": "me"}
        path.write_text(json.dumps(config))

    write.url = url
    return write


@pytest.fixture
def closed_url():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{closed.getsockname()[1]}"


def credential_plugin(script, interactive="Never"):
    """Returns a kubeconfig's user whose plugin runs the script, and then hands over `$token`."""
    credential = {"apiVersion": CREDENTIAL_API, "kind": "ExecCredential", "status": {"token": "%s"}}
    arguments = ["-c", f"{script}; printf '{json.dumps(credential)}' \"$token\""]
    plugin = {"apiVersion": CREDENTIAL_API, "command": "sh", "args": arguments}
    return {"exec": plugin | {"interactiveMode": interactive}}


def proxies(environment):
    """Returns the ids of the running processes whose command line names this test's TMPDIR."""
    found = []
    for command in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if f"--unix-socket={environment['TMPDIR']}/".encode() in command.read_bytes():
                found.append(int(command.parent.name))
    return found


def test_the_namespace_comes_from_the_flag_then_the_context_and_is_otherwise_default(api, launch):
    for namespace in ("demo", "other", "default"):
        api.add(
            session(f"in-{namespace}") | {"metadata": {"namespace": namespace, "name": f"in-{namespace}"}}
        )
    runs = {
        "in-demo": launch("agent", "ls", "-o", "name", program="kubectl"),
        "in-other": launch("-n", "other", "ls", "-oname"),
        "in-default": launch("ls", "--context", "bare", "-o=name"),
    }
    for name, process in runs.items():
        assert process.communicate() == (f"agentsession.agentsession.dev/{name}\n", "")


def test_several_kubeconfigs_are_merged(api, launch, environment, tmp_path):
    api.add(session())
    context = {"name": "mine", "context": {"cluster": "fake", "namespace": "elsewhere"}}
    (tmp_path / "first").write_text(json.dumps({"current-context": "mine", "contexts": [context]}))
    environment["KUBECONFIG"] = f"{tmp_path / 'first'}:{environment['KUBECONFIG']}"
    assert launch("ls").communicate() == ("", "No sessions in namespace elsewhere.\n")


@pytest.mark.parametrize(
    ("flags", "headers"),
    [
        ("", {"Authorization": "Bearer from-file"}),
        ("--token given", {"Authorization": "Bearer given"}),
        ("--context bare --cluster secure --user me -n demo", {"Authorization": "Bearer from-file"}),
        (
            "--as ada --as-group=staff --as-uid 7",
            {"Impersonate-User": "ada", "Impersonate-Group": "staff", "Impersonate-Uid": "7"},
        ),
    ],
)
def test_requests_carry_the_identity_from_the_kubeconfig_or_the_flags(api, configure, launch, flags, headers):
    configure()
    assert launch("ls", "-oname", *flags.split()).communicate() == (LISTED, "")
    assert {name: api.last_headers[name] for name in headers} == headers


def test_flags_alone_connect_with_a_client_certificate(configure, tls, certificate, launch, environment):
    tls.verify_mode = ssl.CERT_REQUIRED
    Path(environment["KUBECONFIG"]).write_text("{}")
    cert, key = certificate
    flags = f"--server {configure.url} --certificate-authority {cert} --tls-server-name fake.test -n demo"
    client = f"--client-certificate {cert} --client-key {key}"
    assert launch("ls", "-oname", *flags.split(), *client.split()).communicate() == (LISTED, "")
    assert launch("ls", *flags.split(), "--token=unused").wait() == 1


def test_a_server_is_reached_under_its_path(api, configure, launch):
    configure(server=configure.url + PATH_PREFIX)
    assert launch("ls", "-oname").communicate() == (LISTED, "")
    assert api.requests[-1][1].startswith(f"{PATH_PREFIX}/apis/")


def test_a_server_is_reached_through_the_kubeconfigs_http_proxy(api, configure, launch, closed_url):
    configure(**{"server": closed_url, "proxy-url": api.url})
    assert launch("ls", "-oname").communicate() == (LISTED, "")


def test_the_api_server_is_asked_to_compress_its_answers(api, launch):
    assert launch("ls").wait() == 0
    assert api.last_headers["Accept-Encoding"] == "gzip"


def test_a_credential_plugin_can_prompt_at_the_terminal_and_runs_once(api, configure, launch):
    configure(credential_plugin("printf 'Code: ' >&2; read -r token", interactive="Always"))
    api.add(session("other"))
    ours, theirs = pty.openpty()
    # As a shell does, `setsid` makes the command the terminal's foreground job.
    command = ("--ctty", PROGRAMS / "kubectl-agent", "suspend", "task", "other")
    process = launch(*command, program="setsid", stdin=theirs)
    assert process.stderr.read(6) == "Code: "
    os.write(ours, b"typed\n")
    assert (process.communicate()[1], process.returncode) == ("", 0)
    assert api.last_headers["Authorization"] == "Bearer typed"
    for end in (ours, theirs):
        os.close(end)


def test_a_failed_credential_plugin_is_shown_with_the_next_step(configure, launch):
    configure(credential_plugin("echo 'Your login has expired.' >&2; exit 3"))
    _, err = (process := launch("ls")).communicate()
    assert process.returncode == 1
    assert err.splitlines() == [
        "Your login has expired.",
        "error: kubectl could not get your credentials: exec: executable sh failed with exit code 3",
        "Log in again, or check --context.",
    ]


def test_an_unknown_context_is_named(launch):
    _, err = (process := launch("ls", "--context", "nowhere")).communicate()
    assert process.returncode == 1
    assert "nowhere" in err
    assert len(err.splitlines()) == 2


def test_a_missing_kubectl_is_named_and_help_works_without_it(launch, environment):
    environment["PATH"] = str(PROGRAMS)
    assert "kubectl is not on PATH" in launch("ls").communicate()[1]
    assert launch("ls", "--help").communicate()[0].startswith("usage: kubectl agent ls")


def test_a_cluster_that_is_down_is_reported_in_two_lines(launch, closed_url):
    _, err = launch("ls", "--server", closed_url).communicate()
    assert err.startswith("error: The cluster did not answer")
    assert len(err.splitlines()) == 2


def test_a_tmpdir_that_cannot_be_written_is_named(launch, environment):
    environment["TMPDIR"] += "/absent"
    assert f"Cannot write in {environment['TMPDIR']}. Set TMPDIR" in launch("ls").communicate()[1]


def test_no_other_user_can_reach_the_proxy_whatever_the_umask(api, launch, environment):
    launch("ls", "--watch", umask=0)
    api.until(lambda: api.watches)
    [folder], [pid] = Path(environment["TMPDIR"]).iterdir(), proxies(environment)
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert (folder / "api").is_socket()
    tcp = [
        line.split()
        for name in ("tcp", "tcp6")
        for line in Path(f"/proc/{pid}/net/{name}").read_text().splitlines()
    ]
    listening = {f"socket:[{row[9]}]" for row in tcp if row[3] == "0A"}
    assert listening, "The fake API's own port is listed."
    assert not listening & {str(fd.readlink()) for fd in Path(f"/proc/{pid}/fd").iterdir()}


@pytest.mark.parametrize("arguments", ["ls", "show absent", "ls --nope"])
def test_the_proxy_is_gone_when_the_command_exits(launch, environment, arguments):
    launch(*arguments.split()).wait()
    assert (proxies(environment), list(Path(environment["TMPDIR"]).iterdir())) == ([], [])


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_stops_the_proxy_and_ends_the_command_quietly(api, launch, environment, send, number):
    process = launch("ls", "--watch", start_new_session=True)
    api.until(lambda: api.watches)
    assert proxies(environment)
    send(process.pid, number)
    assert (process.communicate(), process.returncode) == (("", ""), 128 + number)
    assert (proxies(environment), list(Path(environment["TMPDIR"]).iterdir())) == ([], [])


def test_a_signal_that_another_thread_receives_ends_the_command_too(api, launch):
    process = launch("ls", "--watch")
    api.until(lambda: api.watches)
    threads = {int(each.name) for each in Path(f"/proc/{process.pid}/task").iterdir()}
    os.kill(max(threads - {process.pid}), signal.SIGTERM)  # Linux offers it to that thread first.
    try:
        assert process.wait(30) == 128 + signal.SIGTERM
    finally:
        process.kill()


def test_a_closed_pipe_stops_the_proxy_and_ends_the_command_quietly(api, launch, environment):
    process = launch("ls", "--watch")
    api.until(lambda: api.watches)
    process.stdout.close()
    api.add(session())
    assert (process.stderr.read(), process.wait()) == ("", 128 + signal.SIGPIPE)
    assert (proxies(environment), list(Path(environment["TMPDIR"]).iterdir())) == ([], [])


def test_sigkill_leaves_no_proxy_running(api, launch, environment):
    process = launch("ls", "--watch")
    api.until(lambda: api.watches)
    assert proxies(environment)
    process.kill()
    wait_until(lambda: not proxies(environment), "the proxy to end", timeout=30, every=0.01)


def test_ctrl_c_does_not_wait_for_a_cluster_that_hangs(api, launch, environment):
    api.add(session("one"), session("two"))
    with api.lock:  # The fake API answers nothing while its lock is held.
        process = launch("kill", "one", "two")
        wait_until(lambda: api.requests, "a request", every=0.01)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 128 + signal.SIGINT
    assert proxies(environment) == []
