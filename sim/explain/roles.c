#include "sim/explain/roles.h"

#include "sim/explain/lines.h"

#define OP(name) (1ULL << WS_OP_##name)

/* Warps have one role if they issue the same of these kinds of instructions. */
static const struct {
  const char *name;
  uint64_t ops;
} duties[] = {{"loads", OP(TMA_LOAD) | OP(ASYNC_COPY) | OP(LOAD)},
              {"MMAs", OP(MMA) | OP(WGMMA) | OP(TC_MMA)},
              {"TMEM reads", OP(TMEM_LOAD)},
              {"stores", OP(STORE) | OP(ATOMIC) | OP(TMA_STORE) | OP(TMA_REDUCE)}};

/* The waits that are told as one: those of a role at one place, for the same role's same instruction. */
typedef struct {
  WsBarrierWait longest;
  uint64_t cycles;
  uint32_t lowest, highest; /* barriers */
  uint64_t by_last_warp[];
} WaitGroup;

static unsigned duties_of(const WsWaits *waits, uint32_t warp) {
  unsigned found = 0;
  for (unsigned i = 0; warp < waits->warp_count && i < G_N_ELEMENTS(duties); i++)
    found |= (unsigned)((waits->warps[warp].ops & duties[i].ops) != 0) << i;
  return found;
}

/* "warp 1", "warps 0, 2-5" or "all warps". */
static GString *list_warps(const WsWaits *waits, unsigned role) {
  GString *text = g_string_new(NULL);
  uint32_t count = 0;
  for (uint32_t warp = 0; warp < waits->warp_count; warp++) {
    if (duties_of(waits, warp) != role)
      continue;
    if (!warp || duties_of(waits, warp - 1) != role)
      g_string_append_printf(text, "%s%u", count ? ", " : "", warp);
    else if (warp + 1 == waits->warp_count || duties_of(waits, warp + 1) != role)
      g_string_append_printf(text, "-%u", warp);
    count++;
  }
  return count > 1 && count == waits->warp_count ? g_string_assign(text, "all warps")
                                                 : g_string_prepend(text, count > 1 ? "warps " : "warp ");
}

static char *name_role(const WsWaits *waits, unsigned role) {
  GString *text = list_warps(waits, role);
  for (unsigned i = 0, named = 0; i < G_N_ELEMENTS(duties); i++)
    if (role >> i & 1)
      g_string_append_printf(text, "%s%s", named++ ? ", " : " (", duties[i].name);
  return g_string_free(g_string_append(text, role ? ")" : ""), FALSE);
}

static char *name_barrier(const WaitGroup *group) {
  if (group->longest.kind == WS_CLUSTER_BARRIER)
    return g_strdup("the cluster barrier");
  if (group->longest.kind == WS_NAMED_BARRIER)
    return g_strdup_printf("barrier %u", group->lowest);
  return group->lowest == group->highest
             ? g_strdup_printf("mbarrier 0x%x", group->lowest)
             : g_strdup_printf("mbarriers 0x%x to 0x%x", group->lowest, group->highest);
}

/* A pair's MMAs run in both of its CTAs, whichever issued them. */
static bool is_from_afar(WsArrival last) {
  return last.remote && last.op != WS_OP_TC_COMMIT;
}

static char *name_cause(const WsWaits *waits, const WaitGroup *group) {
  WsArrival last = group->longest.last;
  switch (last.op) {
  case WS_OP_TMA_LOAD: return g_strdup("TMA loads");
  case WS_OP_ASYNC_ARRIVE: return g_strdup("asynchronous copies");
  case WS_OP_CLAIM: return g_strdup("the answer to a claim");
  case WS_OP_MBARRIER_WAIT: return g_strdup("the check of a phase that had ended");
  case WS_OP_CLUSTER_ARRIVE: return g_strdup(last.remote ? "another CTA" : "its own CTA");
  default: break;
  }
  /* A warp that is last more often than not is named alone. */
  g_autoptr(GString) who = list_warps(waits, duties_of(waits, last.warp));
  if (g_str_equal(who->str, "all warps"))
    g_string_assign(who, "whichever warp is last");
  for (uint32_t warp = 0; warp < waits->warp_count; warp++)
    if (2 * group->by_last_warp[warp] > group->cycles)
      g_string_printf(who, "warp %u", warp);
  return g_strconcat(last.op == WS_OP_TC_COMMIT ? "the MMAs of " : "", who->str,
                     is_from_afar(last) ? " in another CTA" : "", NULL);
}

/* An unrolled pipeline waits in many instructions, which only a source line can tell apart by their purpose.
 */
static char *key_of(const WsKernelDetail *detail, const WsBarrierWait *wait) {
  const WsInstruction *instruction = &detail->kernel->instructions[wait->instruction];
  bool placed = wait->kind != WS_MBARRIER || instruction->source_line;
  g_autofree char *place = placed ? ws_place_of(instruction) : g_strdup("");
  return g_strdup_printf("%u %u %u %u %u %s", wait->kind, wait->kind == WS_NAMED_BARRIER ? wait->barrier : 0,
                         wait->last.op, is_from_afar(wait->last), duties_of(detail->waits, wait->last.warp),
                         place);
}

/* A hash table's order would differ with the number of threads. */
static bool is_longer(const WsBarrierWait *a, const WsBarrierWait *b) {
  return a->cycles != b->cycles ? a->cycles > b->cycles : memcmp(a, b, sizeof *a) < 0;
}

static GHashTable *group_waits(const WsKernelDetail *detail, unsigned role) {
  const WsWaits *waits = detail->waits;
  GHashTable *groups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
  GHashTableIter each;
  g_hash_table_iter_init(&each, waits->waits);
  for (const WsBarrierWait *wait; g_hash_table_iter_next(&each, (gpointer *)&wait, NULL);) {
    if (duties_of(waits, wait->warp) != role)
      continue;
    g_autofree char *key = key_of(detail, wait);
    WaitGroup *group = g_hash_table_lookup(groups, key);
    if (!group) {
      group = g_malloc0(sizeof *group + waits->warp_count * sizeof *group->by_last_warp);
      group->lowest = UINT32_MAX;
      g_hash_table_insert(groups, g_steal_pointer(&key), group);
    }
    group->longest = is_longer(wait, &group->longest) ? *wait : group->longest;
    group->cycles += wait->cycles;
    group->lowest = MIN(group->lowest, wait->barrier);
    group->highest = MAX(group->highest, wait->barrier);
    if (wait->last.warp < waits->warp_count)
      group->by_last_warp[wait->last.warp] += wait->cycles;
  }
  return groups;
}

static int compare_groups(const void *a, const void *b) {
  const WaitGroup *first = a, *second = b;
  int order = (first->cycles < second->cycles) - (first->cycles > second->cycles);
  return order ? order : memcmp(&first->longest, &second->longest, sizeof first->longest);
}

static void clear_wait(void *wait) {
  g_free(((WsRoleWait *)wait)->barrier);
  g_free(((WsRoleWait *)wait)->place);
  g_free(((WsRoleWait *)wait)->cause);
}

static void clear_role(void *role) {
  g_free(((WsWarpRole *)role)->name);
  g_array_unref(((WsWarpRole *)role)->waits);
}

static WsStall stall_of(const WaitGroup *group) {
  return group->longest.kind == WS_MBARRIER ? WS_STALL_long_scoreboard : WS_STALL_barrier;
}

static WsWarpRole make_role(const WsKernelDetail *detail, unsigned id, double all_cycles) {
  const WsWaits *waits = detail->waits;
  uint64_t stalls[WS_STALL_COUNT] = {0}, waited[WS_STALL_COUNT] = {0};
  for (uint32_t warp = 0; warp < waits->warp_count; warp++)
    for (unsigned stall = 0; duties_of(waits, warp) == id && stall < WS_STALL_COUNT; stall++)
      stalls[stall] += waits->warps[warp].stalls[stall];
  double cycles = (double)MAX(ws_sum_stalls(stalls), 1);
  WsWarpRole role = {name_role(waits, id), cycles / all_cycles,
                     g_array_new(FALSE, FALSE, sizeof(WsRoleWait))};
  g_array_set_clear_func(role.waits, clear_wait);
  g_autoptr(GHashTable) groups = group_waits(detail, id);
  g_autoptr(GList) ranked = g_list_sort(g_hash_table_get_values(groups), compare_groups);
  for (const GList *item = ranked; item; item = item->next)
    waited[stall_of(item->data)] += ((const WaitGroup *)item->data)->cycles;
  for (const GList *item = ranked; item; item = item->next) {
    const WaitGroup *group = item->data;
    /* A warp may issue on after asking for an mbarrier's phase, so it can have stalled for less than it
     * waited. */
    double stalled = MIN((double)stalls[stall_of(group)] / (double)waited[stall_of(group)], 1);
    WsRoleWait wait = {
        stalled * (double)group->cycles / cycles, group->longest.instruction, name_barrier(group),
        ws_place_of(&detail->kernel->instructions[group->longest.instruction]), name_cause(waits, group)};
    g_array_append_val(role.waits, wait);
  }
  for (unsigned stall = 0; stall < WS_STALL_COUNT; stall++)
    role.stalls[stall] = (double)(stalls[stall] - MIN(waited[stall], stalls[stall])) / cycles;
  return role;
}

GArray *ws_roles(const WsKernelDetail *detail) {
  const WsWaits *waits = detail->waits;
  GArray *roles = g_array_new(FALSE, FALSE, sizeof(WsWarpRole));
  g_array_set_clear_func(roles, clear_role);
  uint64_t cycles = 0;
  for (uint32_t warp = 0; warp < waits->warp_count; warp++)
    cycles += ws_sum_stalls(waits->warps[warp].stalls);
  for (uint32_t warp = 0, seen = 0; cycles && warp < waits->warp_count; warp++) {
    unsigned id = duties_of(waits, warp);
    if (seen >> id & 1)
      continue;
    seen |= 1U << id;
    WsWarpRole role = make_role(detail, id, (double)cycles);
    g_array_append_val(roles, role);
  }
  return roles;
}
