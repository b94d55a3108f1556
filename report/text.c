#include "report/text.h"

#include "mem/message.h"
#include "report/breakdown.h"
#include "report/explanation.h"
#include "report/format.h"

#define LISTED_KERNELS 20
#define LISTED_GROUPS 12
#define LISTED_SHARES 5
#define SMALLEST_SHARE 0.005

typedef struct {
  const char *name, *help;
  double share;
} Share;

#define UNIT_SHARE(name, scope, help) \
  {#name, help, ws_unit_utilisation(gpu, kernel->counters.busy_ticks, kernel->cycles, WS_UNIT_##name)},
#define STALL_SHARE(name, help) \
  {#name, help, ws_ratio(counters->warp_stalls[WS_STALL_##name], counters->warp_cycles)},

static int compare_shares(const void *a, const void *b) {
  const Share *first = a, *second = b;
  int order = (first->share < second->share) - (first->share > second->share);
  return order ? order : strcmp(first->name, second->name);
}

/* The one that limits the kernel comes first. */
static void rank_units(const WsGpu *gpu, const WsKernelResult *kernel, Share ranked[WS_UNIT_COUNT]) {
  const Share units[] = {WS_UNITS(UNIT_SHARE)};
  memcpy(ranked, units, sizeof units);
  WsUnit busiest = ws_busiest_unit(gpu, kernel);
  ranked[busiest] = units[0];
  ranked[0] = units[busiest];
  qsort(ranked + 1, WS_UNIT_COUNT - 1, sizeof *ranked, compare_shares);
}

static void print_shares(FILE *out, const char *title, const Share *shares) {
  fprintf(out, "\n%s\n", title);
  for (int i = 0; i < LISTED_SHARES && (i == 0 || shares[i].share >= SMALLEST_SHARE); i++)
    fprintf(out, "  %5.1f%%  %-19s %s\n", 100 * shares[i].share, shares[i].name, shares[i].help);
}

static void print_hit_rate(FILE *out, const char *cache, uint64_t hits, uint64_t reads) {
  if (reads)
    fprintf(out, "  %-19s %.1f%% of %s sectors read\n", cache, 100 * ws_ratio(hits, reads),
            ws_format_count(reads).text);
}

static void print_copies(FILE *out, const WsResult *result) {
  if (result->on_gpu.count)
    fprintf(out, "  %-19s %.2f MB in %s copies and memsets, %.2f us of that time\n", "Within the GPU",
            (double)result->on_gpu.bytes / 1e6, ws_format_count(result->on_gpu.count).text,
            result->on_gpu.time_us);
  if (!result->to_gpu.count && !result->to_host.count)
    return;
  fprintf(out, "  %-19s %.2f MB to the GPU and %.2f MB back, ", "Copies", (double)result->to_gpu.bytes / 1e6,
          (double)result->to_host.bytes / 1e6);
  if (result->gpu.host_link.shares_memory)
    fputs("not needed as the host shares its memory\n", out);
  else
    fprintf(out, "%.2f us beside that time\n", result->to_gpu.time_us + result->to_host.time_us);
}

static void print_groups(FILE *out, const WsResult *result, WsGrouping grouping) {
  g_autoptr(GPtrArray) shares = ws_time_shares(result, grouping);
  if (!shares->len)
    return;
  fprintf(out, "Time by %s\n  %6s %12s %7s\n", ws_grouping_names[grouping], "share", "us", "calls");
  double rest = 1;
  for (guint i = 0; i < MIN(shares->len, LISTED_GROUPS); i++) {
    const WsTimeShare *share = shares->pdata[i];
    rest -= share->share;
    fprintf(out, "  %5.1f%% %12.2f %7s  %s%s\n", 100 * share->share, share->time_us,
            ws_format_count(share->calls).text, ws_format_name(share->name).text,
            share->stand_in && grouping != WS_BY_MODULE ? " (stand-in)" : "");
  }
  if (shares->len > LISTED_GROUPS)
    fprintf(out, "  %5.1f%% %20s  %u more (--json has all)\n", 100 * MAX(rest, 0), "",
            shares->len - LISTED_GROUPS);
  fputc('\n', out);
}

static void print_totals(FILE *out, const WsResult *result, const Share *busiest) {
  const WsCounters *counters = &result->total.counters;
  double microseconds = ws_kernel_us(&result->gpu, &result->total);
  double read = (double)counters->dram_read_sectors * WS_SECTOR_BYTES;
  double written = (double)counters->dram_write_sectors * WS_SECTOR_BYTES;
  fprintf(out, "  %-19s %s%s\n", "Cycles", ws_format_count(result->cycles).text,
          ws_format_sampling(&result->total, result->sampled).text);
  fprintf(out, "  %-19s %.2f us\n", "Time", microseconds);
  print_copies(out, result);
  fprintf(out, "  %-19s %s\n", "Warp instructions", ws_format_count(counters->warp_instructions).text);
  fprintf(out, "  %-19s %.2f on an active SM, %.1f over the GPU\n", "IPC",
          ws_ratio(counters->warp_instructions, counters->sm_active_cycles),
          ws_ratio(counters->warp_instructions, result->cycles));
  print_hit_rate(out, "L1 hit rate", counters->l1_read_hits, counters->l1_read_sectors);
  print_hit_rate(out, "L2 hit rate", counters->l2_read_sector_hits, counters->l2_read_sectors);
  fprintf(out, "  %-19s %.2f MB read, %.2f MB written, %.0f GB/s\n", "DRAM", read / 1e6, written / 1e6,
          microseconds > 0 ? (read + written) / microseconds / 1e3 : 0);
  if (counters->shared_bank_conflicts)
    fprintf(out, "  %-19s %.1f%% of shared memory cycles\n", "Bank conflicts",
            100 * ws_ratio(counters->shared_bank_conflicts, counters->shared_wavefronts));
  fprintf(out, "  %-19s %.4g mJ at %.0f W%s\n", "Energy",
          1000 * ws_kernel_energy(&result->gpu, &result->total).total,
          ws_kernel_watts(&result->gpu, &result->total),
          result->gpu.power.calibrated ? "" : " (an estimate)");
  fprintf(out, "  %-19s %s, %.1f%%\n", "Busiest unit", busiest->help, 100 * busiest->share);
}

static void print_launch(FILE *out, const WsKernelResult *kernel) {
  fprintf(out, "  %-19s %s\n", "Kernel", ws_format_name(kernel->launch.name).text);
  if (kernel->launch.stands_for)
    fprintf(out, "  %-19s %s\n", "Stand-in for", ws_format_name(kernel->launch.stands_for).text);
  fprintf(out, "  %-19s %s CTAs of %s threads; %u fit on an SM (limited by %s)\n", "Launch",
          ws_format_dim3(kernel->launch.grid).text, ws_format_dim3(kernel->launch.block).text,
          kernel->occupancy.ctas, kernel->occupancy.limit ? kernel->occupancy.limit : "nothing");
}

static int compare_cycles(const void *a, const void *b) {
  uint64_t first = (*(WsKernelResult *const *)a)->cycles, second = (*(WsKernelResult *const *)b)->cycles;
  return (first < second) - (first > second);
}

static void print_kernels(FILE *out, const WsResult *result) {
  g_autoptr(GPtrArray) kernels = g_ptr_array_new();
  g_ptr_array_extend(kernels, result->kernels, NULL, NULL);
  if (kernels->len > LISTED_KERNELS) {
    g_ptr_array_sort(kernels, compare_cycles);
    fprintf(out, "\nThe %d longest launches (--json has all)", LISTED_KERNELS);
  }
  fprintf(out, "\n  %6s %13s %15s  %-14s %s\n", "launch", "cycles", "instructions", "busiest", "kernel");
  for (guint i = 0; i < MIN(kernels->len, LISTED_KERNELS); i++) {
    const WsKernelResult *kernel = kernels->pdata[i];
    Share units[WS_UNIT_COUNT];
    rank_units(&result->gpu, kernel, units);
    fprintf(out, "  %6u %13s %15s  %-9s %3.0f%% %s\n", kernel->launch.id,
            ws_format_count(kernel->cycles).text, ws_format_count(kernel->counters.warp_instructions).text,
            units[0].name, 100 * units[0].share, ws_format_name(kernel->launch.name).text);
  }
}

void ws_report_text(FILE *out, const WsResult *result) {
  const WsCounters *counters = &result->total.counters;
  fprintf(out, "%s, %u SMs at %.0f MHz: %s kernel%s\n\n", result->gpu.name, result->gpu.sm.count,
          ws_kernel_clock_mhz(&result->gpu, &result->total), ws_format_count(result->kernel_count).text,
          result->kernel_count == 1 ? "" : "s");
  if (result->kernels->len == 1)
    print_launch(out, result->kernels->pdata[0]);
  for (WsGrouping grouping = 0; result->kernels->len > 1 && grouping < WS_GROUPINGS; grouping++)
    print_groups(out, result, grouping);
  Share units[WS_UNIT_COUNT], stalls[] = {WS_STALLS(STALL_SHARE)};
  rank_units(&result->gpu, &result->total, units);
  qsort(stalls, WS_STALL_COUNT, sizeof *stalls, compare_shares);
  print_totals(out, result, &units[0]);
  print_shares(out, "Unit utilisation", units);
  print_shares(out, "Stall reasons, as shares of the warps' time", stalls);
  if (result->kernels->len > 1)
    print_kernels(out, result);
  ws_print_explanations(out, result, false);
  if (ws_warnings_count(result->warnings))
    fputc('\n', out);
  ws_print_warnings(out, result->warnings);
}
