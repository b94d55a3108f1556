/* Executes SASS on the host, computing real values, and records what each warp did. */
#pragma once

#include "hardware/gpu.h"
#include "isa/disassembly.h"
#include "tracer/emulator/memory.h"
#include "traces/kernel.h"

#define WS_DEFAULT_MAX_INSTRUCTIONS 10000000000ULL
#define WS_DEFAULT_STACK_BYTES 8192

/* CUDA's limits, the same on every GPU that is traced. A grid's x goes up to INT32_MAX. */
enum {
  WS_CUDA_MAX_THREADS = 1024,
  WS_CUDA_MAX_BLOCK_Z = 64,
  WS_CUDA_MAX_GRID_YZ = 65535,
  WS_CUDA_MAX_CLUSTER = 16
};
/* The driver's part of a CTA's shared memory, and what a kernel may have without asking. */
#define WS_RESERVED_SHARED 1024U
#define WS_DEFAULT_SHARED_LIMIT (48U << 10)

typedef struct {
  bool skip_tensor_math;     /* tensor-core instructions leave their accumulators alone */
  uint64_t max_instructions; /* warp instructions in one launch */
  uint32_t threads;          /* 0 for one on each core */
  bool check;                /* look for hazards */
  bool skip_values;          /* execute only the CTAs that are recorded */
} WsEmulatorOptions;

/* What lasts from one launch to the next. */
typedef struct {
  WsGpu gpu;
  WsEmulatorOptions options;
  WsDeviceMemory *memory;
  uint32_t stack_bytes; /* for recursion, beyond what a kernel states that it needs */
  uint64_t clock;       /* what %clock64 reads: one tick for each warp instruction */
  WsWarnings *hazards;  /* gets what `options.check` finds; may be NULL without it */
  WsWarnings *warnings; /* gets what a GPU would tolerate but the user should fix; may be NULL */
} WsDevice;

/* A cubin whose variables and constants are in a device's memory. */
typedef struct WsModule WsModule;

WsModule *ws_module_new(WsDevice *device, GBytes *image, GError **error);
void ws_module_free(WsModule *module);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WsModule, ws_module_free)

const WsCubin *ws_module_cubin(const WsModule *module);
/* Of a __device__, __managed__ or __constant__ variable; 0 if there is none. */
uint64_t ws_module_address(const WsModule *module, const WsSymbol *symbol);

/* Each has a sentence in faults.c, for the trace's warnings. */
typedef enum {
  WS_SKIPPED_MATH,
  WS_READ_CLOCK,
  WS_SHARED_SPIN,
  WS_KEPT_POLLS,
  WS_CALLED_DRIVER,
  WS_CLEARED_SHARED,
  WS_READ_SM,
  WS_MIXED_SPACES,
  WS_PREFETCHED,
  WS_EARLY_LAUNCH,
  WS_PERSISTING_LINES,
  WS_PREFERRED_CLUSTER,
} WsApproximation;

typedef struct {
  WsModule *module;
  /* `name` is the kernel's symbol and `shared_bytes` the dynamic part alone; `arch` and `registers` come from
   * the cubin. A cluster of (0,0,0) stands for none. */
  WsLaunch launch;
  const void *parameters; /* laid out as WsKernelInfo says */
  bool cooperative;
  uint32_t approximations; /* a bit for each WsApproximation of what the host asked for */
  /* Record only the CTAs that traces/sample.h picks; with `skip_values`, execute only those. A kernel whose
   * CTAs wait for each other or take over each other's work is recorded whole. */
  bool sample;
} WsEmulation;

/* Fills in `launch` as the trace will have it, and checks that the GPU can run it. */
gboolean ws_emulation_check(const WsEmulation *emulation, WsLaunch *launch, uint32_t *resident_clusters,
                            GError **error);
/* Runs the launch to its end. With `kernel`, it is recorded too. */
gboolean ws_emulate(const WsEmulation *emulation, WsKernel **kernel, GError **error);

/* Whether a GPU of version `gpu_arch` runs code built for `code_arch`. */
static inline bool ws_arch_runs(uint32_t gpu_arch, uint32_t code_arch) {
  return gpu_arch / 10 == code_arch / 10 && code_arch <= gpu_arch;
}

/* Of a kernel's static shared memory, the part that the program declared. */
static inline uint32_t ws_static_shared_bytes(uint32_t arch, const WsKernelInfo *info) {
  return arch >= 90 ? info->shared_bytes - MIN(info->shared_bytes, WS_RESERVED_SHARED) : info->shared_bytes;
}
