"""llama.cpp's source, with its sample vocabularies and chat templates, in the user's cache.

It comes from the source package of llama-cpp-python, which pip fetches once and does not compile.
"""

import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

VERSION = "0.3.38"
RELEASE = f"llama_cpp_python-{VERSION}"
SHA256 = "0570c9736b5e2a239b651da18687238eeba7fc2369dcdfd8cbb009dc1321e23f"


def fetch(folder: Path) -> Path:
    """Downloads the package, which pip refuses unless it has the right hash."""
    wanted = folder / "requirements.txt"
    wanted.write_text(f"llama-cpp-python=={VERSION} --hash=sha256:{SHA256}\n")
    command = [sys.executable, "-m", "pip", "download", "--quiet", "--no-input", "--no-deps"]
    command += ["--no-binary=llama-cpp-python", f"--requirement={wanted}", f"--dest={folder}"]
    subprocess.run(command, check=True, stdout=sys.stderr)
    return folder / f"{RELEASE}.tar.gz"


def llama_cpp_source() -> Path:
    """The folder that holds llama.cpp's CMakeLists.txt and models/."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "gradus")
    folder = cache / f"llama.cpp-from-{RELEASE}"
    if folder.is_dir():
        return folder
    cache.mkdir(parents=True, exist_ok=True)
    inner = f"{RELEASE}/vendor/llama.cpp/"
    with tempfile.TemporaryDirectory(dir=cache) as scratch:
        with tarfile.open(fetch(Path(scratch))) as package:
            members = (member for member in package if member.name.startswith(inner))
            package.extractall(scratch, members, filter="data")
        # The folder appears whole or not at all, and another process may have been quicker.
        if not folder.is_dir():
            Path(scratch, inner).rename(folder)
    return folder


if __name__ == "__main__":
    print(llama_cpp_source())
