"""Tests which refusals are permanent: only those of an invalid object."""

import pytest

from agentsession.adapters.kubernetes.api import ApiError
from agentsession.adapters.kubernetes.refusals import refusals
from agentsession.ports import CreateRefusedError
from tests.decide.given import table


@table(
    "status, message, reason, permanent",
    {
        "an invalid pod": (
            422,
            'Pod "fix" is invalid: spec.nodeSelector: Invalid value',
            "pod_refused",
            True,
        ),
        "an invalid pod with `denied` in its name": (
            422,
            'Pod "fix-access-denied" is invalid: spec: Invalid value',
            "pod_refused",
            True,
        ),
        "a field of the wrong type": (
            400,
            'Pod in version "v1" cannot be handled as a Pod: json: cannot unmarshal string',
            "pod_refused",
            True,
        ),
        "a quota": (
            403,
            'pods "fix" is forbidden: exceeded quota: team, requested: pods=1',
            "quota_exceeded",
            False,
        ),
        "Pod Security": (
            403,
            'pods "fix" is forbidden: violates PodSecurity "restricted:latest"',
            "pod_refused",
            False,
        ),
        "an admission policy": (
            422,
            "pods \"fix\" is forbidden: ValidatingAdmissionPolicy 'a' with binding 'b' denied request: "
            "the image is invalid",
            "pod_refused",
            False,
        ),
        "an admission webhook": (
            422,
            'admission webhook "policy.example.com" denied the request: the image is invalid',
            "pod_refused",
            False,
        ),
        "a webhook that is down": (
            500,
            "failed calling webhook: connection refused",
            "pod_refused",
            False,
        ),
    },
)
def test_a_refusal_is_classified_and_keeps_the_api_servers_message(status, message, reason, permanent):
    with pytest.raises(CreateRefusedError) as caught, refusals():
        raise ApiError(status, message)
    assert (caught.value.refusal.cause, caught.value.refusal.permanent) == ((reason, message), permanent)


def test_being_throttled_is_not_a_refusal():
    with pytest.raises(ApiError), refusals():
        raise ApiError(429, "Too many requests")
