"""The options and argument types that the verbs share. It uses argparse, so the CLI needs no dependency."""

import argparse
import re
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn, Self

from agentsession.cli.errors import USAGE_ERROR, CliError
from agentsession.cli.kube.proxy import CONNECTION_FLAGS
from agentsession.domain.durations import parse_duration


class VerbParser(argparse.ArgumentParser):
    """Parses one verb's arguments, among them the connection flags that every verb takes."""

    def __init__(self, verb: str, description: str | None) -> None:
        super().__init__(
            f"kubectl agent {verb}",
            description=description,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        self.set_defaults(all_namespaces=False, selector=None)
        shared = self.add_argument_group("connection options, as in kubectl (others, such as --as, work too)")
        shared.add_argument("-n", "--namespace", help="by default, the context's namespace")
        shown = {"--context": "the kubeconfig context to use", "--kubeconfig": "the kubeconfig file to use"}
        for flag in CONNECTION_FLAGS:
            shared.add_argument(flag, help=shown.get(flag, argparse.SUPPRESS))

    @classmethod
    def for_verb(cls, verb: str) -> Self:
        module = import_module(f"agentsession.cli.verbs.{verb}")
        parser = cls(verb, module.__doc__)
        module.configure(parser)
        parser.set_defaults(run=module.run)
        return parser

    def error(self, message: str) -> NoReturn:
        self.exit(USAGE_ERROR, f"error: {message}\nSee `{self.prog} --help`.\n")

    def parse(self, arguments: Sequence[str]) -> argparse.Namespace:
        """Accepts options in any position. Whatever follows `--` is added to the verb's `words`."""
        cut = arguments.index("--") if "--" in arguments else len(arguments)
        parsed = self.parse_intermixed_args(arguments[:cut])
        if rest := arguments[cut + 1 :]:
            if "words" not in parsed:
                self.error(f"unrecognized arguments: {' '.join(rest)}")
            parsed.words = [*parsed.words, *rest]
        return parsed

    def add_session(self) -> None:
        self.add_argument("name", type=session_name, metavar="SESSION")

    def add_sessions(self) -> None:
        self.add_argument("names", nargs="*", type=session_name, metavar="SESSION", default=[])
        self.add_selector()

    def add_selector(self) -> None:
        """Adds -l, and -A to widen it."""
        self.add_argument("-l", "--selector", help="select sessions by label")
        self.add_all_namespaces()

    def add_all_namespaces(self) -> None:
        self.add_argument("-A", "--all-namespaces", action="store_true", help="in every namespace")

    def add_output(self, *formats: str) -> None:
        self.add_argument("-o", "--output", choices=formats, type=str.lower, help="the output format")

    def add_flag(self, *names: str, help: str) -> None:  # noqa: A002
        self.add_argument(*names, action="store_true", help=help)


def session_name(text: str) -> str:
    return _name(text, "session", "ags")


def project_name(text: str) -> str:
    return _name(text, "project", "agp")


def _name(text: str, what: str, short: str) -> str:
    """Validates an object's name. It also accepts `KIND/NAME`, which `-o name` prints."""
    kind, _, name = text.strip().lower().rpartition("/")
    if kind and kind.partition(".")[0] not in (short, f"agent{what}", f"agent{what}s"):
        raise argparse.ArgumentTypeError(f"{text!r} is not a {what}. Give its namespace with -n")
    if not re.fullmatch(r"[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?", name):
        raise argparse.ArgumentTypeError(f"{text[:70]!r} is not a name: use letters, digits and '-'")
    return name


def seconds(text: str) -> int:
    """Parses a duration such as `1h30m`. A bare number means seconds."""
    duration = parse_duration(f"{text}s" if text.isdecimal() else text.lower())
    if duration is None:
        raise argparse.ArgumentTypeError(f"{text!r} is not a duration such as 90s, 1h30m or 7d")
    return int(duration.total_seconds())


def read_text(words: Sequence[str], path: str | None, limit: int, what: str) -> str:
    """Returns the text given as words, in a file or on standard input (`-`). `limit` counts characters."""
    if words and path:
        raise CliError(f"Give the {what} either as words or with --file, not both.")
    text = " ".join(words)
    if path or text == "-":
        source = path if path and path != "-" else sys.stdin.fileno()
        try:
            with open(source, encoding="utf-8-sig", closefd=source == path) as file:
                text = file.read(limit + 1)
        except OSError as error:
            raise CliError(
                f"Cannot read the {what} from {path}: {error.strerror}. Check the path."
            ) from error
        except UnicodeDecodeError as error:
            raise CliError(f"{path or 'The input'} is not UTF-8 text. Save it as UTF-8.") from error
    if len(text) > limit:
        raise CliError(f"The {what} is longer than {limit:,} characters. Put the rest in the repository.")
    return text.strip()
