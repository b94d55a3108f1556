"""What the tests that give traces to the program share."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

PROGRAM = os.environ["WS_PROGRAM"]
SOURCE = Path(os.environ["WS_SOURCE_DIR"])
SHARED = Path(os.environ["WS_SHARED_DIR"])
SAMPLE = SOURCE / "traces/samples/mma_f16_256"
CLUSTER = SOURCE / "tests/fixtures/cluster.traceg"
EXIT = "0 EXIT 0 0"


def header(grid="1,1,1", block="32,1,1", arch=90):
    keys = f"kernel name = k|grid dim = ({grid})|block dim = ({block})|shmem = 0|nregs = 64"
    keys += f"|binary version = {arch}|accelsim tracer version = 5"
    return "".join(f"-{key}\n" for key in keys.split("|"))


def block(code, number=0):
    """One warp that runs `code`: lines from the count of destinations to the addresses."""
    lines = "".join(f"{16 * i:04x} ffffffff {line} 0\n" for i, line in enumerate(code))
    return f"#BEGIN_TB\nthread block = {number},0,0\nwarp = 0\ninsts = {len(code)}\n{lines}#END_TB\n"


def warpsim(*arguments, **options):
    command = [PROGRAM, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, check=False, **options)


class TraceCase(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def write(self, name, content):
        path = self.folder / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def succeed(self, *arguments, **options):
        done = warpsim(*arguments, **options)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def refuse(self, status, message, *arguments, **options):
        done = warpsim(*arguments, **options)
        self.assertEqual((done.returncode, done.stdout), (status, ""), done.stderr)
        self.assertRegex(done.stderr, message)

    def info(self, *arguments):
        return json.loads(self.succeed("info", "--json", *arguments))

    def run_json(self, *arguments, gpu="h100", **options):
        return json.loads(self.succeed("run", "--gpu", gpu, "--json", *arguments, **options))

    def write_list(self, names):
        for number, name in enumerate(names, 1):
            (self.folder / f"kernel-{number}.traceg").write_text(CLUSTER.read_text().replace("pair", name))
        lines = [f"kernel-{number}.traceg\n" for number in range(1, len(names) + 1)]
        (self.folder / "kernelslist.g").write_text("".join(lines))
