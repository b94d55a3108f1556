"""No config key can be changed in silence."""

import json
import re
import unittest

from test_mechanisms import MechanismCase
from trace_case import SAMPLE, SOURCE, warpsim

NO_EFFECT = r"(has no effect|limits nothing|is capped by)"


class EveryKey(MechanismCase):
    def test_every_key_has_an_effect_or_a_warning(self):
        base = (
            "sm.count=4",
            "gpc.sizes=2",
            "gpc.singletons=0",
            "l2.size=256KiB",
            "l2.slices=8",
            "dram.channels=4",
            "tlb.reach=64KiB",
            "tlb.entries=8",
            "l1.size=96KiB",
            "shared.carveouts=8,64",
        )
        sets = [word for setting in base for word in ("--set", setting)]
        small = self.write("small.cfg", self.succeed("gpus", "show", "h100", *sets))
        workloads = [
            ("run", SOURCE / "tests/fixtures/everything.wsk", "--cache", "cold"),
            (
                "gemm",
                "-m",
                256,
                "-n",
                256,
                "-k",
                512,
                "--cluster",
                "2x1",
                "--cache",
                "cold",
                "--power-limit",
                80,
            ),
            ("run", SAMPLE),
            ("gemm", "-m", 64, "-n", 64, "-k", 72),
        ]

        def outcome(workload, *flags):
            done = warpsim(*workload, "--gpu", small, "--json", *flags)
            if done.returncode:
                return None, done.stderr
            run = json.loads(done.stdout)
            return {
                key: value for key, value in run.items() if key not in ("config", "warnings")
            }, " | ".join(run["warnings"])

        def others(value):
            if isinstance(value, bool):
                return [str(not value).lower()]
            if isinstance(value, str):
                return (
                    NAMES
                    if not value[:1].isdigit()
                    else [re.sub(r"\d+", lambda n, f=f: str(int(f * int(n[0]))), value) for f in (2, 0.5)]
                )
            return [value * 2 or 1, type(value)(value / 2), type(value)(value / 8), value * 64, 1, value / 2]

        plain = [outcome(workload)[0] for workload in workloads]

        def is_felt(key, value):
            for workload, before in zip(workloads, plain):
                for other in others(value):
                    after, warnings = outcome(workload, "--set", f"{key}={other}")
                    # A workload that the GPU can no longer run is refused with the key's name.
                    if after is None and key in ("mma.enabled", "gpc.max_cluster") and key in warnings:
                        return True
                    if after is not None and (
                        after != before or re.search(f"{re.escape(key)} {NO_EFFECT}", warnings)
                    ):
                        return True
            return False

        config = json.loads(self.succeed("gpus", "show", small, "--json"))["gpus"][0]
        keys = {key: value for key, value in config.items() if "." in key and not key.startswith("gpu.")}
        self.maxDiff = None
        self.assertEqual([key for key, value in keys.items() if not is_felt(key, value)], [])


NAMES = [
    "lrr",
    "fifo",
    "reads",
    "next-line",
    "modulo",
    "mix",
    "bimodal",
    "fcfs",
    "closed",
    "first-touch",
    "contiguous",
    "ring",
]

if __name__ == "__main__":
    unittest.main()
