"""Includes point down the list of folders in docs/architecture.md, and never up."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


class Layers(unittest.TestCase):
    def test_includes_point_down(self):
        layers = re.findall(r"^\| `(\w+)/` \|", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
        built = re.findall(r"^subdir\('(\w+)'\)", (ROOT / "meson.build").read_text(), re.MULTILINE)
        self.assertLessEqual(set(built) - {"tests", "packaging"}, set(layers))
        for depth, layer in enumerate(layers):
            for source in (ROOT / layer).rglob("*.[ch]"):
                for used in re.findall(r'^#include "(\w+)/', source.read_text(), re.MULTILINE):
                    self.assertNotIn(used, layers[:depth], source)


if __name__ == "__main__":
    unittest.main()
