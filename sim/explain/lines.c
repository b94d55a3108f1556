#include "sim/explain/lines.h"

typedef struct {
  WsLineTime line;
  uint64_t stalls[WS_STALL_COUNT], worst;
} Sum;

char *ws_place_of(const WsInstruction *instruction) {
  if (instruction->inlined_at)
    return g_strdup(instruction->inlined_at);
  if (instruction->source_file)
    return g_strdup_printf("%s:%u", instruction->source_file, instruction->source_line);
  return instruction->source_line ? g_strdup_printf("line %u", instruction->source_line)
                                  : g_strdup_printf("pc 0x%x", instruction->pc);
}

WsStall ws_commonest_stall(const uint64_t stalls[WS_STALL_COUNT]) {
  WsStall commonest = WS_STALL_wait;
  for (WsStall stall = WS_STALL_selected + 1; stall < WS_STALL_COUNT; stall++)
    commonest = stalls[stall] > stalls[commonest] ? stall : commonest;
  return commonest;
}

uint64_t ws_sum_stalls(const uint64_t stalls[WS_STALL_COUNT]) {
  uint64_t sum = 0;
  for (unsigned stall = 0; stall < WS_STALL_COUNT; stall++)
    sum += stalls[stall];
  return sum;
}

static void clear_line(void *line) {
  g_free(((WsLineTime *)line)->place);
}

static int compare_lines(const void *a, const void *b) {
  const WsLineTime *first = a, *second = b;
  int order = (first->share < second->share) - (first->share > second->share);
  return order ? order : (int)first->instruction - (int)second->instruction;
}

GArray *ws_worst_lines(const WsKernelDetail *detail, unsigned most) {
  g_autoptr(GHashTable) sums = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
  uint64_t total = 0;
  for (uint32_t i = 0; i < detail->kernel->instruction_count; i++) {
    const uint64_t *stalls = detail->instructions[i].warp_stalls;
    uint64_t cycles = ws_sum_stalls(stalls);
    if (!cycles)
      continue;
    g_autofree char *place = ws_place_of(&detail->kernel->instructions[i]);
    Sum *sum = g_hash_table_lookup(sums, place);
    if (!sum) {
      sum = g_new0(Sum, 1);
      sum->line.place = g_steal_pointer(&place);
      g_hash_table_insert(sums, sum->line.place, sum);
    }
    for (unsigned stall = 0; stall < WS_STALL_COUNT; stall++)
      sum->stalls[stall] += stalls[stall];
    sum->line.instruction = cycles > sum->worst ? i : sum->line.instruction;
    sum->worst = MAX(sum->worst, cycles);
    total += cycles;
  }
  GArray *lines = g_array_new(FALSE, FALSE, sizeof(WsLineTime));
  g_array_set_clear_func(lines, clear_line);
  GHashTableIter each;
  g_hash_table_iter_init(&each, sums);
  for (Sum *sum; g_hash_table_iter_next(&each, NULL, (gpointer *)&sum);) {
    sum->line.share = (double)ws_sum_stalls(sum->stalls) / (double)total;
    sum->line.stall = ws_commonest_stall(sum->stalls);
    g_array_append_val(lines, sum->line);
  }
  g_array_sort(lines, compare_lines);
  return g_array_set_size(lines, MIN(lines->len, most));
}
