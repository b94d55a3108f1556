/* warpsim: a cycle-level simulator of NVIDIA GPUs. docs/library.md is the manual.
 *
 * Every type is opaque, and config keys, options and counters go by name, so a program keeps working with
 * later versions of the library. A function that can fail returns NULL or false and, unless `error` is NULL,
 * stores an error there for the caller to free. The `free` functions accept NULL. Returned strings belong to
 * the object that gave them. Any number of threads may use an object at once through const pointers. */
#ifndef WARPSIM_WARPSIM_H
#define WARPSIM_WARPSIM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

const char *warpsim_version(void);

typedef struct WarpsimError WarpsimError;

/* Names the file and line where there is one, and the remedy. */
const char *warpsim_error_message(const WarpsimError *error);
void warpsim_error_free(WarpsimError *error);

/* ---- GPUs ---- */

typedef struct WarpsimGpu WarpsimGpu;

/* `name` is a shipped GPU such as "h100", or a config file's path. */
WarpsimGpu *warpsim_gpu_load(const char *name, WarpsimError **error);
/* With the mechanisms and keys of these shared objects, as `--plugin`. The list ends with NULL. */
WarpsimGpu *warpsim_gpu_load_with_plugins(const char *name, const char *const *plugins, WarpsimError **error);
void warpsim_gpu_free(WarpsimGpu *gpu);
/* As `--set l2.size=32MiB`. Rules that involve several keys are checked by warpsim_run(). */
bool warpsim_gpu_set(WarpsimGpu *gpu, const char *key, const char *value, WarpsimError **error);
/* The value of a key that takes a number, a size (in bytes) or a flag (0 or 1). */
bool warpsim_gpu_get(const WarpsimGpu *gpu, const char *key, double *value, WarpsimError **error);
/* The value of any key, as warpsim_gpu_set() takes it. The caller frees it with free(). */
char *warpsim_gpu_get_text(const WarpsimGpu *gpu, const char *key, WarpsimError **error);
/* Lists the keys; NULL past the last. */
const char *warpsim_gpu_key(size_t index);

/* ---- Workloads: each can be run any number of times, on any GPU ---- */

typedef struct WarpsimWorkload WarpsimWorkload;

/* Any trace that `warpsim run` takes. Each run reads it again, and reports faults within its kernels. */
WarpsimWorkload *warpsim_trace_open(const char *path, WarpsimError **error);
/* D (m by n) = A (m by k) times B (k by n). */
WarpsimWorkload *warpsim_gemm_new(uint64_t m, uint64_t n, uint64_t k, WarpsimError **error);
void warpsim_workload_free(WarpsimWorkload *workload);
/* A trace takes "kernel", "launches" and "cubin", as `warpsim run` does. A GEMM takes the flags of `warpsim
 * gemm` for the problem and the kernel, without their dashes: "type", "tile", "stages"... */
bool warpsim_workload_set(WarpsimWorkload *workload, const char *option, const char *value,
                          WarpsimError **error);

/* ---- Simulators: the options and policies of a run ---- */

typedef struct WarpsimSimulator WarpsimSimulator;

WarpsimSimulator *warpsim_simulator_new(void);
void warpsim_simulator_free(WarpsimSimulator *simulator);
/* "threads" (1 to 1024), "cache" (keep, cold or warm) or "sample" (true or false). Until they are set, the
 * last two are as in `warpsim run` for a trace and as in `warpsim gemm` for a GEMM. These are false until
 * set: "sustained", "tune" and "explain", as the flags, and "detail", which keeps listings and timelines for
 * a page. */
bool warpsim_simulator_set(WarpsimSimulator *simulator, const char *option, const char *value,
                           WarpsimError **error);

/* Called several times a second on the thread that started the work, with the kernels or points that are done
 * and their number, or 0 if that is unknown. Returning false ends the work with an error. */
typedef bool WarpsimProgress(double done, double total, void *data);

void warpsim_simulator_watch(WarpsimSimulator *simulator, WarpsimProgress *progress, void *data);

/* A policy is called from several threads and for many schedulers or sets in turn, so it must keep no state
 * of its own. `data` is what it was added with. Policies are selected by name, through the config keys
 * sm.scheduler, l1.replacement and l2.replacement, and hide earlier ones of the same name. */

/* The warps of one scheduler, numbered from 0 to 63. Valid during the call. */
typedef struct WarpsimWarps WarpsimWarps;

/* A bit for each warp that could issue; at least two are set. */
uint64_t warpsim_warps_ready(const WarpsimWarps *warps);
/* The warp that issued last, and whether its instruction asked for a switch. */
unsigned warpsim_warps_last(const WarpsimWarps *warps);
bool warpsim_warps_last_yielded(const WarpsimWarps *warps);
/* Of a ready warp; smaller is older. */
uint64_t warpsim_warps_arrival(const WarpsimWarps *warps, unsigned warp);

/* Returns a ready warp. Any other answer counts as the lowest ready one. */
typedef unsigned WarpsimPickWarp(const WarpsimWarps *warps, void *data);

void warpsim_simulator_add_scheduler(WarpsimSimulator *simulator, const char *name, WarpsimPickWarp *pick,
                                     void *data);

/* One set of a cache. Valid during the call. */
typedef struct WarpsimSet WarpsimSet;

unsigned warpsim_set_ways(const WarpsimSet *set);
/* One word for each way, for the policy to read and write. */
uint32_t *warpsim_set_words(WarpsimSet *set);
/* Accesses to this set so far. */
uint32_t warpsim_set_clock(const WarpsimSet *set);

/* `distant`: l2.insertion or an evict-first hint wants this line to leave first. */
typedef void WarpsimLineInserted(WarpsimSet *set, unsigned way, bool distant, void *data);
typedef void WarpsimLineHit(WarpsimSet *set, unsigned way, void *data);
/* Called only for a full set. An answer that is too large counts as the last way. */
typedef unsigned WarpsimPickVictim(WarpsimSet *set, void *data);

/* `inserted` and `hit` may be NULL. */
void warpsim_simulator_add_replacement(WarpsimSimulator *simulator, const char *name,
                                       WarpsimLineInserted *inserted, WarpsimLineHit *hit,
                                       WarpsimPickVictim *victim, void *data);

/* ---- Running, and results ---- */

typedef struct WarpsimResult WarpsimResult;

/* `simulator` may be NULL. The result does not depend on the three staying alive. */
WarpsimResult *warpsim_run(const WarpsimSimulator *simulator, const WarpsimGpu *gpu,
                           const WarpsimWorkload *workload, WarpsimError **error);
void warpsim_result_free(WarpsimResult *result);

/* A counter of the whole run, such as "cycles", "time_us" or "l2_read_sectors". */
bool warpsim_result_get(const WarpsimResult *result, const char *counter, double *value,
                        WarpsimError **error);
/* Lists the run's counters; NULL past the last. */
const char *warpsim_result_counter(const WarpsimResult *result, size_t index);
/* Kernels are in launch order. The name is NULL past the last. */
const char *warpsim_result_kernel_name(const WarpsimResult *result, size_t kernel);
bool warpsim_result_kernel_get(const WarpsimResult *result, size_t kernel, const char *counter, double *value,
                               WarpsimError **error);
/* The approximations behind the result, to be shown with it; NULL past the last. */
const char *warpsim_result_warning(const WarpsimResult *result, size_t index);
/* Writes what `--json` prints. */
bool warpsim_result_write_json(const WarpsimResult *result, FILE *out, WarpsimError **error);
/* The same for what is printed without it, and for the page of `--html`. */
bool warpsim_result_write_text(const WarpsimResult *result, FILE *out, WarpsimError **error);
bool warpsim_result_write_html(const WarpsimResult *result, FILE *out, WarpsimError **error);

/* ---- Sweeps ---- */

typedef struct WarpsimSweep WarpsimSweep;
typedef struct WarpsimTable WarpsimTable;

WarpsimSweep *warpsim_sweep_new(void);
void warpsim_sweep_free(WarpsimSweep *sweep);
/* Adds a "trace", a sweep "file", a "counter" for a column, or a flag of `warpsim sweep` without its dashes:
 * "gpu" (one), "gemm", "vary", "with", "set", "plugin" (before its keys), "cache", "jobs", "cache-dir", and
 * with true or false "no-cache", "sample", "exact", "thorough", "tune", "sustained" and "sensitivity". Faults
 * are reported by the run. */
void warpsim_sweep_add(WarpsimSweep *sweep, const char *option, const char *value);
void warpsim_sweep_watch(WarpsimSweep *sweep, WarpsimProgress *progress, void *data);
/* A point that fails gets its "error" column filled. The sweep fails only if all do. */
WarpsimTable *warpsim_sweep_run(const WarpsimSweep *sweep, WarpsimError **error);
void warpsim_table_free(WarpsimTable *table);
/* Row 0 holds the columns' names. NULL past the last row or column. */
const char *warpsim_table_cell(const WarpsimTable *table, size_t row, size_t column);
/* One object a line, as `--format jsonl`; and the page of `--html`. */
bool warpsim_table_write_json(const WarpsimTable *table, FILE *out, WarpsimError **error);
bool warpsim_table_write_html(const WarpsimTable *table, FILE *out, WarpsimError **error);

#ifdef __cplusplus
}
#endif

#endif
