"""A pipeline that extends another."""

from pathlib import Path

import pytest

from support import ROOT, command_json, refusal

DEMO = ROOT / "examples" / "demo.onnx"


def write(path: Path, text: str) -> Path:
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path


def test_it_changes_only_the_keys_that_it_sets(folder: Path) -> None:
    write(folder / "base" / "a.ini", "[pipeline]\nextends = pipeline\n[bulk]\nmax_forward = 2\n")
    write(folder / "base" / "b.ini", "[conv]\ntails = false\n[pipeline]\nextends = a.ini\n")
    write(folder / "c.ini", "[pipeline]\nextends = base/b.ini\n[bulk]\nmax_forward = 1\n")
    plan = command_json("plan", DEMO, "--pipeline", "c.ini")
    by_hand = ["--set", "conv.tails=false", "--set", "bulk.max_forward=1"]
    assert plan == command_json("plan", DEMO, *by_hand)
    assert plan != command_json("plan", DEMO, *by_hand[:2])
    assert plan != command_json("plan", DEMO, *by_hand[2:])


@pytest.mark.parametrize(
    ("extends", "message"),
    [
        ("a.ini", "a.ini:2: pipelines extend each other in a circle"),
        ("referense", "a.ini:2: 'referense' is neither a file nor a shipped pipeline; did you"),
        ("gone.ini", "a.ini:2: there is no file gone.ini"),
        ("bad.ini", "bad.ini:3: there is no plugin 'opz'"),
    ],
)
def test_a_fault_is_named_in_the_file_that_holds_it(
    folder: Path, extends: str, message: str
) -> None:
    write(folder / "a.ini", f"[pipeline]\nextends = {extends}\n")
    write(folder / "bad.ini", "[pipeline]\n\nkernels = opz\n")
    assert message in refusal("plan", DEMO, "--pipeline", "a.ini")
