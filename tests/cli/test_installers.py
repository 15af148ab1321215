"""A plan's steps under the real pip and uv, on package indexes that hold a few empty wheels."""

import hashlib
import re
import shutil
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from support import GPUREADY, ROOT, TOOLS, gpuready, run

TOMORROW = "99.0"


def offer(index: Path, file: Path, attributes: str = "") -> None:
    folder = index / file.name.split("-")[0].lower().replace("_", "-")
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "index.html").open("a") as page:
        page.write(f'<a href="{file.as_uri()}" {attributes}>{file.name}</a>\n')


def publish(index: Path, name: str, version: str, *needs: str, described: bool = False) -> None:
    """PyTorch's index is `described`: it serves each wheel's metadata as a file of its own."""
    index.mkdir(exist_ok=True)
    file, info = index / f"{name}-{version}-py3-none-any.whl", f"{name}-{version}.dist-info"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    metadata += "".join(f"Requires-Dist: {need}\n" for need in needs)
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(f"{info}/METADATA", metadata)
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr(f"{info}/RECORD", f"{info}/METADATA,,\n{info}/WHEEL,,\n{info}/RECORD,,\n")
    Path(f"{file}.metadata").write_text(metadata)
    digest = hashlib.sha256(metadata.encode()).hexdigest()
    names = ["data-dist-info-metadata", "data-core-metadata"] if described else []
    offer(index, file, " ".join(f'{name}="sha256={digest}"' for name in names))


def only(index: Path) -> dict[str, object]:
    return {
        "PATH": f"{TOOLS}:/usr/bin:/bin",
        "PIP_CONFIG_FILE": "/dev/null",
        "PIP_INDEX_URL": index.as_uri(),
        "UV_DEFAULT_INDEX": index.as_uri(),
        "UV_NO_CONFIG": 1,
        "UV_CACHE_DIR": index.parent / "cache",
    } | dict.fromkeys(["PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS", "PIP_CONSTRAINT", "UV_CONSTRAINT"])


def environment(prefix: Path, pip: Path) -> Path:
    run(sys.executable, "-m", "venv", "--without-pip", prefix, check=True)
    (site,) = prefix.glob("lib/python*/site-packages")
    shutil.unpack_archive(pip, site, "zip")
    return prefix / "bin/python"


def installed(python: Path) -> dict[str, str]:
    folders = python.parents[1].glob("lib/python*/site-packages/*.dist-info")
    return dict(folder.stem.split("-") for folder in folders)


@pytest.fixture(scope="module")
def pips(tmp_path_factory: pytest.TempPathFactory) -> dict[str, Path]:
    folder = tmp_path_factory.mktemp("pips")
    versions = ["22.3.1", "23.0.1", "23.2.1"]
    for version in versions:
        run(sys.executable, "-m", "pip", "download", "-d", folder, f"pip=={version}", check=True)
    return {version: folder / f"pip-{version}-py3-none-any.whl" for version in versions}


@pytest.mark.parametrize("pip", ["22.3.1", "23.0.1"])
def test_an_old_pip_installs_from_pytorchs_index(
    tmp_path: Path, pips: dict[str, Path], pip: str
) -> None:
    usual, own, torch = tmp_path / "usual", tmp_path / "cu118", "torch==2.7.1+cu118"
    publish(own, "torch", "2.7.1+cu118", "typing-extensions>=4.10", described=True)
    publish(own, "typing_extensions", "4.12.2", described=True)
    publish(usual, "typing_extensions", "4.12.2")
    publish(usual, "numpy", "2.0.0")
    offer(usual, pips["23.2.1"])
    variants = (ROOT / "data/packages/torch/variants.toml").read_text()
    (tmp_path / "pytorch-variants.toml").write_text(
        variants.replace(tomllib.loads(variants)["index"], tmp_path.as_uri() + "/")
    )
    python = environment(tmp_path / "env", pips[pip])
    argv = [torch, "--gpu", "T4", "--python", python, "--facts", tmp_path]

    def pip_install(*arguments: object) -> str:
        result = run(python, "-m", "pip", "install", "--dry-run", *arguments, **only(usual))
        return str(result.stdout + result.stderr)

    assert "inconsistent Name" in pip_install(torch, "--index-url", own.as_uri())
    # As a finding's fix has it, and as an export does.
    assert "Would install torch" in pip_install("--no-deps", torch, "--index-url", own.as_uri())
    listing = tmp_path / "requirements.txt"
    listing.write_text(run(GPUREADY, "plan", *argv, "--format", "requirements").stdout)
    for name in re.findall(r"(?m)^(?!torch|typing|numpy)([\w-]+)<=", listing.read_text()):
        publish(usual, name.replace("-", "_"), "0.1")  # what the real PyTorch requires
    assert "torch-2.7.1+cu118 typing_extensions" in pip_install("-r", listing)

    answer = gpuready("setup", *argv, "--yes", **only(usual))
    assert installed(python).get("torch") == "2.7.1+cu118", answer


def newest_tested(package: str) -> str:
    path = ROOT / "data/packages/tensorflow/tested-versions.toml"
    sets = tomllib.loads(path.read_text())["set"]
    return str(next(it for it in sets if it["releases"] == ["2.21.0"])["newest"][package])


@pytest.mark.parametrize("installer", ["pip", "uv"])
@pytest.mark.parametrize(
    ("present", "asked", "keras_is_new"),
    [
        ([], [], False),
        ([], ["keras", "modest"], False),
        ([], [f"keras=={TOMORROW}"], True),
        ([], ["demanding"], True),
        (["keras"], [], True),
    ],
)
def test_a_dependency_released_tomorrow_comes_only_if_it_is_wanted(
    tmp_path: Path,
    pips: dict[str, Path],
    installer: str,
    present: list[str],
    asked: list[str],
    keras_is_new: bool,
) -> None:
    index = tmp_path / "index"
    needs = ["numpy", "keras", "protobuf", "ml_dtypes"]
    tested = {name: newest_tested(name.replace("_", "-")) for name in needs}
    publish(index, "tensorflow_cpu", "2.21.0", *needs)
    for name, version in tested.items():
        publish(index, name, version)
        publish(index, name, TOMORROW)
    publish(index, "modest", "1.0", "keras")
    publish(index, "demanding", "1.0", "keras")
    publish(index, "demanding", "2.0", f"keras>={TOMORROW}")
    python = environment(tmp_path / "an env", pips["23.2.1"])
    for name in present:
        run(python, "-m", "pip", "install", name, check=True, **only(index))

    argv = ["tensorflow-cpu==2.21.0", *asked, "--python", python, "--installer", installer]
    answer = gpuready("setup", *argv, "--yes", **only(index))
    expected = tested | ({"keras": TOMORROW} if keras_is_new else {})
    assert expected.items() <= installed(python).items(), answer
