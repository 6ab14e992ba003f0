"""Run Python in a subprocess."""

import os
import subprocess
import sys

from tests.helpers.paths import ROOT

COMPILATION_NOTICE = "rulealg: compiling kernels"


def run_python(*arguments, cwd=ROOT, **variables):
    """Run Python with `arguments` and extra environment `variables`, assert success, and return the process."""
    environment = {name: str(value) for name, value in (os.environ | variables).items()}
    process = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, cwd=cwd, env=environment)
    assert process.returncode == 0, process.stdout + process.stderr
    return process
