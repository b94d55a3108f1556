/* Threads that run many short rounds of independent tasks. A task tends to stay on one thread from round to
 * round, so its state stays in that core's cache; an idle thread takes over the tasks of a slow one. */
#pragma once

#include <stddef.h>

typedef struct WsThreadPool WsThreadPool;

typedef struct {
  /* `thread` is below the pool's size; the caller of ws_thread_pool_run() is 0. */
  void (*run)(void *data, unsigned task, unsigned thread);
  void *data;
  unsigned tasks;
} WsParallelLoop;

/* `size` counts the calling thread. Copies `loops`. */
WsThreadPool *ws_thread_pool_new(unsigned size, const WsParallelLoop *loops, unsigned loop_count);
void ws_thread_pool_free(WsThreadPool *pool);
/* Runs every task of a loop once and returns when all are done. */
void ws_thread_pool_run(WsThreadPool *pool, unsigned loop);

/* The first task of a thread's own share. */
static inline unsigned ws_share_start(unsigned tasks, unsigned thread, unsigned threads) {
  return thread * tasks / threads;
}
