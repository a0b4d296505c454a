"""The SDK is one name space."""

import subprocess

from support import ROOT


def test_a_plugin_can_include_every_header_at_once() -> None:
    headers = sorted([*(ROOT / "abi").rglob("*.h"), *(ROOT / "sdk").rglob("*.h")])
    public = [h for h in headers if h.parent.name != "cuda" and "Private to" not in h.read_text()]
    source = "".join(f'#include "{header}"\n' for header in public)
    flags = ["-fsyntax-only", "-D_GNU_SOURCE", f"-I{ROOT}", f"-I{ROOT / 'abi'}"]
    subprocess.run(["cc", *flags, "-xc", "-"], input=source, text=True, check=True)
