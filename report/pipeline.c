#include "report/detail.h"
#include "report/format.h"

#include <inttypes.h>

#define LABEL_COLUMNS 14
#define TICK_COLUMNS 10

/* Issues are capitals, and stalls are not. */
static const struct {
  char mark;
  const char *pattern, *meaning;
} issues[] = {{'T', "MMA", "tensor"},
              {'A', "^(UTMA|UBLK|LDGSTS)", "async copy"},
              {'G', "^(LDG|STG|LDL|STL|ATOMG|RED)|^(LD|ST|ATOM)\\b", "global memory"},
              {'S', "^(LDS|STS|ATOMS|SHFL|LDTM|STTM)", "shared memory or TMEM"},
              {'B', "^(BAR|SYNCS|DEPBAR|MEMBAR|WARPGROUP|UCGABAR)", "synchronise"},
              {'J', "^(BRA|BRX|EXIT|CALL|RET|BSSY|BSYNC)", "branch or exit"},
              {'F', "^(?!FLO|FENCE)(F|H|D|MUFU)", "floating point"},
              {'I', "", "integer and other"}};

static char stall_mark(WsStall stall) {
  static const char marks[WS_STALL_COUNT] = {[WS_STALL_barrier] = 'b',
                                             [WS_STALL_branch_resolving] = 'j',
                                             [WS_STALL_dispatch_stall] = 'r',
                                             [WS_STALL_drain] = 'd',
                                             [WS_STALL_gmma] = 't',
                                             [WS_STALL_imc_miss] = 'c',
                                             [WS_STALL_lg_throttle] = 'q',
                                             [WS_STALL_long_scoreboard] = '-',
                                             [WS_STALL_math_pipe_throttle] = 'p',
                                             [WS_STALL_membar] = 'f',
                                             [WS_STALL_mio_throttle] = 'm',
                                             [WS_STALL_no_instruction] = 'i',
                                             [WS_STALL_not_selected] = '+',
                                             [WS_STALL_short_scoreboard] = 's',
                                             [WS_STALL_sleeping] = 'z',
                                             [WS_STALL_wait] = '.'};
  return (char)(marks[stall] ? marks[stall] : '?');
}

static char span_mark(const WsKernelDetail *detail, const WsSpan *span) {
  if (span->kind == WS_SPAN_STALL)
    return stall_mark(span->stall);
  g_autofree char *opcode = ws_span_opcode(detail, span);
  size_t kind = 0;
  while (!g_regex_match_simple(issues[kind].pattern, opcode, G_REGEX_RAW, 0))
    kind++;
  return issues[kind].mark;
}

static void print_legend(FILE *out, const char *marks, size_t size) {
#define STALL_MEANING(name, help) #name ": " help,
  static const char *const stalls[] = {WS_STALLS(STALL_MEANING)};
  fputc('\n', out);
  for (size_t i = 0; i < G_N_ELEMENTS(issues); i++)
    if (memchr(marks, issues[i].mark, size))
      fprintf(out, "  %c  issued: %s\n", issues[i].mark, issues[i].meaning);
  for (unsigned stall = 0; stall < WS_STALL_COUNT; stall++)
    if (memchr(marks, stall_mark(stall), size))
      fprintf(out, "  %c  %s\n", stall_mark(stall), stalls[stall]);
}

/* Warps are grouped by scheduler, as only one of a group can issue in a cycle. */
static void print_band(FILE *out, const char *marks, unsigned warps, unsigned schedulers, WsPipelineView view,
                       unsigned first) {
  unsigned width = MIN(view.columns, view.cycles - first);
  fprintf(out, "\n%-*s", LABEL_COLUMNS, "sched  warp");
  for (unsigned column = 0; column < width; column += TICK_COLUMNS)
    fprintf(out, "|%-*" PRIu64, column + TICK_COLUMNS < width ? TICK_COLUMNS - 1 : 0,
            view.from + first + column);
  fputc('\n', out);
  for (unsigned scheduler = 0; scheduler < schedulers; scheduler++) {
    for (unsigned warp = scheduler; warp < warps; warp += schedulers) {
      g_autofree char *row = g_strchomp(g_strndup(marks + (size_t)warp * view.cycles + first, width));
      if (*row)
        fprintf(out, "%5u %5u   %s\n", scheduler, warp, row);
    }
  }
}

static const WsKernelResult *longest_observed(const WsResult *result) {
  const WsKernelResult *longest = NULL;
  for (unsigned i = 0; i < result->kernels->len; i++) {
    const WsKernelResult *kernel = result->kernels->pdata[i];
    if (kernel->detail && kernel->detail->timeline && kernel->detail->timeline->len &&
        (!longest || kernel->cycles > longest->cycles))
      longest = kernel;
  }
  return longest;
}

void ws_report_pipeline(FILE *out, const WsResult *result, WsPipelineView view) {
  const WsKernelResult *kernel = longest_observed(result);
  if (!kernel) {
    fputs("\nNo warp ran on the watched SM; choose another with --sm.\n", out);
    return;
  }
  const GArray *timeline = kernel->detail->timeline;
  const WsSpan *spans = (void *)timeline->data;
  uint64_t first_issue = UINT64_MAX, end = 0;
  unsigned warps = 0;
  for (const WsSpan *span = spans; span < spans + timeline->len; span++) {
    if (span->kind <= WS_SPAN_STALL) {
      first_issue = span->kind == WS_SPAN_ISSUE ? MIN(first_issue, span->start) : first_issue;
      end = MAX(end, span->end);
      warps = MAX(warps, span->warp + 1U);
    }
  }
  view.from = view.from == UINT64_MAX ? MIN(first_issue, end) : view.from;
  view.cycles = (unsigned)MIN(view.cycles, end - MIN(view.from, end));
  view.columns =
      MAX(view.columns, LABEL_COLUMNS + 2 * TICK_COLUMNS) / TICK_COLUMNS * TICK_COLUMNS - 2 * TICK_COLUMNS;
  fprintf(out, "\nIssue on one SM in %s%s, recorded from cycle %" PRIu64 " to %" PRIu64 "%s\n",
          ws_format_name(kernel->launch.name).text, kernel->sampled ? " (a sample)" : "",
          MIN(first_issue, end), end, kernel->detail->timeline_truncated ? " (--spans records more)" : "");
  size_t size = (size_t)warps * view.cycles;
  g_autofree char *marks = g_strnfill(size, ' ');
  for (const WsSpan *span = spans; span < spans + timeline->len; span++) {
    uint64_t from = MAX(span->start, view.from), to = MIN(span->end, view.from + view.cycles);
    if (span->kind <= WS_SPAN_STALL && from < to)
      memset(marks + (size_t)span->warp * view.cycles + (from - view.from), span_mark(kernel->detail, span),
             to - from);
  }
  for (unsigned first = 0; first < view.cycles; first += view.columns)
    print_band(out, marks, warps, result->gpu.sm.schedulers, view, first);
  print_legend(out, marks, size);
}
