"""CUDA and its libraries under the stand-ins. PyTorch needs `./dev pytorch` and WS_TEST_PYTORCH=1."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

SOURCE = Path(os.environ["WS_SOURCE_DIR"])
PROGRAMS = SOURCE / "tests/tracer/programs"
NVCC = shutil.which("nvcc")
TOOLKIT = Path(NVCC or "/").resolve().parent.parent
PYTHON = Path(os.environ.get("WS_PYTORCH_PYTHON", SOURCE / ".tools/pytorch/bin/python"))


def warpsim(*arguments, **options):
    command = [os.environ["WS_PROGRAM"], *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, check=False, **options)


def end(kernel):
    return kernel["start_cycle"] + kernel["cycles"]


class Case(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.folder = Path(folder.name)
        cls.trace = cls.folder / "out.wst"

    @classmethod
    def build(cls, source, name, *flags):
        subprocess.run([NVCC, "-w", *flags, source, "-o", cls.folder / name], check=True)
        return cls.folder / name

    def succeed(self, *arguments, **options):
        done = warpsim(*arguments, **options)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done

    def record(self, *arguments, gpu="h100"):
        return self.succeed("trace", "--gpu", gpu, "-o", self.trace, *arguments)

    def kernels(self, *arguments, gpu="h100"):
        return json.loads(self.succeed("run", "--json", "--gpu", gpu, *arguments).stdout)["kernels"]

    def refuse(self, message, *arguments):
        done = warpsim("trace", "--gpu=h100", "-o", self.trace, *arguments)
        self.assertNotEqual(done.returncode, 0)
        self.assertRegex(done.stderr, message)


@unittest.skipUnless(NVCC, "tracing needs nvcc")
class Api(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        # sm_90 has machine code, and Orin gets it from the PTX.
        code = ["-gencode=arch=compute_90,code=sm_90", "-gencode=arch=compute_80,code=compute_80"]
        cls.program = cls.build(PROGRAMS / "api.cu", "api", *code, "-lcuda", "-Xlinker=-z,now")

    def test_graphs_the_driver_and_the_devices_state(self):
        self.assertIn("6 kernels", self.record("--", self.program, "graphs", "driver", "state").stderr)

    def test_streams_and_events_order_kernels(self):
        self.record("--", self.program, "order")
        long, apart, blocking, waiting, last = self.kernels(self.trace)
        self.assertLess(end(apart), end(long))
        self.assertGreaterEqual(blocking["start_cycle"], end(long))
        self.assertGreaterEqual(waiting["start_cycle"], end(long))
        self.assertLess(end(waiting), end(blocking))
        self.assertGreaterEqual(last["start_cycle"], end(blocking))

    def test_an_urgent_kernel_overtakes(self):
        slow, urgent = self.kernels("--", self.program, "priority", gpu="orin-nano")
        self.assertLess(end(urgent), end(slow) / 2)

    def test_only_the_profiled_part_is_recorded(self):
        flags = ["--profile-from-start", "off"]
        self.assertEqual(self.record(*flags, "--", self.program, "profiled").stdout, "sum 2\n")
        self.assertEqual([kernel["name"] for kernel in self.kernels(self.trace)], ["spin"])
        self.assertEqual(
            self.record(*flags, "--skip-values", "--", self.program, "profiled").stdout, "sum 0\n"
        )
        self.refuse("between cudaProfilerStart", *flags, "--", self.program, "forks")

    def test_host_memory_is_further_away(self):
        _, host, device = self.kernels("--", self.program, "mapped")
        self.assertGreater(host["cycles"], device["cycles"] + 500)

    def test_a_sample_holds_some_ctas_and_launches(self):
        said = self.record("--sample", "--skip-values", "--", self.program, "waves", gpu="orin-nano").stderr
        self.assertIn("sample of their CTAs: 3, as repeats of earlier ones: 3", said)
        self.assertRegex(
            self.succeed("info", self.trace).stdout, "(?s)of its 400,000 CTAs.*repeat of launch 2"
        )
        counts = [
            kernel["warp_instructions"] for kernel in self.kernels("--sample", self.trace, gpu="orin-nano")
        ]
        # The first two are each extended from a sample, and the next three repeat the second.
        self.assertEqual(counts[2:5], [counts[1]] * 3)
        self.assertAlmostEqual(counts[1] / counts[0], 1, delta=0.01)
        self.assertGreater(counts[5], 1.05 * counts[0])

    def test_kernels_can_be_excluded(self):
        found = self.kernels("--kernel", "!^sp", "--", self.program, "profiled")
        self.assertEqual([kernel["name"] for kernel in found], ["add", "add"])

    def test_a_forked_child_leaves_the_trace_alone(self):
        self.record("--", self.program, "forks")
        self.assertEqual(len(self.kernels(self.trace)), 2)

    def test_a_large_cluster_needs_the_opt_in(self):
        self.refuse("NonPortableClusterSizeAllowed", "--", self.program, "large_cluster")

    def test_stop_ends_the_program(self):
        self.assertIn(
            "1 kernel,", self.record("--launches=1", "--stop", "--", self.program, "endless").stderr
        )
        self.refuse("--stop needs --launches", "--stop", "--", self.program, "endless")

    def test_signals_end_the_program_and_leave_no_folder(self):
        scratch = self.folder / "scratch"
        scratch.mkdir()
        for number in (signal.SIGTERM, signal.SIGKILL, signal.SIGINT):
            self.trace.unlink(missing_ok=True)
            command = [
                os.environ["WS_PROGRAM"],
                "trace",
                "--gpu=h100",
                "-o",
                self.trace,
                "--",
                self.program,
                "endless",
            ]
            with subprocess.Popen(
                command,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env={**os.environ, "TMPDIR": str(scratch)},
            ) as tracer:
                tracer.stdout.readline()
                tracer.send_signal(number)
                self.assertEqual(tracer.stdout.read(), b"")  # which ends when the program has
            deadline = time.monotonic() + 60
            while any(scratch.iterdir()) and time.monotonic() < deadline:
                time.sleep(0.01)
            self.assertEqual(list(scratch.iterdir()), [])
            self.assertEqual(self.trace.exists(), number == signal.SIGINT)
        self.assertEqual((tracer.returncode, len(self.kernels(self.trace))), (130, 2))

    def test_a_shared_library_with_the_static_runtime(self):
        source = self.folder / "library.cu"
        source.write_text(
            '__global__ void k() {}\nextern "C" int go() { k<<<1, 1>>>(); return cudaGetLastError(); }'
        )
        library = self.build(source, "library.so", "-shared", "-Xcompiler=-fPIC")
        script = f"import ctypes; raise SystemExit(ctypes.CDLL({str(library)!r}).go())"
        self.assertIn("1 kernel,", self.record("--", "python3", "-c", script).stderr)


@unittest.skipUnless(NVCC and (TOOLKIT / "include/cudnn.h").exists(), "needs nvcc, cuBLAS and cuDNN")
class Libraries(Case):
    def test_values_equal_the_cpus(self):
        program = self.build(PROGRAMS / "libraries.cu", "libraries", "-lcublas", "-lcublasLt", "-lcudnn")
        self.assertIn("library calls among them: 23", self.record("--", program).stderr)
        self.assertGreaterEqual(len(self.kernels(self.trace)), 22)
        self.refuse("does not support cublasStrsm", "--", program, "lacking")


@unittest.skipUnless(
    PYTHON.exists() and os.environ.get("WS_TEST_PYTORCH"),
    "PyTorch: run ./dev pytorch, and set WS_TEST_PYTORCH=1",
)
class PyTorch(Case):
    def agree(self, *names, gpu="h100"):
        return self.record("--", PYTHON, PROGRAMS / "frameworks.py", *names, gpu=gpu).stderr

    def test_layers_graphs_and_memory(self):
        self.agree("linear", "convolution", "attention", "graph", "too_large")

    def test_triton_and_cupy(self):
        self.agree("compiled", "cupy")

    def test_the_nearest_architecture(self):
        for gpu, arch in (("thor", "sm_100"), ("orin-agx", "sm_86")):
            self.assertIn(f"nearest architecture, {arch}", self.agree("linear", "attention", gpu=gpu))

    def test_ranges_reach_the_report(self):
        self.agree("ranges")
        self.assertIn("aten::m", self.succeed("run", "--gpu=h100", self.trace).stdout)

    def test_a_missing_library_is_named(self):
        self.refuse("does not support cufft.* of cuFFT", "--", PYTHON, PROGRAMS / "frameworks.py", "fft")


if __name__ == "__main__":
    unittest.main(verbosity=2)
