"""Runs the examples of a page of the manual. CONTRIBUTING.md says how they are written."""

import contextlib
import doctest
import os
import pty
import re
import shutil
import subprocess
import tty
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
# What builds, installs or measures tenon cannot run inside its tests.
PAGES_WITH_SH = {"README", "CONTRIBUTING", "installing", "building", "bundle", "benchmarks"}
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE | doctest.DONT_ACCEPT_TRUE_FOR_1


def on_a_terminal(command):
    """Its exit status, and what stays on the screen."""
    screen, terminal = pty.openpty()
    tty.setraw(terminal)
    argv = ["timeout", "120", "bash", "-eo", "pipefail", "-c", command]
    child = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=terminal, stderr=terminal)
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError):  # a terminal ends with EIO
        while more := os.read(screen, 1 << 16):
            shown += more
    os.close(screen)
    return child.wait(), re.sub(r".*\r(\x1b\[K)?", "", shown.decode())  # less the progress bar


def run_console(text):
    before, *steps = re.split(r"^\$ ", text, flags=re.M)
    assert not before, f"a console block starts with '$ ':\n{text}"
    for step in steps:
        command, wanted = re.fullmatch(r"((?:[^\n]*\\\n)*[^\n]*)\n(.*)", step, re.S).groups()
        exits = re.search(r"# exits (\d+)$", command)
        status, shown = on_a_terminal(command)
        assert status == (int(exits[1]) if exits else 0), f"$ {command}\n{shown}exits {status}"
        agrees = doctest.OutputChecker().check_output(wanted, shown, FLAGS)
        assert agrees, f"$ {command}\n{shown}but the page has\n{wanted}"


def run_python(text, names):
    test = doctest.DocTestParser().get_doctest(text, names, "the page", None, 0)
    assert test.examples, f"a pycon block starts with '>>> ':\n{text}"
    report = []
    doctest.DocTestRunner(optionflags=FLAGS).run(test, out=report.append, clear_globs=False)
    assert not report, "".join(report)
    names.update(test.globs)


def use_file(text, later):
    """A part of one of the project's files, or a file for a later example."""
    named = re.match(r"(?://|#|--) (\S+\.\w+)\n", text)
    assert named, f"this block's first line should be a comment with its file's name:\n{text}"
    name, body = named[1], text[named.end() :]
    if "/" in name and (ROOT / name).exists():
        source = "".join((ROOT / name).read_text().split())
        for part in re.split(r"^\s*(?://|#) \.\.\.$", body, flags=re.M):
            assert "".join(part.split()) in source, f"{name} does not have\n{part}"
    else:
        assert name in later, f"no later example uses {name}"
        Path(name).write_text(text)


def run_page(page, folder, monkeypatch, **names):
    """As a reader would, in the shell that docs/installing.md sets up."""
    build = Path(os.environ["TENON"]).parent
    (home := folder / "home").mkdir()
    for part in ("examples", "include", "tests"):
        (home / part).symlink_to(ROOT / part)
    (home / "build").symlink_to(build)
    monkeypatch.chdir(shutil.copytree(ROOT / "examples/data", folder / "data"))
    monkeypatch.setenv("TENON_HOME", str(home))
    monkeypatch.setenv("PATH", f"{build}:{build / 'examples'}", prepend=":")

    blocks = re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(), re.S | re.M)
    for place, (kind, text) in enumerate(blocks):
        if kind == "console":
            run_console(text)
        elif kind == "pycon":
            run_python(text, names)
        elif kind == "sh":
            assert page.stem in PAGES_WITH_SH, f"this should be a console block:\n{text}"
        elif kind != "text":
            use_file(text, "".join(text for _, text in blocks[place + 1 :]))
