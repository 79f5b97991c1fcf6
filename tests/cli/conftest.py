import os
import subprocess

import pytest


class Tenon:
    """The built command, run in a folder of its own."""

    def __init__(self, folder):
        self.folder = folder

    def argv(self, line):
        return [os.environ["TENON"], *line.split()]

    def __call__(self, line, status=0, **options):
        options.setdefault("stdout", subprocess.PIPE)
        done = subprocess.run(self.argv(line), stderr=subprocess.PIPE, timeout=120, **options)
        assert done.returncode == status, done.stderr
        return done

    def put(self, name, text):
        (self.folder / name).write_text(text)


@pytest.fixture
def tenon(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = Tenon(tmp_path)
    command.put("a.csv", "k,v\n1,x\n2,y\n")
    command.put("b.csv", "id,v\n2,20\n3,30\n")
    command.put("d.csv", "k\n2024-01-02\n")
    return command
