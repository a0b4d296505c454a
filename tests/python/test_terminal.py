"""The command as a person meets it: help, the manual page, completion, colour and progress."""

import os
import pty
import re
import subprocess
from typing import Any

import pytest

from support import BUILD, ROOT, command

DEMO = ROOT / "examples" / "demo.onnx"
NAMES = re.findall(r"^  ([a-z-]+)  ", command("--help").stdout, re.MULTILINE)


@pytest.mark.parametrize("name", NAMES)
def test_each_command_has_help_with_examples(name: str) -> None:
    text = command(name, "--help").stdout
    assert f"plait {name}" in text.partition("Examples:")[2]
    assert command("help", name).stdout == text


def test_a_mistyped_command_gets_a_suggestion() -> None:
    assert "did you mean 'bench'" in command("bnech", status=2).stderr


def test_the_manual_page_holds_every_command_and_flag() -> None:
    words = ["groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=300n"]
    page = subprocess.run(
        words, input=command("manual").stdout, capture_output=True, text=True, check=True
    )
    assert page.stderr == ""
    assert len(NAMES) > 12
    for name in NAMES:
        assert f"plait {name}" in page.stdout
        flags = re.findall(r"^ +(?:-., )?(--[a-z-]+)", command(name, "--help").stdout, re.MULTILINE)
        assert {flag for flag in flags if flag not in page.stdout} <= {"--help", "--usage"}


@pytest.mark.parametrize(
    ("line", "offers"),
    [
        ("plait b", ["bench", "bisect"]),
        ("plait bench m.onnx --pro", ["--profile"]),
        ("plait run m.onnx --pipeline ref", ["reference"]),
        ("plait run m.onnx --set conv.w", ["conv.winograd="]),
        ("plait run m", []),
    ],
)
def test_bash_completes_commands_flags_pipelines_and_keys(line: str, offers: list[str]) -> None:
    # As bash asks: the registered command, with the program, the word and the one before it.
    script = """
        eval "$(plait completion bash)"
        eval "set -- $(complete -p plait)"
        words=($LINE)
        COMP_LINE="$LINE later" COMP_POINT=${#LINE} $5 plait "${words[-1]}" "${words[-2]}"
    """
    environment = {"PATH": f"{BUILD / 'cli'}:{os.environ['PATH']}", "LINE": line}
    assert (
        subprocess.check_output(["bash", "-ec", script], env=environment, text=True).split()
        == offers
    )


def on_a_terminal(*words: object, status: int = 0, **environment: Any) -> bytes:
    """What the command writes to a standard error that is a terminal."""
    ours, theirs = pty.openpty()
    command(*words, status=status, stderr=theirs, env={"TERM": "xterm", **environment})
    os.write(theirs, b"$")
    shown = b""
    while not shown.endswith(b"$"):
        shown += os.read(ours, 1 << 16)
    os.close(ours)
    os.close(theirs)
    return shown[:-1]


def test_only_a_terminal_gets_colour() -> None:
    assert b"\033[1;31mplait: " in on_a_terminal("run", "gone.onnx", status=1)
    assert b"31m" not in on_a_terminal("run", "gone.onnx", status=1, NO_COLOR="1")
    assert b"\033" not in on_a_terminal("run", "gone.onnx", status=1, TERM="dumb")
    assert "\033" not in command("run", "gone.onnx", status=1).stderr


def test_only_a_terminal_gets_progress_and_it_is_cleared() -> None:
    words = ["bench", DEMO, "--seconds", 0.01]
    assert on_a_terminal(*words).endswith(b"timing, for about 0.01 s\r\033[K")
    assert command(*words).stderr == ""
