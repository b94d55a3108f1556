#include "base/wheel.h"

/* Against the obvious answer: events come out by time, and those of one time in the order they went in. */
static void test_order(void) {
  g_autoptr(GRand) random = g_rand_new_with_seed(1);
  WsWheel wheel;
  ws_wheel_init(&wheel);
  WsEvent last = {0};
  uint32_t pushed = 0;
  uint32_t popped = 0;
  for (uint64_t now = 0; pushed < 50000 || wheel.earliest != WS_NEVER;) {
    for (int count = g_rand_int_range(random, 0, 8); count > 0 && pushed < 50000; count--) {
      uint64_t delay = g_rand_int(random) % (1U << g_rand_int_range(random, 0, 17));
      ws_wheel_push(&wheel, &(WsEvent){.time = now + delay, .token = ++pushed});
    }
    uint64_t limit = now + (uint64_t)g_rand_int_range(random, 1, 100);
    for (WsEvent event; ws_wheel_pop(&wheel, limit, &event); last = event, popped++) {
      g_assert_true(event.time >= now && event.time < limit);
      g_assert_true(event.time > last.time || (event.time == last.time && event.token > last.token));
    }
    now = limit;
  }
  g_assert_cmpuint(popped, ==, pushed);
  ws_wheel_clear(&wheel);
}

static void test_queue_growth(void) {
  WsQueue queue = {0};
  for (uint32_t i = 0; i < 3000; i++) {
    *ws_queue_push(&queue, uint32_t) = i;
    queue.head += i % 3 == 0;
    for (uint32_t sequence = queue.head; sequence != queue.tail; sequence++)
      g_assert_cmpuint(*ws_queue_at(&queue, uint32_t, sequence), ==, sequence);
  }
  g_free(queue.items);
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/wheel/order", test_order);
  g_test_add_func("/queue/growth", test_queue_growth);
  return g_test_run();
}
