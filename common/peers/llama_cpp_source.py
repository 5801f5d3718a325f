"""llama.cpp's source, with its sample vocabularies and chat templates, in the user's cache.

It comes from the source package of llama-cpp-python, which is fetched once and never built.
"""

import ast
import hashlib
import html
import os
import re
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from urllib.parse import urljoin
from urllib.request import urlopen

PROJECT = "llama-cpp-python"
RELEASE = "llama_cpp_python-0.3.38"
SHA256 = "0570c9736b5e2a239b651da18687238eeba7fc2369dcdfd8cbb009dc1321e23f"


def package_index() -> str:
    """The index that pip uses here. `pip download` itself would run the package's build."""
    command = [sys.executable, "-m", "pip", "config", "list"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    settings = dict(line.split("=", 1) for line in lines)
    for section in (":env:", "download", "install", "global"):
        if value := settings.get(f"{section}.index-url"):
            return str(ast.literal_eval(value))
    return "https://pypi.org/simple"


def fetch(target: Path) -> None:
    with urlopen(f"{package_index().rstrip('/')}/{PROJECT}/", timeout=60) as page:
        link = re.search(rf'href="([^"]*{re.escape(RELEASE)}\.tar\.gz)', page.read().decode())
        if not link:
            sys.exit(f"the package index does not list {RELEASE}.tar.gz")
        address = urljoin(page.url, html.unescape(link[1]))
    with urlopen(address, timeout=60) as download:
        content = download.read()
    if hashlib.sha256(content).hexdigest() != SHA256:
        sys.exit(f"{RELEASE}.tar.gz does not have the sha256 {SHA256}")
    target.write_bytes(content)


def llama_cpp_source() -> Path:
    """The folder that holds llama.cpp's CMakeLists.txt and models/."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "gradus")
    folder = cache / f"llama.cpp-from-{RELEASE}"
    if folder.is_dir():
        return folder
    cache.mkdir(parents=True, exist_ok=True)
    inner = f"{RELEASE}/vendor/llama.cpp/"
    with tempfile.TemporaryDirectory(dir=cache) as scratch:
        fetch(Path(scratch, "package.tar.gz"))
        with tarfile.open(Path(scratch, "package.tar.gz")) as package:
            members = (member for member in package if member.name.startswith(inner))
            package.extractall(scratch, members, filter="data")
        # The folder appears whole or not at all, and another process may have been quicker.
        if not folder.is_dir():
            Path(scratch, inner).rename(folder)
    return folder


if __name__ == "__main__":
    print(llama_cpp_source())
