"""How the client reports failed requests, and which it retries."""

import pytest

from agentsession.cli.errors import RequestCancelledError
from agentsession.cli.kube.cluster import SESSIONS, Cluster
from tests.cli.samples import pod, session


@pytest.mark.parametrize(
    ("failure", "expected"),
    [
        ((401, "Unauthorized"), "Log in again"),
        ((403, 'User "viewer" cannot list resource'), "kubectl agent doctor"),
        ((404, "404 page not found"), "not installed"),
        ((503, "etcd is down"), "etcd is down"),
    ],
)
def test_a_rejected_request_is_reported_with_the_next_step(api, agent, failure, expected):
    api.failures.append(failure)
    assert expected in agent("ls").err


def test_a_throttled_request_is_retried(api, agent):
    api.add(session())
    api.failures.append((429, "too many requests"))
    assert "task" in agent("ls").out


def test_a_log_that_breaks_off_is_an_error(api, agent):
    api.add(session())
    api.put("pods", pod())
    api.cuts_logs = True
    ran = agent("logs", "task")
    assert (ran.code, ran.err.splitlines()[0]) == (
        1,
        "error: The cluster did not answer: the connection was closed",
    )


def test_cancelling_ends_a_forks_running_and_later_requests_and_no_others(api, proxy, meanwhile):
    def cancel():
        api.until(lambda: api.watches)
        fork.cancel()

    cluster, path = Cluster(proxy), SESSIONS.path("demo")
    fork = cluster.fork()
    meanwhile(cancel)
    with pytest.raises(RequestCancelledError):
        list(fork.stream(path, None, watch=1, resourceVersion="0"))
    with pytest.raises(RequestCancelledError):
        list(fork.items(path))
    assert list(cluster.items(path)) == []
