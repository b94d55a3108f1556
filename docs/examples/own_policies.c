/* Adds a warp scheduler and a cache replacement policy, and compares them with the GPU's own on a trace.
 *
 *   cc own_policies.c $(pkg-config --cflags --libs warpsim) && ./a.out GPU TRACE */
#include <warpsim/warpsim.h>

static unsigned pick_oldest(const WarpsimWarps *warps, void *data) {
  (void)data;
  unsigned oldest = 64;
  for (unsigned warp = 0; warp < 64; warp++)
    if (warpsim_warps_ready(warps) >> warp & 1 &&
        (oldest == 64 || warpsim_warps_arrival(warps, warp) < warpsim_warps_arrival(warps, oldest)))
      oldest = warp;
  return oldest;
}

/* Least frequently used: a line's word counts its hits. */

static void reset_count(WarpsimSet *set, unsigned way, bool distant, void *data) {
  (void)data;
  warpsim_set_words(set)[way] = !distant;
}

static void count_hit(WarpsimSet *set, unsigned way, void *data) {
  (void)data;
  warpsim_set_words(set)[way]++;
}

static unsigned least_used(WarpsimSet *set, void *data) {
  (void)data;
  const uint32_t *hits = warpsim_set_words(set);
  unsigned victim = 0;
  for (unsigned way = 1; way < warpsim_set_ways(set); way++)
    if (hits[way] < hits[victim])
      victim = way;
  return victim;
}

static bool report(const char *label, const WarpsimSimulator *simulator, const WarpsimGpu *gpu,
                   const WarpsimWorkload *trace, WarpsimError **error) {
  WarpsimResult *result = warpsim_run(simulator, gpu, trace, error);
  double cycles = 0, hits = 0;
  bool done = result && warpsim_result_get(result, "cycles", &cycles, error) &&
              warpsim_result_get(result, "l2_read_sector_hits", &hits, error);
  if (done)
    printf("%s: %.0f cycles, %.0f hits in L2\n", label, cycles, hits);
  warpsim_result_free(result);
  return done;
}

int main(int argc, char **argv) {
  if (argc != 3) {
    fprintf(stderr, "Usage: %s GPU TRACE\n", argv[0]);
    return 2;
  }
  WarpsimSimulator *simulator = warpsim_simulator_new();
  warpsim_simulator_add_scheduler(simulator, "oldest", pick_oldest, NULL);
  warpsim_simulator_add_replacement(simulator, "lfu", reset_count, count_hit, least_used, NULL);

  WarpsimError *error = NULL;
  WarpsimGpu *gpu = warpsim_gpu_load(argv[1], &error);
  WarpsimWorkload *trace = gpu ? warpsim_trace_open(argv[2], &error) : NULL;
  bool done = trace && report("as shipped", simulator, gpu, trace, &error) &&
              warpsim_gpu_set(gpu, "sm.scheduler", "oldest", &error) &&
              report("oldest first", simulator, gpu, trace, &error) &&
              warpsim_gpu_set(gpu, "l2.replacement", "lfu", &error) &&
              report("oldest first and LFU", simulator, gpu, trace, &error);
  if (!done)
    fprintf(stderr, "%s\n", warpsim_error_message(error));
  warpsim_error_free(error);
  warpsim_workload_free(trace);
  warpsim_gpu_free(gpu);
  warpsim_simulator_free(simulator);
  return !done;
}
