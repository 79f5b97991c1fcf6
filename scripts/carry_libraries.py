#!/usr/bin/env python3
"""Copies the shared libraries that programs need into a folder, and has the programs look there."""

import argparse
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

# These belong to the machine.
SYSTEM = re.compile(r"(ld-linux.*|lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\+\+))\.so")


def output_of(*argv: str | Path) -> str:
    return subprocess.run(argv, check=True, stdout=subprocess.PIPE, text=True).stdout


def libraries_of(programs: list[Path]) -> dict[str, Path]:
    found = {}
    for program in programs:
        for name, place in re.findall(
            r"^\s*(\S+) => (.+?)(?: \(0x\w+\))?$", output_of("ldd", program), re.M
        ):
            if place == "not found":
                raise SystemExit(f"{program} needs {name}, which is not found")
            if not SYSTEM.match(name):
                found[name] = Path(place)
    # Arrow loads these only when an address needs one.
    for arrow in [path for name, path in found.items() if name.startswith("libarrow.")]:
        for store in ("s3", "gcs"):
            found |= {path.name: path for path in arrow.parent.glob(f"libarrow_{store}.so.*")}
    return found


def conda_licences(library: Path) -> dict[str, Path]:
    """Those of the package, in an environment above `library`, that has a file of its name."""
    records = (
        json.loads(path.read_text())
        for home in library.parents
        for path in home.glob("conda-meta/*.json")
    )
    return {
        f"{record['name']}-{path.name}": path
        for record in records
        if f"lib/{library.name}" in record["files"]
        for path in Path(record["extracted_package_dir"], "info/licenses").rglob("*")
        if path.is_file()
    }


def copy_licences(library: Path, folder: Path) -> None:
    """Those of the wheel, the conda or Debian package, or the CUDA toolkit that it came from."""
    wheel = library.parent.name.removesuffix(".libs")
    sources = {
        f"{wheel}-{path.name}": path
        for path in library.parent.parent.glob(f"{wheel}-*.dist-info/licenses/*")
    } or conda_licences(library)
    if library.name.startswith("libcudart."):
        homes = [home for home in library.parents if (home / "bin/nvcc").exists()]
        eulas = [path for home in homes for path in home.glob("EULA.txt")]
        eulas += [path for home in homes for path in home.glob("**/*cuda_runtime*/**/License.txt")]
        sources = {"cuda.txt": eulas[0]} if eulas else {}
    if not sources and shutil.which("dpkg-query"):
        query = ["dpkg-query", "--search", f"*/{library.resolve().name}"]
        owner = subprocess.run(query, capture_output=True, text=True).stdout.partition(":")[0]
        sources = {
            f"{owner}.txt": path
            for path in Path("/usr/share/doc", owner).glob("copyright")
            if owner
        }
    if not sources:
        print(f"tenon: no licence was found for {library.name}. Add it before you publish this")
    folder.mkdir(parents=True, exist_ok=True)
    for name, path in sources.items():
        shutil.copyfile(path, folder / name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--rename",
        action="store_true",
        help="so that a process can hold them beside other builds, such as pyarrow's",
    )
    parser.add_argument(
        "--load", type=Path, action="append", default=[], help="one that is opened at run time"
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("licences", type=Path)
    parser.add_argument("programs", type=Path, nargs="+")
    options = parser.parse_args()
    folder = options.folder

    libraries = libraries_of([*options.programs, *options.load])
    renamed = {name: f"{name}.tenon" for name in libraries if options.rename}
    for path in options.load:  # tenon asks for these by name
        libraries[output_of("patchelf", "--print-soname", path).strip()] = path
    folder.mkdir(parents=True, exist_ok=True)
    copies = [folder / renamed.get(name, name) for name in libraries]
    for library, copy in zip(libraries.values(), copies, strict=True):
        if not (copy.exists() and copy.samefile(library)):
            shutil.copyfile(library, copy)
            copy_licences(library, options.licences)
        if options.rename:
            output_of("patchelf", "--set-soname", copy.name, copy)
    for binary in [*options.programs, *copies]:
        for name in output_of("patchelf", "--print-needed", binary).split():
            if name in renamed:
                output_of("patchelf", "--replace-needed", name, renamed[name], binary)
        place = os.path.relpath(folder, binary.parent)
        output_of("patchelf", "--set-rpath", f"$ORIGIN/{place}", binary)


if __name__ == "__main__":
    main()
