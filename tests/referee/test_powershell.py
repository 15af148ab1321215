"""`--format ps1` in real PowerShell, on Linux, with programs that only record their calls."""

import json
import sys

import pytest
from refereeing import conda_part
from support import gpuready, run

pytestmark = pytest.mark.full

MACHINE = ["--gpu", "RTX 3090", "--driver", "456.81", "--os", "windows10"]
RECORDER = f"""#!{sys.executable}
import json, os, pathlib, shutil, sys
with open(os.environ["CALLS"], "a") as calls:
    print(json.dumps([sys.argv, os.environ.get("CONDA_OVERRIDE_CUDA")]), file=calls)
if "--prefix" in sys.argv:
    prefix = pathlib.Path(sys.argv[sys.argv.index("--prefix") + 1])
    shutil.copy(sys.argv[0], prefix / "python.exe")
    for name in ("bin/ptxas.exe", "nvvm/libdevice/libdevice.10.bc"):
        file = prefix / "Lib/site-packages/nvidia/cuda_nvcc" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(name)
sys.exit(int(os.environ.get("STATUS", 0)))
"""
AWKWARD = [
    'pandas; python_version < "3.9"',
    """a; os_name != "it's \N{RIGHT SINGLE QUOTATION MARK}$(exit 9) `n %PATH% пакет\"""",
    "b; os_name != 'C:\\my dir\\\" x'",
    "c @ https://example.invalid/c\\",
]


@pytest.fixture
def powershell(tmp_path):
    folder = conda_part("powershell", "powershell")
    conda = tmp_path / "conda"
    conda.write_text(RECORDER)
    conda.chmod(0o755)

    def start(export, *argv, **changes):
        script = tmp_path / "setup.ps1"
        script.write_text(export.replace("\n", "\r\n"), "utf-16")  # as > leaves it
        settings = {"PATH": f"{tmp_path}:/usr/bin:/bin", "CALLS": tmp_path / "calls"}
        settings |= {"DOTNET_ROOT": folder / "lib/dotnet", "POWERSHELL_TELEMETRY_OPTOUT": 1}
        pwsh = [folder / "bin/pwsh", "-NoProfile", "-File", script]
        return run(*pwsh, *argv, cwd=tmp_path, **settings | changes)

    return start


def test_the_script_does_what_the_plan_says(powershell, tmp_path):
    plan = gpuready("plan", "tensorflow==2.4", *AWKWARD, *MACHINE, "--format", "ps1")
    prefix = tmp_path / "Мой [env] $x 'y'"
    result = powershell(plan["export"], prefix.name)
    assert result.returncode == 0, result.stderr
    calls = [json.loads(line) for line in (tmp_path / "calls").read_text().splitlines()]
    steps = json.loads(json.dumps(plan["steps"]).replace('"gpu-env', f'"{prefix}'))
    runs = [step for step in steps if step["kind"] == "run"]
    expected = [(step["argv"][1:], step["env"].get("CONDA_OVERRIDE_CUDA")) for step in runs]
    assert [(argv[1:], cuda) for argv, cuda in calls] == expected
    assert calls[-1][0][-len(AWKWARD) :] == AWKWARD
    startup = (prefix / "Lib/site-packages/gpuready_startup.py").read_bytes()
    assert b"\r" not in startup
    assert startup.endswith(b"\nconfigure()\npreload()\n")
    assert (prefix / "gpuready/cuda/bin/ptxas.exe").read_text() == "bin/ptxas.exe"
    assert powershell(plan["export"], prefix).returncode == 2


def test_it_stops_at_a_failure_or_without_conda(powershell, tmp_path):
    export = gpuready("plan", "tensorflow", *MACHINE, "--format", "ps1")["export"]
    result = powershell(export, PATH="/usr/bin:/bin")
    assert (result.returncode, result.stderr) == (3, "This script needs conda.\n")
    assert not (tmp_path / "gpu-env").exists()
    assert powershell(export, STATUS=4).returncode == 1
    assert len((tmp_path / "calls").read_text().splitlines()) == 1


def test_another_environments_kernel_and_the_users_files_stay(powershell, tmp_path):
    """A plan for Windows that is made on Linux has no kernel, so the test adds that step."""
    export = gpuready("plan", "tensorflow", *MACHINE, "--format", "ps1")["export"]
    kernel = '{"argv": ["gpu-env/python.exe"], "display_name": "T (k)"}'
    export += f"$planned = 'gpu-env'\nWrite-Kernel '{tmp_path}/k' '{kernel}'\n" * 2
    export += f"Write-File '{tmp_path}/k/notes' 'ours'\n"
    (tmp_path / "k").mkdir()
    for name in ["kernel.json", "notes"]:
        (tmp_path / "k" / name).write_text("mine")
    assert powershell(export, "env").returncode == 0
    assert (tmp_path / "k/kernel.json").read_text() == "mine"
    assert (tmp_path / "env/.gpuready/replaced/notes").read_text() == "mine"
    ours = json.loads((tmp_path / "k-2/kernel.json").read_text())
    assert ours == {"argv": [f"{tmp_path}/env/python.exe"], "display_name": "T (k-2)"}
    assert not (tmp_path / "k-3").exists()
