"""The stored baseline of the plugin ABI and the embedding API, and holding headers against it.

Run this file to renew tests/abi from the headers as they are now. After a release that is only for
additions: the frozen headers then stay, and only the baseline moves.
"""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
BASELINE = ROOT / "tests/abi/baseline.xml"
FROZEN = ROOT / "tests/abi/v1"
FOLDERS = [ROOT / "abi", ROOT / "kernel/include", ROOT / "tools/include"]


def gather(folder: Path) -> Path:
    """All public headers, as they are installed."""
    for source in FOLDERS:
        shutil.copytree(source, folder, dirs_exist_ok=True)
    return folder


def text_of(include: Path) -> str:
    text = "".join(path.read_text() for path in sorted(include.rglob("*.h")))
    return re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)


def includes(include: Path) -> str:
    return "".join(f"#include <{h.relative_to(include)}>\n" for h in sorted(include.rglob("*.h")))


def functions(include: Path) -> list[str]:
    return sorted(set(re.findall(r"^PLAIT_API [^;(]*?(\w+)\(", text_of(include), re.MULTILINE)))


def describe(include: Path, output: Path) -> Path:
    """libabigail sees what a library exports, so this builds one that exports a pointer to each
    public struct and function. Most structs are reached by no function of libplait's."""
    structs = re.findall(r"^(?:typedef )?struct (\w+) \{", text_of(include), re.MULTILINE)
    lines = [f"struct {name} *struct_{name};" for name in structs]
    lines += [f"__typeof__({name}) *function_{name};" for name in functions(include)]
    library = output.with_suffix(".so")
    build = ["cc", "-g", "-shared", "-fPIC", f"-I{include}", "-xc", "-", "-o", str(library)]
    subprocess.run(build, input=includes(include) + "\n".join(lines), text=True, check=True)
    plain = ["--no-corpus-path", "--no-comp-dir-path", "--no-show-locs", "--no-elf-needed"]
    plain += ["--no-architecture", "--type-id-style", "hash"]
    subprocess.run(["abidw", *plain, "--out-file", output, library], check=True)
    return output


def breaks(include: Path, scratch: Path) -> list[str]:
    """abidiff's findings, but for the one change that is allowed: fields at a struct's end. Its own
    suppression for those would hide every other change to the same struct."""
    now = describe(include, scratch / "now.xml")
    flags = ["--leaf-changes-only", "--no-added-syms", "--harmless", "--no-default-suppression"]
    done = subprocess.run(
        ["abidiff", *flags, BASELINE, now], capture_output=True, text=True, check=False
    )
    assert done.returncode & 3 == 0, done.stderr
    found, old_size = [], None
    for line in map(str.strip, done.stdout.splitlines()):
        if grown := re.fullmatch(r"type size changed from (\d+) to \d+ \(in bits\)", line):
            old_size = int(grown[1])
        elif added := re.fullmatch(r"'.*', at offset (\d+) \(in bits\).*", line):
            if old_size is None or int(added[1]) < old_size:
                found.append(line)
        elif re.fullmatch(r"'struct \w+.*' changed:", line):
            old_size = None
        elif line and not re.search(r"summary:|data member insertions?:$", line):
            found.append(line)
    return found


def constant_checks(frozen: Path) -> str:
    """Enumerations and macros leave no trace in a library, so the frozen ones are the record."""
    text = text_of(frozen)
    numbers = re.findall(r"\b(PLAIT_\w+) = (-?\d+)", text)
    numbers += re.findall(r"#define (PLAIT_(?!ABI_MINOR)\w+) ([\d(].*)", text)
    return "".join(f'_Static_assert({name} == {value}, "{name}");\n' for name, value in numbers)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(describe(gather(Path(folder, "include")), Path(folder, "abi.xml")), BASELINE)
    if not FROZEN.exists():
        shutil.copytree(ROOT / "abi", FROZEN)
