"""A repository's address, however a person wrote it."""

import pytest

from agentsession.domain.repository import Repository
from tests.decide.given import project, table


@pytest.mark.parametrize(
    "url",
    [
        "https://github.com/acme/shop",
        "https://github.com/acme/shop.git",
        "https://github.com/acme/shop/",
        "https://github.com/acme/shop.git/",
        "https://github.com/acme/shop\r\n",
        "HTTPS://GitHub.com/Acme/Shop",
        "https://github.com:443/acme/shop",
        "https://git@github.com/acme/shop",
        "git@github.com:acme/shop.git",
        "git@github.com:/acme/shop",
        "ssh://git@github.com/acme/shop.git",
        "ssh://git@github.com:22/acme/shop",
    ],
)
def test_every_spelling_is_the_same_repository(url):
    found = Repository.parse(url)
    assert (found.origin, found.identity) == ("https://github.com", "https://github.com/acme/shop")
    assert (found.full_name.lower(), found.gate_path.lower()) == ("acme/shop", "/github.com/acme/shop")
    assert project(repository={"url": url, "secretName": "git"}).forge_type == "github"


def test_a_servers_own_scheme_port_prefix_and_letter_case_are_kept():
    found = Repository.parse("http://Git.Example.com:3000/gitea/Acme/Shop.git")
    assert (found.url, found.full_name) == ("http://git.example.com:3000/gitea/Acme/Shop.git", "Acme/Shop")


@table(
    "url, forge, expected",
    {
        "another host has none": ("https://git.example.com/acme/shop", {}, "none"),
        "nor has a look-alike": ("https://github.com.example.com/acme/shop", {}, "none"),
        "unless it is named": ("https://git.example.com/acme/shop", {"type": "gitea"}, "gitea"),
        "github.com can do without": ("https://github.com/acme/shop", {"type": "none"}, "none"),
    },
)
def test_the_forge_is_github_on_github_com_and_otherwise_as_named(url, forge, expected):
    assert project(repository={"url": url, "secretName": "git"}, forge=forge).forge_type == expected


@pytest.mark.parametrize("url", ["https://[forge.example/acme/shop", "https://forge\u2100.example/acme/shop"])
def test_a_mistyped_host_is_kept_for_whoever_connects_to_report(url):
    assert Repository.parse(url).url == url
