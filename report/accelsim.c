#include "report/accelsim.h"

#include "mem/message.h"
#include "report/format.h"

void ws_accelsim_log_begin(WsAccelsimLog *log) {
  log->started = g_get_monotonic_time();
  fputs("Accel-Sim statistics format [build warpsim-" WS_VERSION "]\n"
        "GPGPU-Sim statistics format [build warpsim-" WS_VERSION "]\n",
        log->out);
}

static void print_count(FILE *out, const char *name, uint64_t value) {
  fprintf(out, "%s = %llu\n", name, (unsigned long long)value);
}

/* The scripts need these lines to begin with white space. */
static void print_cache(FILE *out, const char *cache, char kind, uint64_t sectors, uint64_t hits,
                        uint64_t pending) {
  const char *const outcomes[] = {"HIT", "MSHR_HIT", "MISS", "TOTAL_ACCESS"};
  const uint64_t counts[] = {hits - MIN(pending, hits), pending, sectors - MIN(hits, sectors), sectors};
  for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
    fprintf(out, "\t%s_cache_stats_breakdown[GLOBAL_ACC_%c][%s] = %llu\n", cache, kind, outcomes[i],
            (unsigned long long)counts[i]);
}

static void print_totals(FILE *out, const char *cache, uint64_t sectors, uint64_t hits, uint64_t pending) {
  const char *const names[] = {"accesses", "misses", "pending_hits", "reservation_fails"};
  const uint64_t counts[] = {sectors, sectors - MIN(hits, sectors), pending, 0};
  for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
    fprintf(out, "%s_total_cache_%s = %llu\n", cache, names[i], (unsigned long long)counts[i]);
  fprintf(out, "%s_total_cache_miss_rate = %.4f\n", cache, ws_ratio(counts[1], sectors));
}

static void print_memory(FILE *out, const WsCounters *totals) {
  print_cache(out, "Total_core", 'R', totals->l1_read_sectors, totals->l1_read_hits,
              totals->l1_read_pending_hits);
  print_cache(out, "Total_core", 'W', totals->l1_write_sectors, totals->l1_write_hits, 0);
  print_cache(out, "L2", 'R', totals->l2_read_sectors, totals->l2_read_sector_hits, 0);
  /* A write misses only if the rest of its sector has to be fetched. */
  uint64_t write_misses = MIN(totals->l2_partial_fills, totals->l2_write_sectors);
  print_cache(out, "L2", 'W', totals->l2_write_sectors, totals->l2_write_sectors - write_misses, 0);
  print_totals(out, "\tL1D", totals->l1_read_sectors + totals->l1_write_sectors,
               totals->l1_read_hits + totals->l1_write_hits, totals->l1_read_pending_hits);
  print_totals(out, "L2", totals->l2_read_sectors + totals->l2_write_sectors,
               totals->l2_read_sector_hits + totals->l2_write_sectors - write_misses, 0);
  print_count(out, "gpgpu_n_shmem_bkconflict", totals->shared_bank_conflicts);
  print_count(out, "total dram reads", totals->dram_read_sectors);
  print_count(out, "total dram writes", totals->dram_write_sectors);
}

static void print_speed(const WsAccelsimLog *log, const WsGpu *gpu) {
  double seconds = (double)MAX(g_get_monotonic_time() - log->started, 1) / G_USEC_PER_SEC;
  double cycle_rate = (double)MAX(log->cycles, 1) / seconds;
  unsigned whole = MAX((unsigned)seconds, 1); /* scripts divide by it */
  fprintf(log->out, "gpgpu_simulation_time = %u days, %u hrs, %u min, %u sec (%u sec)\n", whole / 86400,
          whole / 3600 % 24, whole / 60 % 60, whole % 60, whole);
  fprintf(log->out, "gpgpu_simulation_rate = %.0f (inst/sec)\n",
          (double)log->totals.thread_instructions / seconds);
  fprintf(log->out, "gpgpu_simulation_rate = %.0f (cycle/sec)\n", cycle_rate);
  fprintf(log->out, "gpgpu_silicon_slowdown = %.0fx\n", gpu->sm.clock_mhz * 1e6 / cycle_rate);
}

void ws_accelsim_log_kernel(WsAccelsimLog *log, const WsGpu *gpu, const WsKernelResult *kernel) {
  FILE *out = log->out;
  const WsCounters *own = &kernel->counters, *totals = &log->totals;
  ws_counters_add_scaled(&log->totals, own, 1);
  log->cycles = MAX(log->cycles, kernel->start_cycle + kernel->cycles);
  g_autofree char *name = g_strescape(kernel->launch.name, NULL);
  fprintf(out, "\nkernel_name = %s\n", name);
  print_count(out, "kernel_launch_uid", ++log->kernels);
  print_count(out, "kernel_stream_id", kernel->launch.stream);
  print_count(out, "gpu_sim_cycle", kernel->cycles);
  print_count(out, "gpu_sim_insn", own->thread_instructions);
  fprintf(out, "gpu_ipc = %12.4f\n", ws_ratio(own->thread_instructions, kernel->cycles));
  print_count(out, "gpu_tot_sim_cycle", log->cycles);
  print_count(out, "gpu_tot_sim_insn", totals->thread_instructions);
  fprintf(out, "gpu_tot_ipc = %12.4f\n", ws_ratio(totals->thread_instructions, log->cycles));
  print_count(out, "gpu_tot_issued_cta", totals->ctas);
  fprintf(out, "gpu_occupancy = %.4f%%\n",
          100 * ws_ratio(own->warp_cycles, own->sm_active_cycles) / gpu->sm.max_warps);
  uint64_t sectors = own->l2_read_sectors + own->l2_write_sectors + own->l2_atomic_sectors;
  fprintf(out, "L2_BW  = %12.4f GB/Sec\n",
          ws_ratio(sectors * WS_SECTOR_BYTES, kernel->cycles) * gpu->sm.clock_mhz / 1000);
  print_count(out, "gpgpu_n_tot_w_icount", totals->warp_instructions);
  print_memory(out, totals);
  print_speed(log, gpu);
  (void)fflush(out);
}

void ws_accelsim_log_end(const WsAccelsimLog *log, const WsWarnings *warnings, FILE *warnings_out) {
  ws_print_warnings(warnings_out, warnings);
  fputs("GPGPU-Sim: *** simulation thread exiting ***\nGPGPU-Sim: *** exit detected ***\n", log->out);
}
