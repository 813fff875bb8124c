"""Durations and sizes, as manifests and the API server write them."""

import re
from datetime import timedelta

import pytest
from pydantic import ValidationError

from agentsession.domain.durations import DURATION, format_duration
from agentsession.domain.resources.schema import in_bytes
from tests.decide.given import span


@pytest.mark.parametrize(
    "text, seconds, spelled",
    [
        ("0s", 0, "0s"),
        ("90s", 90, "1m30s"),
        ("1h30m", 5400, "1h30m"),
        ("30m1h", 5400, "1h30m"),
        ("1d", 86400, "24h"),
    ],
)
def test_a_duration_is_parsed_and_formatted(text, seconds, spelled):
    assert (span(text), format_duration(span(text))) == (timedelta(seconds=seconds), spelled)


@pytest.mark.parametrize("text", ["7d", "99999d", "999999d999999d999999d999999d"])
def test_any_duration_that_the_api_accepts_can_be_stored_and_read_again(text):
    assert re.match(DURATION, format_duration(span(text)))
    assert span(format_duration(span(text))) == span(text)


@pytest.mark.parametrize("text", ["", "soon", "5x"])
def test_other_text_is_no_duration(text):
    with pytest.raises(ValidationError):
        span(text)


@pytest.mark.parametrize(
    "quantity, size",
    [
        ("10Gi", 10 * 2**30),
        ("1.5Gi", 1536 * 2**20),
        ("1536Mi", 1536 * 2**20),
        ("1Ti", 2**40),
        ("500M", 500_000_000),
        ("2k", 2000),
        ("1073741824", 2**30),
        pytest.param("1181116006400m", 1181116006, id="1.1Gi as the API server stores it"),
    ],
)
def test_a_size_in_bytes(quantity, size):
    assert in_bytes(quantity) == size
