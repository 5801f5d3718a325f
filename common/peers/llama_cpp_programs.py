"""conda-forge's build of llama.cpp, in the user's cache. It has no AVX code, so never time it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

BUILD = "9222"


def llama_cpp_programs() -> Path | None:
    """The folder that holds llama-quantize, or None where there is no conda to install it with."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "gradus")
    prefix = cache / f"llama.cpp-{BUILD}"
    if not (prefix / "installed").exists():
        conda = shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda")
        if not conda:
            return None
        print(f"installing llama.cpp from conda-forge into {prefix} (about 1 GiB)", file=sys.stderr)
        shutil.rmtree(prefix, ignore_errors=True)
        channel = ["--override-channels", "--channel", "conda-forge"]
        package = f"llama.cpp={BUILD}=cpu*"
        run(conda, "create", "--yes", "--prefix", prefix, *channel, package)
        (prefix / "installed").touch()
    return prefix / "bin"


def run(*words: object) -> None:
    """Quietly, unless the program fails, which ends the script."""
    command = list(map(str, words))
    process = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if process.returncode != 0:
        sys.exit(f"{' '.join(command)} failed:\n{process.stdout}{process.stderr}")
