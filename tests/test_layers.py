"""The shape of the source, as docs/architecture.md describes it."""

import graphlib
import os
import re
import subprocess
import unittest
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


class Layers(unittest.TestCase):
    def test_includes_point_down(self):
        layers = re.findall(r"^\| `(\w+)/` \|", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
        built = re.findall(r"^ *subdir\('(\w+)'\)", (ROOT / "meson.build").read_text(), re.MULTILINE)
        self.assertLessEqual(set(built) - {"tests", "packaging"}, set(layers))
        for depth, layer in enumerate(layers):
            for source in (ROOT / layer).rglob("*.[ch]"):
                for used in re.findall(r'^#include "(\w+)/', source.read_text(), re.MULTILINE):
                    self.assertNotIn(used, layers[:depth], source)

    def test_no_type_is_defined_twice(self):
        definition = re.compile(
            r"^(?:\} (\w+);|typedef (?:enum|struct|union) \{.*\} (\w+);|(?:struct|union) (\w+) \{)",
            re.MULTILINE,
        )
        places = defaultdict(list)
        for layer in re.findall(
            r"^\| `(\w+)/` \|", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE
        ):
            for source in (ROOT / layer).rglob("*.[ch]"):
                for names in definition.findall(source.read_text()):
                    places["".join(names)].append(str(source.relative_to(ROOT)))
        self.assertIn("WsKernel", places)
        self.assertEqual({name: files for name, files in places.items() if len(files) > 1}, {})

    @unittest.skipUnless("WS_CORE_LIBRARY" in os.environ, "needs a build")
    def test_calls_form_no_circle(self):
        listing = subprocess.check_output(["nm", "-A", "-P", "-g", os.environ["WS_CORE_LIBRARY"]], text=True)
        symbols = re.findall(r"\b((?:sm_models|mem)_\w+)\.c\.o\]?: (ws_\w+) (\w)", listing)
        owners = {symbol: file for file, symbol, kind in symbols if kind != "U"}
        calls = defaultdict(set)
        for file, symbol, kind in symbols:
            if kind == "U" and symbol in owners:
                calls[file].add(owners[symbol])
        graphlib.TopologicalSorter(calls).prepare()
        self.assertIn("sm_models_core_warp", calls["sm_models_units_barrier"])
        for file in (file for file in calls if file.startswith("sm_models_units_")):
            parts_of_lsu = (
                {"sm_models_units_l1", "sm_models_units_access", "sm_models_units_write_buffer"}
                if file.endswith(("_lsu", "_l1"))
                else set()
            )
            others = {called for called in calls[file] if re.match("sm_models_(units_|core_issue)", called)}
            self.assertEqual(others - parts_of_lsu, set(), file)


if __name__ == "__main__":
    unittest.main()
