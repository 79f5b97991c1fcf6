import random
import signal
import subprocess
import time
from pathlib import Path


def stamp(path):
    try:
        return Path(path).stat().st_mtime_ns
    except FileNotFoundError:
        return None


def kill_repeatedly(argv_of_run, times):
    """Each run dies soon after it has written a checkpoint into state/."""
    moments = random.Random(1)
    for number in range(times):
        before = stamp("state/checkpoint")
        with subprocess.Popen(argv_of_run(number)) as run:
            while stamp("state/checkpoint") == before and run.poll() is None:
                time.sleep(0.001)
            time.sleep(moments.random() * 0.04)
            run.kill()
        assert run.returncode == -signal.SIGKILL
