#include "report/breakdown.h"

#include "base/demangle.h"
#include "report/format.h"

#define OUTSIDE "(outside any range)"
#define BACKWARD_PREFIX "autograd::engine::evaluate_function: "

const char *const ws_grouping_names[WS_GROUPINGS] = {"operator", "module", "kernel"};

/* Without what PyTorch adds to tell one call from the next. */
static char *range_name(const char *range) {
  static const char *const additions[] = {", seq = ", ", op_id = ", ", sizes = "};
  char *name = g_strdup(range + (g_str_has_prefix(range, BACKWARD_PREFIX) ? strlen(BACKWARD_PREFIX) : 0));
  for (size_t i = 0; i < G_N_ELEMENTS(additions); i++) {
    char *found = strstr(name, additions[i]);
    if (found)
      *found = '\0';
  }
  return name;
}

/* Returns the group's name, or NULL for none. `call` is the same for all kernels of one call, as far as the
 * names of the ranges show. */
static char *range_group(const WsLaunch *launch, WsGrouping grouping, char **call) {
  if (!launch->range || !*launch->range)
    return NULL;
  g_auto(GStrv) ranges = g_strsplit(launch->range, "\n", -1);
  unsigned inner = 0;
  while (ranges[inner + 1] && !strstr(ranges[inner], "::"))
    inner++;
  unsigned first = grouping == WS_BY_OPERATOR ? inner : 0, end = inner + (grouping == WS_BY_OPERATOR);
  g_autoptr(GString) name = g_string_new(NULL), whole = g_string_new(NULL);
  for (unsigned i = 0; i < end; i++) {
    g_autofree char *part = range_name(ranges[i]);
    g_string_append_printf(whole, "%s\n", ranges[i]);
    if (i >= first)
      g_string_append_printf(name, "%s%s", i > first ? "/" : "", part);
  }
  *call = g_strdup(whole->str);
  return end ? g_strdup(name->str) : NULL;
}

static void free_share(void *share) {
  g_free(((WsTimeShare *)share)->name);
  g_free(share);
}

static int compare_shares(const void *a, const void *b) {
  double first = (*(WsTimeShare *const *)a)->time_us, second = (*(WsTimeShare *const *)b)->time_us;
  return (first < second) - (first > second);
}

GPtrArray *ws_time_shares(const WsResult *result, WsGrouping grouping) {
  GPtrArray *shares = g_ptr_array_new_with_free_func(free_share);
  g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  g_autofree char *last_call = NULL;
  double total = 0;
  bool any = false;
  for (guint i = 0; i < result->kernels->len; i++) {
    const WsKernelResult *kernel = result->kernels->pdata[i];
    char *call = NULL;
    g_autofree char *group = grouping == WS_BY_KERNEL ? g_strdup(kernel->launch.name)
                                                      : range_group(&kernel->launch, grouping, &call);
    const char *key = group ? group : OUTSIDE;
    WsTimeShare *share = g_hash_table_lookup(by_key, key);
    if (!share) {
      share = g_new0(WsTimeShare, 1);
      share->name = grouping == WS_BY_KERNEL ? ws_short_name(key) : g_strdup(key);
      g_hash_table_insert(by_key, g_strdup(key), share);
      g_ptr_array_add(shares, share);
    }
    share->calls += !group || !call || g_strcmp0(call, last_call) != 0;
    share->cycles += kernel->cycles;
    share->stand_in |= kernel->launch.stands_for != NULL;
    share->time_us += ws_kernel_us(&result->gpu, kernel);
    total += ws_kernel_us(&result->gpu, kernel);
    any |= group != NULL;
    g_free(last_call);
    last_call = call;
  }
  g_ptr_array_set_size(shares, any ? (int)shares->len : 0);
  g_ptr_array_sort(shares, compare_shares);
  for (guint i = 0; i < shares->len; i++)
    ((WsTimeShare *)shares->pdata[i])->share =
        total > 0 ? ((WsTimeShare *)shares->pdata[i])->time_us / total : 0;
  return shares;
}

void ws_json_ranges(WsJson *json, const WsLaunch *launch) {
  g_autofree char *call = NULL, *group = range_group(launch, WS_BY_OPERATOR, &call);
  if (!group)
    return;
  g_auto(GStrv) ranges = g_strsplit(launch->range, "\n", -1);
  ws_json_begin_array(json, "ranges");
  for (char **range = ranges; *range; range++)
    ws_json_string(json, NULL, *range);
  ws_json_end_array(json);
  ws_json_string(json, "operator", group);
}

static void write_copies(WsJson *json, const char *key, const WsCopyTally *copies) {
  ws_json_begin_object(json, key);
  ws_json_count(json, "count", copies->count);
  ws_json_count(json, "bytes", copies->bytes);
  ws_json_real(json, "time_us", copies->time_us);
  ws_json_end_object(json);
}

void ws_json_breakdown(WsJson *json, const WsResult *result) {
  for (WsGrouping grouping = 0; grouping < WS_GROUPINGS; grouping++) {
    g_autoptr(GPtrArray) shares = ws_time_shares(result, grouping);
    g_autofree char *key = g_strconcat("time_by_", ws_grouping_names[grouping], NULL);
    ws_json_begin_array(json, key);
    for (guint i = 0; i < shares->len; i++) {
      const WsTimeShare *share = shares->pdata[i];
      ws_json_begin_object(json, NULL);
      ws_json_string(json, "name", share->name);
      ws_json_count(json, "calls", share->calls);
      ws_json_real(json, "time_us", share->time_us);
      ws_json_real(json, "share", share->share);
      ws_json_bool(json, "stand_in", share->stand_in);
      ws_json_end_object(json);
    }
    ws_json_end_array(json);
  }
  ws_json_real(json, "copy_time_us", result->to_gpu.time_us + result->to_host.time_us);
  ws_json_begin_object(json, "copies");
  write_copies(json, "to_gpu", &result->to_gpu);
  write_copies(json, "to_host", &result->to_host);
  write_copies(json, "on_gpu", &result->on_gpu);
  ws_json_end_object(json);
}
