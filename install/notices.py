"""The terms of other people's code in a wheel, from Debian's copyright files."""

import re
import subprocess
from pathlib import Path
from typing import NamedTuple

COMMON_LICENSES = Path("/usr/share/common-licenses")


class Carried(NamedTuple):
    """A place in the wheel, and the installed file that it was copied or compiled from."""

    place: str
    origin: Path


# What a static archive or a header puts inside Plait's own files.
COMPILED_IN = {
    "libgcc-12-dev": "all that is compiled",
    "libinih-dev": "plait/lib/libplait.so.1",
    "libnanopb-dev": "plait/lib/plait/plugins/onnx.so",
    "libtcc-dev": "plait/lib/plait/plugins/fuser_cpu.so",
    "libxxhash-dev": "plait/lib/libplait-sdk.a, and all that links it",
}

PREFACE = """\
Other people's code in this wheel

Plait's own terms are in LICENSE and NOTICE. The code below comes from Debian's packages, unchanged
but for the names and search paths of shared libraries. Each entry gives the command that fetches
its source on Debian; versions that have left Debian's mirrors are kept in its snapshot archive.
A copyright file covers a whole source package, of which the wheel holds only a library.

libtcc is under the GNU Lesser General Public License, and is linked statically into
plait/lib/plait/plugins/fuser_cpu.so alone. You may change it, relink that plugin, and debug the
result. With your libtcc.a in DIR, and in Plait's source distribution of this version:

    LDFLAGS=-LDIR meson setup build
    ninja -C build plugins/fuser_cpu.so

Then copy build/plugins/fuser_cpu.so over the installed file.
"""


def dpkg_query(*words: str) -> str:
    return subprocess.check_output(["dpkg-query", *words], text=True)


def package_of(library: Path) -> str:
    """dpkg may know a file in /usr/lib as one in /lib."""
    return dpkg_query("--search", f"*/{library.relative_to('/usr')}").partition(":")[0]


def section(title: str, text: str) -> str:
    return f"\n{'=' * 100}\n{title}\n\n{text.rstrip()}\n"


def entry(package: str, place: str) -> str:
    source = dpkg_query("--show", "--showformat=${source:Package}=${source:Version}", package)
    terms = Path("/usr/share/doc", package, "copyright").read_text("utf-8")
    return section(f"{package}, in {place}\nSource: apt-get source {source}", terms)


def notices(carried: list[Carried]) -> str:
    """Each package's copyright file, and then the licences that those only refer to."""
    places = [*COMPILED_IN.items(), *((package_of(origin), place) for place, origin in carried)]
    entries = "".join(entry(package, place) for package, place in sorted(places))
    cited = set(re.findall(rf"{COMMON_LICENSES}/([\w.-]*\w)", entries))
    licences = [COMMON_LICENSES / name for name in sorted(cited)]
    return PREFACE + entries + "".join(section(str(path), path.read_text()) for path in licences)
