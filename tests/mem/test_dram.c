/* One DRAM channel. A cycle is a nanosecond, and a sector takes the bus for one. Rows go round four banks. */
#include "mem/dram/dram.h"
#include "tests/builder.h"

#define CHANNEL \
  "dram.clock_mhz=1000 dram.transfers_per_clock=2 dram.channel_bits=128 dram.banks=4 dram.hash=modulo " \
  "dram.row_size=1024 dram.latency_ns=100 dram.activate_ns=10 dram.precharge_ns=12 dram.row_cycle_ns=40 " \
  "dram.activate_interval_ns=0 dram.write_recovery_ns=0 dram.turnaround_ns=20 dram.bank_group_interval=1 " \
  "dram.write_batch=8 "

enum { LATENCY = 100, ACTIVATE = 10, PRECHARGE = 12, ROW_CYCLE = 40, BANKS = 4, ROW = 1024, MOST = 1024 };

typedef struct {
  uint64_t cycle, row;
  bool write;
} Access;

typedef struct {
  uint64_t done[MOST]; /* the cycle of each access's answer */
  uint64_t last;
  WsCounters counters;
} Served;

/* Each access is of four sectors. */
static Served serve(const char *settings, const Access *accesses, unsigned count) {
  g_autofree char *all = g_strconcat(CHANNEL, settings, NULL);
  WsGpu gpu = test_gpu(all);
  WsChoices choices;
  g_assert_true(ws_choose_mechanisms(&gpu, NULL, &choices, NULL));
  WsArena *arena = ws_arena_new();
  WsDramTiming timing;
  WsDramChannel channel;
  ws_dram_timing_init(&timing, &gpu, &choices);
  ws_dram_init(&channel, arena, &timing, &choices, 0, 1);
  for (unsigned i = 0; i < count; i++) {
    WsDramRequest *request = ws_dram_add(&channel, &timing, accesses[i].write, accesses[i].row * ROW,
                                         ws_ticks(accesses[i].cycle), 0);
    request->token = i;
    request->sectors = 4;
  }
  WsTally tally = {0};
  WsQueue answers = {0};
  ws_dram_run(&channel, &timing, UINT64_MAX, &tally, &answers);
  g_assert_cmpuint(ws_queue_length(&answers), ==, count);
  Served served = {.counters = tally.counters};
  for (unsigned i = 0; i < count; i++) {
    const WsDramAnswer *answer = ws_queue_at(&answers, WsDramAnswer, i);
    served.done[answer->token] = ws_cycle_of(answer->tick);
    served.last = MAX(served.last, served.done[answer->token]);
  }
  g_free(answers.items);
  ws_dram_clear(&channel);
  ws_arena_free(arena);
  return served;
}

static void test_page_policies(void) {
  const Access accesses[] = {{0, 0}, {200, 0}, {400, BANKS}};
  Served open = serve("dram.page_policy=open", accesses, 3);
  g_assert_cmpuint(open.done[0], ==, ACTIVATE + 4 + LATENCY);
  g_assert_cmpuint(open.done[1], ==, 200 + 4 + LATENCY);
  g_assert_cmpuint(open.done[2], ==, 400 + PRECHARGE + ACTIVATE + 4 + LATENCY);
  Served closed = serve("dram.page_policy=closed", accesses, 3);
  g_assert_cmpuint(closed.done[1], ==, 200 + ACTIVATE + 4 + LATENCY);
  g_assert_cmpuint(closed.done[2], ==, 400 + ACTIVATE + 4 + LATENCY);
  const Access together[] = {{0, 0}, {0, 0}, {400, BANKS}};
  Served adaptive = serve("dram.page_policy=adaptive", together, 3);
  g_assert_cmpuint(adaptive.done[1], ==, ACTIVATE + 8 + LATENCY);
  g_assert_cmpuint(adaptive.done[2], ==, closed.done[2]);
}

/* Two rows of one bank, asked for in turns. */
static void test_schedulers(void) {
  Access accesses[16];
  for (unsigned i = 0; i < 16; i++)
    accesses[i] = (Access){0, i % 2 * BANKS};
  Served in_order = serve("dram.scheduler=fcfs", accesses, 16);
  g_assert_cmpuint(in_order.counters.dram_row_hits, ==, 0);
  g_assert_cmpuint(in_order.last, ==, 15 * ROW_CYCLE + ACTIVATE + 4 + LATENCY);
  Served reordered = serve("dram.scheduler=fr-fcfs", accesses, 16);
  g_assert_cmpuint(reordered.counters.dram_row_misses, ==, 2);
  g_assert_cmpuint(reordered.last, ==, 2 * (ACTIVATE + 8 * 4) + PRECHARGE + LATENCY);
  /* It can reorder only what its queue holds. */
  g_assert_cmpuint(serve("dram.scheduler=fr-fcfs dram.queue=1", accesses, 16).last, ==, in_order.last);
}

static double cycles_each(const char *settings, unsigned rows) {
  Access accesses[MOST];
  for (unsigned i = 0; i < MOST; i++)
    accesses[i] = (Access){0, i % rows};
  unsigned half = MOST / 2;
  return (double)(serve(settings, accesses, MOST).last - serve(settings, accesses, half).last) / half;
}

static void test_rates(void) {
  assert_near(cycles_each("", 1), 4);
  assert_near(cycles_each("dram.bank_group_interval=2", 1), 8);
  assert_near(cycles_each("dram.bank_group_interval=2", 2), 4);
  assert_near(cycles_each("dram.bank_group_interval=2 dram.bank_groups=1", 2), 8);
  assert_near(cycles_each("", MOST), ROW_CYCLE / (double)BANKS);
  assert_near(cycles_each("dram.activate_interval_ns=15", MOST), 15);
}

static void test_address_maps(void) {
  Access accesses[64];
  for (unsigned i = 0; i < 64; i++)
    accesses[i] = (Access){0, (uint64_t)i * BANKS * 64};
  uint64_t one_bank = serve("dram.hash=modulo", accesses, 64).last;
  g_assert_cmpuint(one_bank, ==, 63 * ROW_CYCLE + ACTIVATE + 4 + LATENCY);
  g_assert_cmpuint(serve("dram.hash=mix", accesses, 64).last, <, one_bank / 2);
}

static void test_writes_drain_in_batches(void) {
  /* One write waits for a second, and costs a read nothing. Two turn the bus round and back. */
  Access accesses[] = {{0, 0}, {100, 0, true}, {101, 0}, {200, 0, true}, {201, 0}};
  Served served = serve("", accesses, 5);
  g_assert_cmpuint(served.done[2], ==, 101 + 4 + LATENCY);
  g_assert_cmpuint(served.done[4], ==, 200 + 8 + 10 + 4 + LATENCY);
  /* A write that finds the queue full is accepted only when another has left it. */
  Access writes[64];
  for (unsigned i = 0; i < 64; i++)
    writes[i] = (Access){0, 0, true};
  served = serve("dram.queue=4", writes, 64);
  g_assert_cmpuint(served.done[3], ==, 0);
  g_assert_cmpuint(served.done[63] - served.done[53], ==, 10ULL * 4);
}

static void test_refresh(void) {
  const Access accesses[] = {{0, 0}, {3010, 0}};
  const char *refresh = "dram.refresh_interval_ns=1000 dram.refresh_ns=50";
  Served served = serve(refresh, accesses, 2);
  g_assert_cmpuint(served.done[1], ==, 3050 + 4 + LATENCY);
  g_assert_cmpuint(served.counters.dram_row_hits, ==, 0);
  assert_near(cycles_each(refresh, 2), 4 + 2 * 50.0 / (MOST / 2.0));
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/page-policies", test_page_policies);
  g_test_add_func("/schedulers", test_schedulers);
  g_test_add_func("/rates", test_rates);
  g_test_add_func("/address-maps", test_address_maps);
  g_test_add_func("/write-drain", test_writes_drain_in_batches);
  g_test_add_func("/refresh", test_refresh);
  return g_test_run();
}
