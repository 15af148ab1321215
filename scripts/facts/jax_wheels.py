"""Regenerates data/packages/jax/wheels-linux.toml: a row for each release of each CUDA plugin."""

import zipfile

from measuring import (
    Measurer,
    Record,
    fatbins,
    glibc_of,
    numbers,
    requirements,
    sizes,
    wheel,
)
from packaging.requirements import Requirement
from pip_index import pythons_by_version
from row_file import RowFile, measuring_parser
from toml_text import package_file

# From here on, `jax[cuda12]` is the plugin.
OLDEST = (0, 4, 30)
MAJORS = (12, 13)


def measure(measurer: Measurer, major: int, version: str, pythons: list[str]) -> Record:
    row: Record = {"version": version, "variant": f"cuda{major}", "pythons": pythons}
    total = {"download_size": 0, "installed_size": 0}
    lines = []
    for name in ("jaxlib", f"jax-cuda{major}-plugin", f"jax-cuda{major}-pjrt"):
        with wheel(f"{name}=={version}", "linux", pythons[-1]) as path:
            total = {key: total[key] + size for key, size in sizes(path).items()}
            with zipfile.ZipFile(path) as archive:
                lines += requirements(archive)
            if name.endswith("pjrt"):
                row |= {"source": f"measured: {path.name}, its plugin and jaxlib"} | {
                    "glibc": glibc_of(path.name)
                }
                row["fatbins"] = fatbins(measurer.inspect(path))
    needs = [Requirement(line) for line in lines if line.startswith(("nvidia", "numpy"))]
    wanted = {
        n.name.replace("_", "-") + str(n.specifier) for n in needs if "python" not in str(n.marker)
    }
    return row | total | {"requires": sorted(wanted)}


def main() -> None:
    options = measuring_parser(__doc__, "these releases, such as 0.12.2").parse_args()
    file = RowFile(
        package_file(options.output, "jax", "wheels-linux"),
        "release",
        "JAX's CUDA plugins for Linux x86-64. Written by scripts/facts/jax_wheels.py.",
        lambda row: (numbers(row["version"]), row["variant"]),
    )
    known = {(row["version"], row["variant"]) for row in file.rows if options.missing}
    whole = set(pythons_by_version("jax", "linux")) & set(pythons_by_version("jaxlib", "linux"))
    for major in MAJORS:
        for version, pythons in pythons_by_version(f"jax-cuda{major}-plugin", "linux").items():
            is_wanted = version in (options.only or whole) and numbers(version) >= OLDEST
            if is_wanted and (version, f"cuda{major}") not in known:
                file.put(measure(Measurer(options.gpuready), major, version, pythons))


if __name__ == "__main__":
    main()
