"""Copy finished tables and figures into a folder of results, and sign each Markdown file.

python benchmarks/publish.py TARGET FOLDER FILE...

TARGET is the target of the Makefile that made the files. A benchmark writes elsewhere first, so
that a run which fails or is stopped leaves the published results as they were.
"""

import shutil
import sys
from pathlib import Path

import fractcli


def main(target, folder, files):
    missing = [str(file) for file in files if not file.is_file()]
    if missing:
        raise SystemExit(f"nothing is published, since these are missing: {', '.join(missing)}")

    signature = f"Written by `make {target}` with fractcli {fractcli.__version__}."
    folder.mkdir(parents=True, exist_ok=True)
    for file in files:
        if file.suffix == ".md":
            text = file.read_text("utf-8").strip()
            (folder / file.name).write_text(f"{text}\n\n{signature}\n", "utf-8", newline="\n")
        else:
            shutil.copyfile(file, folder / file.name)


if __name__ == "__main__":
    if len(sys.argv) < 4:
        raise SystemExit(__doc__)
    main(sys.argv[1], Path(sys.argv[2]), [Path(name) for name in sys.argv[3:]])
