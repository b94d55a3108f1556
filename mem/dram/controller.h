/* A DRAM channel as its scheduler and its page policy see it. Each has one instance for each channel. Times
 * are in ticks, 1/1024 of an SM cycle. */
#pragma once

#include "hardware/mechanism.h"
#include "mem/requester.h"

typedef struct {
  uint64_t row; /* never 0 */
  uint64_t arrival;
  WsRequester requester; /* of a write-back: the one that caused it */
  uint32_t token;        /* the controller's own, as is `owner` */
  uint8_t bank, group, sectors, owner;
} WsDramRequest;

typedef struct {
  uint64_t row;       /* the open one, or 0 */
  uint64_t row_ready; /* from when it can be read */
  uint64_t next_row;  /* from when another can be opened, the closing of this one included */
} WsDramBank;

typedef struct {
  const WsDramRequest *requests; /* the reads or the writes that are queued, oldest first */
  unsigned count;
  bool writing;
  const WsDramBank *banks;
  const uint64_t *group_free; /* by bank group */
  uint64_t bus_free;
  uint64_t next_activate; /* no row can be opened before this... */
  uint64_t precharge;     /* ...nor, in place of an open one, sooner than this after `now` */
  uint64_t activate;      /* from opening a row to reading it */
  uint64_t now;
} WsDramView;

static inline bool ws_dram_hits(const WsDramView *view, const WsDramRequest *request) {
  return view->banks[request->bank].row == request->row;
}

/* When the request's row could be read, if it went next. */
static inline uint64_t ws_dram_row_ready(const WsDramView *view, const WsDramRequest *request) {
  const WsDramBank *bank = &view->banks[request->bank];
  if (bank->row == request->row)
    return bank->row_ready;
  uint64_t closed = view->now + (bank->row ? view->precharge : 0);
  uint64_t allowed = bank->next_row > view->next_activate ? bank->next_row : view->next_activate;
  return (closed > allowed ? closed : allowed) + view->activate;
}

/* When its data could start on the bus. */
static inline uint64_t ws_dram_start(const WsDramView *view, const WsDramRequest *request) {
  uint64_t row = ws_dram_row_ready(view, request), group = view->group_free[request->group];
  uint64_t path = group > view->bus_free ? group : view->bus_free;
  return row > path ? row : path;
}

typedef struct {
  /* The index of the request that goes next, of at least two. One that is too large counts as 0. */
  unsigned (*pick)(WsInstance *self, const WsDramView *view);
} WsDramSchedulerOps;

typedef struct {
  /* Whether the row is closed once `served`, which is no longer queued, is done. NULL keeps it open. */
  bool (*closes)(WsInstance *self, const WsDramView *view, const WsDramRequest *served);
} WsPagePolicyOps;
