"""Runs warpsim on cases."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .case import Case, InputError


@dataclass
class Simulator:
    program: Path
    settings: list[str]  # KEY=VALUE
    gemm_flags: list[str]
    jobs: int

    def run(self, arguments: Sequence[str]) -> Any:
        command = [
            str(self.program),
            *arguments,
            "--json",
            *(f"--set={setting}" for setting in self.settings),
        ]
        command += self.gemm_flags if arguments[0] == "gemm" else []
        try:
            done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
        except OSError as error:
            raise InputError(
                f"{self.program}: {error.strerror}; run ./dev build, or add --warpsim"
            ) from error
        except ValueError as error:
            raise InputError(f"{arguments!r}: {error}") from error
        if done.returncode:
            reason = done.stderr.split("\nTry ")[0].strip()
            raise InputError(f"warpsim {' '.join(arguments)}: {reason}")
        return json.loads(done.stdout)

    def attempt(self, arguments: Sequence[str]) -> Any:
        try:
            return self.run(arguments)
        except InputError as error:
            return error

    def simulate(self, cases: list[Case]) -> list[str]:
        """Cases with the same arguments share a run. Returns what went wrong with those left unsimulated."""
        waiting = [case for case in cases if not case.simulated]
        for case in (case for case in waiting if case.reference):
            result = self.run(case.reference)
            values = result if case.kernel is None else result["kernels"][-1]
            case.measured = {key: values[key] for key in case.measured}
        commands = list(dict.fromkeys(tuple(case.arguments) for case in waiting))
        with ThreadPoolExecutor(self.jobs) as pool:
            results = dict(zip(commands, pool.map(self.attempt, commands)))
        for case in waiting:
            result = results[tuple(case.arguments)]
            if isinstance(result, InputError):
                continue
            if case.kernel is not None and case.kernel >= len(result["kernels"]):
                raise InputError(f"{case.name}: the trace has only {len(result['kernels'])} kernels")
            values = result if case.kernel is None else result["kernels"][case.kernel]
            case.simulated = {
                key: values[key] + (case.timer_us if key == "time_us" else 0) for key in case.measured
            }

        return list(dict.fromkeys(str(fault) for fault in results.values() if isinstance(fault, InputError)))

    def profiled_cases(self, path: Path, gpu: str) -> list[Case]:
        """warpsim reads cutlass_profiler's output itself."""
        cases = []
        for result in self.run(["gemm", "--gpu", gpu, "--from", str(path)])["results"]:
            name = (
                f"{result['kernels'][0]['name']} {'x'.join(str(result['problem'][side]) for side in 'mnk')}"
            )
            measured, simulated = {"time_us": result["measured_time_us"]}, {"time_us": result["time_us"]}
            cases.append(Case(name, f"{gpu} cutlass_profiler", [], measured, simulated=simulated))
        return cases
