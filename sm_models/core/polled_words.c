#include "sm_models/core/polled_words.h"

#include "sm_models/core/warp.h"

typedef struct {
  uint32_t offset, releases;
  uint64_t last_cycle;
} PolledWord;

typedef struct {
  WsWarp *warp;
  const WsStep *step;
  uint32_t offset, releases;
} WordWait;

static PolledWord *word_at(WsCta *cta, uint32_t offset) {
  PolledWord *words = cta->polled_words.items;
  for (uint32_t i = 0; i < cta->polled_words.tail; i++)
    if (words[i].offset == offset)
      return &words[i];
  PolledWord *word = ws_queue_push(&cta->polled_words, PolledWord);
  *word = (PolledWord){.offset = offset};
  return word;
}

void ws_word_await(WsSm *sm, WsWarp *warp, uint32_t offset, uint32_t releases) {
  const PolledWord *word = word_at(warp->cta, offset);
  if (word->releases >= releases) {
    ws_results_ready(warp, word->last_cycle + sm->gpu->shared.latency, WS_STALL_short_scoreboard);
    return;
  }
  *ws_queue_push(&warp->cta->word_waits, WordWait) = (WordWait){warp, warp->step, offset, releases};
  ws_defer_results(warp);
  warp->outstanding++;
}

void ws_word_release(WsSm *sm, WsCta *cta, uint32_t offset, uint64_t cycle) {
  offset -= offset % WS_POLLED_WORD_BYTES;
  if (!cta->streams ||
      !ws_kernel_awaits(cta->program->kernel, cta->rank << WS_RANK_SHIFT | offset, WS_POLLED_WORD_BYTES))
    return;
  PolledWord *word = word_at(cta, offset);
  uint32_t releases = ++word->releases;
  word->last_cycle = ws_later(word->last_cycle, cycle);
  uint64_t seen = word->last_cycle + sm->gpu->shared.latency;
  for (uint32_t left = ws_queue_length(&cta->word_waits); left > 0; left--) {
    WordWait wait = *ws_queue_front(&cta->word_waits, WordWait);
    cta->word_waits.head++;
    if (wait.offset != offset || wait.releases > releases) {
      *ws_queue_push(&cta->word_waits, WordWait) = wait;
      continue;
    }
    ws_settle_results(sm, wait.warp, wait.step, seen, WS_STALL_short_scoreboard);
    ws_warp_operation_done(sm, wait.warp, seen);
  }
}

bool ws_word_describe_wait(const WsWarp *warp, GString *text) {
  const WsQueue *waits = &warp->cta->word_waits;
  for (uint32_t i = waits->head; i != waits->tail; i++) {
    const WordWait *wait = ws_queue_at(waits, WordWait, i);
    if (wait->warp == warp) {
      g_string_append_printf(text, "write number %u to the word of shared memory at 0x%x", wait->releases,
                             wait->offset);
      return true;
    }
  }
  return false;
}
