#include "sim/explain/kernel.h"

#include <math.h>

/* Shares of the time. */
#define LIMITING_LOAD 0.6
#define LIMITING_LAUNCH 0.5
#define LIMITING_TAIL 0.25
#define LIMITING_LAST_WAVE 0.15
#define WORTH_A_WORD 0.05
#define SMALLEST_ROLE 0.02
#define SMALLEST_GAIN 0.02
/* Active lanes in the mean instruction. */
#define DIVERGENT_LANES 24
/* The wait for an mbarrier shows at the branch that follows its check. */
#define POLLING_INSTRUCTIONS 1
#define RANKED_LINES 8
#define TOLD_LINES 3
#define TOLD_WAITS 3

typedef struct {
  const WsGpu *gpu;
  const WsKernelResult *kernel;
  WsExplanation explanation;
} Account;

static void clear_finding(void *finding) {
  g_free(((WsFinding *)finding)->text);
}

G_GNUC_PRINTF(3, 4)
static void say(Account *account, const char *topic, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  WsFinding finding = {topic, g_strdup_vprintf(format, arguments)};
  va_end(arguments);
  g_array_append_val(account->explanation.findings, finding);
}

typedef struct {
  char text[32];
} Figure;

/* Three digits and a prefix, to go before a unit: "1.23 T". */
static Figure scaled(double value) {
  static const char *const prefixes[] = {"", "k", "M", "G", "T", "P"};
  unsigned power = 0;
  for (; value >= 999.5 && power + 1 < G_N_ELEMENTS(prefixes); power++)
    value /= 1000;
  Figure figure;
  g_snprintf(figure.text, sizeof figure.text, "%.3g %s", value, prefixes[power]);
  return figure;
}

/* With as many digits as show that the last wave is not whole. */
static Figure count_waves(const WsWaves *waves) {
  double part = waves->count - floor(waves->count), nearest = MIN(part, 1 - part);
  Figure figure;
  g_snprintf(figure.text, sizeof figure.text, "%.*f wave%s",
             part > 0 ? MAX((int)ceil(-log10(nearest)), 2) : 0, waves->count,
             waves->ctas == waves->at_once ? "" : "s");
  return figure;
}

static const char *without_folders(const char *place) {
  return strrchr(place, '/') ? strrchr(place, '/') + 1 : place;
}

#define MORE_CTAS "Launch more CTAs: use smaller tiles, split the work of each, or batch kernels."

static bool is_too_small(const Account *account) {
  const WsWaves *waves = &account->explanation.waves;
  return waves->count < 1 && waves->idle >= LIMITING_TAIL && waves->ctas < account->gpu->sm.count;
}

/* Returns the remedy that the verdict suggests, or NULL. */
static const char *give_verdict(Account *account) {
  const WsGpu *gpu = account->gpu;
  const WsKernelResult *kernel = account->kernel;
  const WsCounters *counters = &kernel->counters;
  const WsWaves *waves = &account->explanation.waves;
  WsUnit unit = ws_busiest_unit(gpu, kernel);
  WsStall stall = ws_commonest_stall(counters->warp_stalls);
  double busy = MIN(ws_unit_utilisation(gpu, counters->busy_ticks, kernel->cycles, unit), 1);
  double launch = (double)kernel->launch_cycles / (double)MAX(kernel->cycles, 1);
  WsLimit limit = ws_limit_of_unit(unit, kernel);
  if (busy >= LIMITING_LOAD &&
      (ws_unit_load(gpu, kernel, unit) >= WS_SATURATED || waves->idle < LIMITING_TAIL)) {
    say(account, "Verdict", "It is limited by the %s, busy %.0f%% of the time.", ws_unit_help[unit],
        100 * busy);
  } else if (launch >= LIMITING_LAUNCH) {
    say(account, "Verdict", "It is limited by its launch, which takes %.0f%% of the time.", 100 * launch);
    limit = WS_LIMIT_LAUNCH;
  } else if (is_too_small(account)) {
    say(account, "Verdict", "It is too small for the GPU, with work for %" G_GUINT64_FORMAT " of its %u SMs.",
        waves->ctas, gpu->sm.count);
    return MORE_CTAS;
  } else if (waves->idle >= (waves->count > 1 ? LIMITING_LAST_WAVE : LIMITING_TAIL)) {
    say(account, "Verdict",
        "It is limited by its tail: it runs %s, and SMs stand idle for %.0f%% of the time.",
        count_waves(waves).text, 100 * waves->idle);
    limit = WS_LIMIT_TAIL;
  } else {
    say(account, "Verdict",
        "It is held up more by waiting than by any unit: the busiest is the %s, at %.0f%%.",
        ws_unit_help[unit], 100 * busy);
    limit = ws_limit_of_stall(stall);
  }
  return limit < WS_LIMIT_COUNT ? ws_limit_remedy(limit, gpu, kernel) : NULL;
}

static void place_on_roofline(Account *account) {
  const WsRoofline *roofline = &account->explanation.roofline;
  const WsTraffic *dram = &roofline->dram, *l2 = &roofline->l2;
  g_autoptr(GString) text = g_string_new(NULL);
  if (roofline->peak > 0)
    g_string_printf(text, "%sFLOP/s in the %s, %.0f%% of %sFLOP/s. ", scaled(roofline->rate).text,
                    ws_unit_help[roofline->pipe], 100 * roofline->rate / roofline->peak,
                    scaled(roofline->peak).text);
  else
    g_string_assign(text, "No floating-point or tensor work. ");
  g_string_append_printf(text, "DRAM moves %sB/s, %.0f%% of its peak, and L2 %sB/s, %.0f%%.",
                         scaled(dram->rate).text, 100 * dram->rate / dram->peak, scaled(l2->rate).text,
                         100 * l2->rate / l2->peak);
  if (roofline->peak > 0 && dram->bytes > 0) {
    double intensity = roofline->operations / dram->bytes, ridge = roofline->peak / dram->peak;
    g_string_append_printf(
        text, " With %sFLOP for each byte of DRAM, and the ridge at %sFLOP, its roof is %s.",
        scaled(intensity).text, scaled(ridge).text, intensity < ridge ? "DRAM" : "arithmetic");
  }
  say(account, "Roofline", "%s", text->str);
}

static void tell_waves(Account *account) {
  const WsWaves *waves = &account->explanation.waves;
  const WsOccupancy *occupancy = &account->kernel->occupancy;
  g_autofree char *tail = waves->count > 1 && waves->in_last < waves->at_once
                              ? g_strdup_printf(" The last wave holds %" G_GUINT64_FORMAT ".", waves->in_last)
                              : g_strdup("");
  say(account, "Waves",
      "%s: %" G_GUINT64_FORMAT " CTA%s, with room for %" G_GUINT64_FORMAT
      " at once (%u on an SM%s%s).%s SMs stand idle for %.0f%% of the time.",
      count_waves(waves).text, waves->ctas, waves->ctas == 1 ? "" : "s", waves->at_once, occupancy->ctas,
      occupancy->limit ? ", limited by " : "", occupancy->limit ? occupancy->limit : "", tail,
      100 * waves->idle);
}

static void tell_waste(Account *account) {
  const WsCounters *counters = &account->kernel->counters;
  double lanes = (double)counters->thread_instructions / (double)counters->warp_instructions;
  double conflicts = (double)counters->shared_bank_conflicts / (double)MAX(counters->shared_wavefronts, 1);
  /* One thread issues for the asynchronous units, by design. */
  if (lanes < DIVERGENT_LANES && !counters->tma_read_sectors && !counters->tensor_operand_wavefronts)
    say(account, "Divergence", "The mean instruction has %.1f of %d lanes active.", lanes, WS_LANES);
  if (ws_limit_may_matter(WS_LIMIT_CONFLICTS, account->gpu, account->kernel))
    say(account, "Bank conflicts",
        "They are %.0f%% of the cycles that loads and stores take of shared memory.", 100 * conflicts);
}

/* Its longest waits and other stalls, merged in order of length. */
static void tell_role(Account *account, const WsWarpRole *role) {
  g_autoptr(GString) text = g_string_new(NULL);
  uint32_t told_stalls = 0;
  for (unsigned told = 0, next = 0; told < TOLD_WAITS; told++) {
    WsStall stall = (WsStall)__builtin_ctz(~told_stalls);
    for (WsStall other = stall; other < WS_STALL_COUNT; other++)
      stall = !(told_stalls >> other & 1) && role->stalls[other] > role->stalls[stall] ? other : stall;
    const WsRoleWait *wait = next < role->waits->len ? &g_array_index(role->waits, WsRoleWait, next) : NULL;
    double share = MAX(wait ? wait->share : 0, role->stalls[stall]);
    if (told && share < WORTH_A_WORD)
      break;
    g_string_append_printf(text, "%s%.0f%% ", told ? "; " : "", 100 * share);
    if (wait && wait->share > role->stalls[stall]) {
      g_string_append_printf(text, "waiting for %s at %s (%s)", wait->cause, wait->barrier,
                             without_folders(wait->place));
      next++;
    } else {
      g_string_append(text,
                      stall == WS_STALL_long_scoreboard ? "waiting for global memory" : ws_stall_help[stall]);
      told_stalls |= 1U << stall;
    }
  }
  say(account, "Waits", "%c%s: %s.", g_ascii_toupper(role->name[0]), role->name + 1, text->str);
}

/* The longest wait at a barrier there, or NULL. */
static const WsRoleWait *wait_at(const GArray *roles, const WsLineTime *line) {
  const WsRoleWait *longest = NULL;
  double most = 0;
  for (guint i = 0; i < roles->len; i++) {
    const WsWarpRole *role = &g_array_index(roles, WsWarpRole, i);
    for (guint j = 0; j < role->waits->len; j++) {
      const WsRoleWait *wait = &g_array_index(role->waits, WsRoleWait, j);
      bool there = g_str_equal(wait->place, line->place) ||
                   line->instruction - wait->instruction <= POLLING_INSTRUCTIONS;
      if (there && role->share * wait->share > most) {
        longest = wait;
        most = role->share * wait->share;
      }
    }
  }
  return longest;
}

static void tell_line(Account *account, const WsLineTime *line) {
  const WsInstruction *instruction = &account->kernel->detail->kernel->instructions[line->instruction];
  bool may_wait = line->stall == WS_STALL_barrier || line->stall == WS_STALL_long_scoreboard;
  const WsRoleWait *wait = may_wait ? wait_at(account->explanation.roles, line) : NULL;
  g_autofree char *why =
      wait ? g_strdup_printf("waiting for %s at %s", wait->cause, wait->barrier)
           : g_strdup_printf("%s, before %s", ws_stall_help[line->stall], instruction->text);
  say(account, "Worst lines", "%s, %.0f%% of the warps' time: %s.", without_folders(line->place),
      100 * line->share, why);
}

static void tell_detail(Account *account) {
  const WsKernelDetail *detail = account->kernel->detail;
  GArray *roles = account->explanation.roles = ws_roles(detail);
  GArray *lines = account->explanation.lines = ws_worst_lines(detail, RANKED_LINES);
  for (guint i = 0; i < roles->len; i++)
    if (g_array_index(roles, WsWarpRole, i).share >= SMALLEST_ROLE)
      tell_role(account, &g_array_index(roles, WsWarpRole, i));
  for (guint i = 0; i < MIN(lines->len, TOLD_LINES); i++)
    tell_line(account, &g_array_index(lines, WsLineTime, i));
  if (account->kernel->sampled)
    say(account, "Sampled",
        "The waits and lines are shares of the part that was simulated; --exact counts all.");
}

static void tell_lifts(Account *account) {
  const WsKernelDetail *detail = account->kernel->detail;
  const WsLift *best = NULL, *roof = NULL;
  for (guint i = 0; i < detail->lifts->len; i++) {
    const WsLift *lift = &g_array_index(detail->lifts, WsLift, i);
    Figure error = {""};
    if (lift->error > 0)
      g_snprintf(error.text, sizeof error.text, " (sampled, +/-%.2f)",
                 MAX(lift->error * lift->speedup, 0.01));
    if (lift->speedup > 0)
      say(account, "Speed-ups", "%.2fx with %s%s.", lift->speedup, ws_limit_lifted(lift->limit), error.text);
    else
      say(account, "Speed-ups", "It cannot be simulated with %s.", ws_limit_lifted(lift->limit));
    /* Faster tensor cores help any kernel that keeps them busy, and are the last thing that its author can
     * change. */
    const WsLift **slot = lift->limit == WS_LIMIT_TENSOR ? &roof : &best;
    if (!*slot && lift->speedup >= 1 + MAX(SMALLEST_GAIN, lift->error))
      *slot = lift;
  }
  if (detail->cycles_alone)
    say(account, "Speed-ups",
        "These are over the kernel alone, which takes %" G_GUINT64_FORMAT
        " cycles in place of %" G_GUINT64_FORMAT ".",
        detail->cycles_alone, account->kernel->cycles);
  best = best ? best : roof;
  double cycles = (double)account->kernel->cycles,
         idle = account->explanation.waves.idle * (double)account->kernel->active_cycles;
  double spread = cycles / MAX(cycles - idle, 1);
  if (is_too_small(account) && spread > (best ? best->speedup : 1 + SMALLEST_GAIN))
    say(account, "What would help most",
        MORE_CTAS " That cannot be simulated from this kernel; shared evenly by all SMs, its work would be "
                  "done up to %.1f times as fast.",
        spread);
  else if (best)
    say(account, "What would help most", "%s With %s it is %.2f times as fast.",
        ws_limit_remedy(best->limit, account->gpu, account->kernel), ws_limit_lifted(best->limit),
        best->speedup);
  else
    say(account, "What would help most",
        "No single limit: lifting any one gains less than %.0f%%, or than the sampling error.",
        100 * SMALLEST_GAIN);
}

WsExplanation ws_explain_kernel(const WsGpu *gpu, const WsKernelResult *kernel) {
  Account account = {gpu,
                     kernel,
                     {ws_roofline(gpu, kernel), ws_waves(gpu, kernel),
                      .findings = g_array_new(FALSE, FALSE, sizeof(WsFinding))}};
  g_array_set_clear_func(account.explanation.findings, clear_finding);
  const WsCounters *counters = &kernel->counters;
  if (!counters->warp_instructions) {
    say(&account, "Verdict", "It runs no instructions.");
    return account.explanation;
  }
  const char *guess = give_verdict(&account);
  place_on_roofline(&account);
  tell_waves(&account);
  tell_waste(&account);
  WsStall stall = ws_commonest_stall(counters->warp_stalls);
  if (kernel->detail && kernel->detail->waits)
    tell_detail(&account);
  else
    say(&account, "Waits", "The commonest stall, with %.0f%% of the warps' time: %s.",
        100 * (double)counters->warp_stalls[stall] / (double)MAX(counters->warp_cycles, 1),
        ws_stall_help[stall]);
  if (kernel->detail && kernel->detail->lifts)
    tell_lifts(&account);
  else if (guess)
    say(&account, "What may help", "%s", guess);
  return account.explanation;
}

void ws_explanation_clear(WsExplanation *explanation) {
  g_clear_pointer(&explanation->roles, g_array_unref);
  g_clear_pointer(&explanation->lines, g_array_unref);
  g_clear_pointer(&explanation->findings, g_array_unref);
}
