"""`warpsim trace` on real programs. WS_TRACE_ALL=1 runs every self-checking program on every architecture."""

import json
import os
import resource
import shutil
import struct
import subprocess
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(os.environ["WS_SOURCE_DIR"])
CHECKS = SOURCE / "validation/programs/checks"
GPUS = {
    "sm_80": "a100",
    "sm_87": "orin-agx",
    "sm_90a": "h100",
    "sm_100a": "b200",
    "sm_110a": "thor",
    "sm_120a": "rtx5090",
}
QUICK = [
    ("sm_80", "recursion"),
    ("sm_87", "collectives"),
    ("sm_90a", "pipeline"),
    ("sm_90a", "grid_sync"),
    ("sm_100a", "wmma"),
    ("sm_100a", "inline_ptx"),
    ("sm_110a", "locks"),
    ("sm_120a", "integers"),
]

FAULTS = r"""
#include <cfenv>
#include <cstring>
extern "C" __global__ void scale(float *values, float factor) { values[threadIdx.x] *= factor; }
__global__ void stuck(volatile int *flag) { while (!*flag) continue; }
__global__ void await(volatile int *flag) {
  if (blockIdx.x) *flag = 1;
  else while (!*flag) continue;
}
__global__ void texture_read(float *out) { *out = tex1Dfetch<float>(1, 0); }
__device__ int small[4], neighbour[4];
__global__ void halve(float *values) { *values *= 0.5f; }
__global__ void loose(int *global) {
  __shared__ int shared[32];
  int *volatile either = threadIdx.x % 2 ? global : shared;
  asm volatile("prefetch.global.L2 [%0];" ::"l"(global));
  asm volatile("mov.u32 %0, %%smid;" : "=r"(*either));
}
// Half the least normal number, whatever the host does with such numbers.
int keeps_subnormals(float *values) {
  unsigned bits = 0x800000;
  fesetround(FE_UPWARD);
#ifdef __x86_64__
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#endif
  cudaMemcpy(values, &bits, 4, cudaMemcpyHostToDevice);
  halve<<<1, 1>>>(values);
  cudaMemcpy(&bits, values, 4, cudaMemcpyDeviceToHost);
  return bits == 0x400000 && fegetround() == FE_UPWARD;
}
void launch_with_attributes(float *values) {
  cudaFuncSetAttribute(loose, cudaFuncAttributeRequiredClusterWidth, 2);
  cudaLaunchAttribute early = {cudaLaunchAttributeProgrammaticStreamSerialization};
  early.val.programmaticStreamSerializationAllowed = 1;
  cudaLaunchConfig_t config = {4, 32, 0, 0, &early, 1};
  cudaLaunchKernelEx(&config, loose, (int *)values);
}
int main(int, char **argv) {
  auto is = [&](const char *name) { return !strcmp(argv[1], name); };
  float *values;
  cudaGraph_t graph;
  cudaMalloc(&values, 128);
  for (int i = 0; i < 3; i++) scale<<<1, 32>>>(values, 2);
  if (is("overrun")) scale<<<1, 33>>>(values, 2);
  if (is("block")) scale<<<1, 2048>>>(values, 2);
  if (is("stuck")) stuck<<<2, 32>>>((int *)values);
  if (is("await")) await<<<2, 1>>>((int *)values);
  if (is("texture")) texture_read<<<1, 1>>>(values);
  if (is("graph")) cudaGraphConditionalHandleCreate(0, graph, 0, 0);
  if (is("variable")) cudaMemcpyToSymbol(small, argv, 8, 12);
  if (is("pitch")) cudaMemset2D(values, 8, 0, 16, 2);
  if (is("long")) halve<<<100000, 1>>>(values);
  if (is("attributes")) launch_with_attributes(values);
  if (is("subnormals")) return !keeps_subnormals(values);
  return is("fail") ? 3 : 0;
}
"""


def warpsim(*arguments, **options):
    command = [os.environ["WS_PROGRAM"], *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, check=False, **options)


def nvcc(arch, source, output, *flags):
    command = [
        "nvcc",
        "-std=c++17",
        "-w",
        "--expt-relaxed-constexpr",
        f"-arch={arch}",
        *flags,
        source,
        "-o",
        output,
    ]
    subprocess.run(command, check=True)
    return output


def allow_small_files():
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))


class Samples(unittest.TestCase):
    def test_each_architecture_has_samples_that_replay(self):
        for arch, gpu in GPUS.items():
            samples = sorted((SOURCE / "traces/samples" / arch).glob("*.wst"))
            self.assertTrue(samples, arch)
            for sample in samples:
                done = warpsim("run", "--json", "--gpu", gpu, sample)
                self.assertEqual(done.returncode, 0, done.stderr)
                self.assertGreater(json.loads(done.stdout)["warp_instructions"], 1000)


@unittest.skipUnless(shutil.which("nvcc"), "tracing needs nvcc")
class Tracing(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.folder = Path(folder.name)
        cls.source = cls.folder / "faults.cu"
        cls.source.write_text(FAULTS)
        cls.program = nvcc("sm_90a", cls.source, cls.folder / "faults", "-lineinfo")
        cls.trace = cls.folder / "out.wst"

    def simulate(self, *arguments, gpu="h100"):
        done = warpsim("run", "--json", "--gpu", gpu, *arguments)
        self.assertEqual(done.returncode, 0, done.stderr)
        return json.loads(done.stdout)

    def refuse(self, message, *command, gpu="h100", flags=(), **options):
        self.trace.unlink(missing_ok=True)
        done = warpsim("trace", "--gpu", gpu, "-o", self.trace, *flags, "--", *command, **options)
        self.assertEqual(done.returncode, 1, done.stderr)
        self.assertRegex(done.stderr, "(?s)" + message)
        self.assertFalse(self.trace.exists())

    def test_results_equal_the_cpus(self):
        everything = [(arch, path.stem) for arch in GPUS for path in sorted(CHECKS.glob("*.cu"))]
        for arch, name in everything if os.environ.get("WS_TRACE_ALL") else QUICK:
            if name == "cluster" and arch in ("sm_80", "sm_87"):
                continue
            with self.subTest(arch=arch, program=name):
                program = nvcc(arch, CHECKS / f"{name}.cu", self.folder / name, "-cudart", "shared")
                self.assertGreater(self.simulate("--", program, gpu=GPUS[arch])["cycles"], 0)

    def test_launches_can_be_chosen(self):
        done = warpsim(
            "trace",
            "--gpu",
            "h100",
            "--launches",
            "2-",
            "--kernel",
            "scale",
            "-o",
            self.trace,
            "--",
            self.program,
            "await",
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual([kernel["name"] for kernel in self.simulate(self.trace)["kernels"]], ["scale"] * 2)

    def test_a_wait_is_recorded_without_its_passes(self):
        self.assertLess(self.simulate("--", self.program, "await")["kernels"][-1]["warp_instructions"], 40)

    def test_faults_are_named(self):
        self.refuse(
            r"out-of-bounds.*offset 128 of an allocation of 128.*faults.cu:4.*kernel scale",
            self.program,
            "overrun",
        )
        self.refuse(r"block of \(2048,1,1\)", self.program, "block")
        self.refuse("cannot make progress.*LDG.*stuck", self.program, "stuck")
        self.refuse(r"no texture or surface object.*at 0x\w+: TLD.*texture_read", self.program, "texture")
        self.refuse("does not support cudaGraphConditionalHandleCreate", self.program, "graph")
        self.refuse("status 3", self.program, "fail")
        self.refuse("8 bytes at offset 12 of the variable small, which has 16", self.program, "variable")
        self.refuse("more than their pitch", self.program, "pitch")

    def test_the_limit_holds_for_many_short_ctas(self):
        self.refuse("still running after 1000 ", self.program, "long", flags=["--max-instructions", 1000])

    def test_the_hosts_floating_point_mode_is_its_own(self):
        self.simulate("--", self.program, "subnormals")

    def test_launch_attributes_are_followed_or_reported(self):
        result = self.simulate("--", self.program, "attributes")
        self.assertEqual(result["kernels"][-1]["cluster"], [2, 1, 1])
        for part in ("Prefetch", "SM's number", "different memory spaces"):
            self.assertIn(part, " ".join(result["warnings"]))
        self.assertEqual(self.simulate("--", self.program, "plain")["warnings"], [])

    def test_a_space_in_the_scratch_folder(self):
        (self.folder / "a b").mkdir()
        environment = {**os.environ, "TMPDIR": str(self.folder / "a b")}
        done = warpsim("trace", "--gpu=h100", "-o", self.trace, "--", self.program, "plain", env=environment)
        self.assertIn("3 kernels", done.stderr)

    def test_a_full_disk_or_ctrl_c_leaves_nothing(self):
        scratch = self.folder / "scratch"
        scratch.mkdir()
        environment = {**os.environ, "TMPDIR": str(scratch)}
        self.refuse("too large", self.program, "long", env=environment, preexec_fn=allow_small_files)
        done = warpsim(
            "trace", "--gpu=h100", "-o", self.trace, "--", "sh", "-c", "kill -INT $PPID $$", env=environment
        )
        self.assertEqual((done.returncode, self.trace.exists(), list(scratch.iterdir())), (130, False, []))

    def test_unfit_programs_get_a_remedy(self):
        self.refuse("sm_90a.*-arch=sm_80", self.program, "plain", gpu="a100")
        self.refuse(
            "cannot find nvdisasm",
            self.program,
            "plain",
            env={**os.environ, "WARPSIM_CUDA_TOOLS": str(self.folder)},
        )
        self.refuse("launched no kernel", "true")
        subprocess.run(["strip", self.program, "-o", self.folder / "stripped"], check=True)
        self.refuse("stripped.*-cudart shared", self.folder / "stripped", "plain")

    def test_a_bare_cubin(self):
        cubin = nvcc("sm_100a", CHECKS.parent / "simt.cu", self.folder / "simt.cubin", "-cubin")
        values, result = self.folder / "x", self.folder / "y"
        values.write_bytes(struct.pack("64f", *range(64)))
        command = ["trace", "--gpu=b200", "-o", self.trace, "--cubin", cubin, "--kernel=saxpy", "--grid=2"]
        command += ["--block=32", f"--arg=out:256:{result}", f"--arg=in:{values}"]
        for factor, count in (("1.0e39", 60), (0.5, 1 << 32), (0.5, -(1 << 31) - 1), (0.5, "zeros:4")):
            done = warpsim(*command, f"--arg={factor}", f"--arg={count}")
            self.assertIn("does not fit a parameter of 4 bytes", done.stderr)
        done = warpsim(*command, "--arg=0.5", "--arg=60")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual(
            list(struct.unpack("64f", result.read_bytes())), [i / 2 for i in range(60)] + [0] * 4
        )


if __name__ == "__main__":
    unittest.main(verbosity=2)
