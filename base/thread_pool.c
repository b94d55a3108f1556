#include "base/thread_pool.h"

#include <glib.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Rounds last microseconds, far less than waking a thread takes, so waiting threads spin before they sleep.
 */
enum {
  SPINS_BEFORE_HELPING = 50,
  SPINS_BEFORE_YIELD = 2000,
  SPINS_BEFORE_SLEEP = 6000,
  SLEEP_MICROSECONDS = 100
};
enum { JOB_BITS = 8 };

/* Padded so that two never share a cache line. */
typedef struct {
  _Atomic uint64_t value;
  char padding[56];
} Shared;

typedef struct {
  WsThreadPool *pool;
  unsigned index;
  GThread *thread;
} Member;

struct WsThreadPool {
  Shared round; /* its number << JOB_BITS | its loop */
  Shared finished_tasks;
  atomic_bool stopping;
  unsigned size, loop_count;
  WsParallelLoop *loops;
  Shared **claims; /* by loop and task: the last round in which a thread took it */
  Member *members;
};

static void relax(unsigned *spins) {
  if (*spins >= SPINS_BEFORE_SLEEP) {
    g_usleep(SLEEP_MICROSECONDS);
  } else if (++*spins >= SPINS_BEFORE_YIELD) {
    g_thread_yield();
  } else {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#endif
  }
}

/* A thread that is late for its round claims nothing, since claims only grow. */
static bool try_task(WsThreadPool *pool, uint64_t round, unsigned task, unsigned thread) {
  unsigned loop = round & ((1U << JOB_BITS) - 1);
  _Atomic uint64_t *claim = &pool->claims[loop][task].value;
  uint64_t seen = atomic_load_explicit(claim, memory_order_relaxed);
  if (seen >= round || !atomic_compare_exchange_strong(claim, &seen, round))
    return false;
  pool->loops[loop].run(pool->loops[loop].data, task, thread);
  return true;
}

static void work(WsThreadPool *pool, uint64_t round, unsigned thread) {
  unsigned tasks = pool->loops[round & ((1U << JOB_BITS) - 1)].tasks;
  unsigned done = 0;
  for (unsigned task = ws_share_start(tasks, thread, pool->size);
       task < ws_share_start(tasks, thread + 1, pool->size); task++)
    done += try_task(pool, round, task, thread);
  /* With more threads than tasks, those without one give the owners time to claim theirs. */
  for (unsigned spins = 0; !done && tasks < pool->size && spins < SPINS_BEFORE_HELPING;)
    relax(&spins);
  /* Help the others from the far end of their shares, until meeting a task that is taken. */
  for (unsigned step = 1; step < pool->size; step++) {
    unsigned other = (thread + step) % pool->size;
    unsigned first = ws_share_start(tasks, other, pool->size);
    for (unsigned task = ws_share_start(tasks, other + 1, pool->size); task > first; task--) {
      if (!try_task(pool, round, task - 1, thread))
        break;
      done++;
    }
  }
  if (done)
    atomic_fetch_add(&pool->finished_tasks.value, done);
}

static gpointer serve(gpointer data) {
  const Member *member = data;
  WsThreadPool *pool = member->pool;
  uint64_t served = 0;
  unsigned spins = 0;
  while (!atomic_load(&pool->stopping)) {
    uint64_t round = atomic_load(&pool->round.value);
    if (round == served) {
      relax(&spins);
      continue;
    }
    work(pool, round, member->index);
    served = round;
    spins = 0;
  }
  return NULL;
}

WsThreadPool *ws_thread_pool_new(unsigned size, const WsParallelLoop *loops, unsigned loop_count) {
  WsThreadPool *pool = g_new0(WsThreadPool, 1);
  pool->size = size;
  pool->loop_count = loop_count;
  pool->loops = g_memdup2(loops, loop_count * sizeof *loops);
  pool->claims = g_new(Shared *, loop_count);
  for (unsigned loop = 0; loop < loop_count; loop++)
    pool->claims[loop] = g_new0(Shared, loops[loop].tasks);
  pool->members = g_new0(Member, size);
  for (unsigned i = 1; i < size; i++) {
    pool->members[i] = (Member){.pool = pool, .index = i};
    /* Should the system refuse a thread, the others do its share. */
    pool->members[i].thread = g_thread_try_new("warpsim", serve, &pool->members[i], NULL);
  }
  return pool;
}

void ws_thread_pool_free(WsThreadPool *pool) {
  atomic_store(&pool->stopping, true);
  for (unsigned i = 1; i < pool->size; i++)
    if (pool->members[i].thread)
      g_thread_join(pool->members[i].thread);
  for (unsigned loop = 0; loop < pool->loop_count; loop++)
    g_free(pool->claims[loop]);
  g_free((void *)pool->claims);
  g_free(pool->members);
  g_free(pool->loops);
  g_free(pool);
}

void ws_thread_pool_run(WsThreadPool *pool, unsigned loop) {
  uint64_t round = ((atomic_load(&pool->round.value) >> JOB_BITS) + 1) << JOB_BITS | loop;
  atomic_store(&pool->finished_tasks.value, 0);
  atomic_store(&pool->round.value, round);
  work(pool, round, 0);
  for (unsigned spins = 0; atomic_load(&pool->finished_tasks.value) < pool->loops[loop].tasks;) {
    relax(&spins);
    spins = MIN(spins, SPINS_BEFORE_YIELD);
  }
}
