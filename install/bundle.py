"""Turns the wheel that pip would build on Debian into one that carries its native libraries.

Usage: python install/bundle.py WHEEL FOLDER
"""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from tempfile import TemporaryDirectory

from notices import Carried, notices

SYSTEM = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH"))
OLDEST_PYTHON = "cp310"  # see python/stable_abi.h

# A process has one library of each name. Under its own, this one is also oneDNN's and PyTorch's,
# so that there is one pool of threads.
OPENMP = "libgomp.so.1"

# auditwheel renames what it copies, and cannot see what a plugin opens by name.
OPENED_LATE = ["libdnnl.so.2", "libpcre2-8.so.0"]

LEFT_OUT = [
    "image.so.tiff.codec",  # Debian's libtiff needs libjbig, which is under the GPL
    "mpi.so.transport",  # it must be built for the MPI whose mpirun starts it
]


def run(*words: str | Path) -> None:
    # CUDA and others bring copies of Debian's libraries, under other terms.
    environment = {**os.environ, "LD_LIBRARY_PATH": str(SYSTEM)}
    subprocess.run(words, check=True, env=environment, stdout=subprocess.DEVNULL)


def only_entry(folder: Path) -> Path:
    (entry,) = folder.iterdir()
    return entry


def unpack(wheel: Path, folder: Path) -> Path:
    run("wheel", "unpack", wheel, "--dest", folder)
    return only_entry(folder)


def pack(tree: Path, folder: Path) -> Path:
    folder.mkdir()
    run("wheel", "pack", tree, "--dest-dir", folder)
    return only_entry(folder)


def is_linked(path: Path) -> bool:
    return path.is_file() and path.read_bytes().startswith(b"\x7fELF")


def add_named_libraries(package: Path) -> None:
    """Copies in those that keep their names, and has everything look for libraries there."""
    lib = package / "lib"
    for name in (OPENMP, *OPENED_LATE):
        shutil.copy(SYSTEM / name, lib / name)
    for name in LEFT_OUT:
        (lib / "plait/plugins" / name).unlink()
    for path in filter(is_linked, package.rglob("*")):
        search = Path("$ORIGIN", os.path.relpath(lib, path.parent))
        run("patchelf", "--force-rpath", "--set-rpath", search, path)


def add_notices(tree: Path) -> None:
    carried = [Carried(f"plait/lib/{name}", SYSTEM / name) for name in (OPENMP, *OPENED_LATE)]
    for path in sorted(tree.glob("plait.libs/*")):
        original = re.sub(r"-[0-9a-f]{8}(?=\.)", "", path.name)
        carried.append(Carried(f"plait.libs/{path.name}", SYSTEM / original))
    (metadata,) = tree.glob("*.dist-info/METADATA")
    (metadata.parent / "licenses/THIRD-PARTY").write_text(notices(carried), "utf-8")
    both = "License-File: NOTICE\nLicense-File: THIRD-PARTY\n"
    metadata.write_text(
        metadata.read_text("utf-8").replace("License-File: NOTICE\n", both), "utf-8"
    )


def bundle(wheel: Path, work: Path) -> Path:
    tree = unpack(wheel, work / "plain")
    add_named_libraries(tree / "plait")
    wheel = pack(tree, work / "filled")
    run("auditwheel", "repair", wheel, "--exclude", OPENMP, "--wheel-dir", work / "repaired")
    tree = unpack(only_entry(work / "repaired"), work / "whole")
    add_notices(tree)
    run("wheel", "tags", "--remove", "--python-tag", OLDEST_PYTHON, pack(tree, work / "done"))
    return only_entry(work / "done")


if __name__ == "__main__":
    plain, folder = sys.argv[1:]
    with TemporaryDirectory() as temporary:
        print(shutil.copy(bundle(Path(plain), Path(temporary)), folder))
