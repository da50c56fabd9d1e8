"""Installing the peers, and running a job in a process of its own."""

import json
import subprocess
import sys
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parent.parent
PEERS = ROOT / ".peers"


def _pip(python, *arguments):
    subprocess.run([python, "-m", "pip", "install", "--quiet", *arguments], check=True)


@cache
def pybkt_python():
    """pyBKT needs older libraries than we do, and its wheel lacks the C++ build."""
    home = PEERS / "pybkt"
    python = home / "bin" / "python"
    if not any(home.rglob("E_step*.so")):
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        _pip(python, "scikit-learn==1.7.2", "pandas==2.3.3", "numpy==2.2.6")
        _pip(python, "requests", "setuptools", "wheel")
        _pip(python, "--no-binary", "pybkt", "--no-build-isolation", "pybkt==1.4.3")
    if not any(home.rglob("E_step*.so")):
        sys.exit("pyBKT fell back to pure Python. Install a C++ compiler and delete .peers/.")
    return python


@cache
def pykt_source():
    if not (PEERS / "pykt" / "pykt").exists():
        _pip(sys.executable, "--no-deps", "--target", PEERS / "pykt", "pykt-toolkit==0.0.38")
    return str(PEERS / "pykt")


def run_job(name, python=sys.executable, **arguments):
    command = [python, "-m", f"benchmarks.jobs.{name}", json.dumps(arguments)]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{name} failed with {arguments}:\n{done.stderr}")
    return json.loads(done.stdout.splitlines()[-1])
