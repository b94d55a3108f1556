/* Lanes of a warp that have gone different ways. As in hardware, they join again only at BSYNC, WARPSYNC or a
 * barrier, never by meeting at the same instruction. */
#include "tracer/emulator/polling.h"

#define EACH_SPLIT(split) \
  for (WsSplit *split = (WsSplit *)warp->splits; (split) < warp->splits + warp->split_count; (split)++)

WsSplit *ws_park(WsEmuWarp *warp, uint32_t lanes, uint32_t next, WsWait wait, uint32_t argument) {
  warp->active &= ~lanes;
  warp->splits[warp->split_count] =
      (WsSplit){.next = next, .lanes = lanes, .wait = wait, .argument = argument};
  return &warp->splits[warp->split_count++];
}

WsSplit *ws_retry_later(WsEmuWarp *warp, WsWait wait, WsWatch watch) {
  WsSplit *split = ws_park(warp, warp->active, warp->next - 1, wait, 0);
  split->watch = watch;
  warp->unrecorded = true;
  return split;
}

static void remove_split(WsEmuWarp *warp, WsSplit *split) {
  g_clear_pointer(&split->watches, g_array_unref);
  memmove(split, split + 1, (size_t)(warp->splits + --warp->split_count - split) * sizeof *split);
}

static uint32_t convergence_group(const WsEmuWarp *warp, const WsSplit *split) {
  return warp->convergence[split->argument][__builtin_ctz(split->lanes)];
}

/* The lanes that wait for the same thing as `split`. */
static uint32_t companions(const WsEmuWarp *warp, const WsSplit *split) {
  uint32_t lanes = 0;
  EACH_SPLIT(other)
    if (other->wait == split->wait &&
        (split->wait != WS_AT_BSYNC || (other->argument == split->argument &&
                                        convergence_group(warp, other) == convergence_group(warp, split))))
      lanes |= other->lanes;
  return lanes;
}

/* Makes the splits with these lanes ready, and one of those that are at the same place. */
static void join(WsEmuWarp *warp, uint32_t lanes) {
  EACH_SPLIT(split) {
    if (!(split->lanes & lanes))
      continue;
    split->wait = WS_READY;
    for (WsSplit *other = warp->splits + warp->split_count - 1; other > split; other--) {
      if (other->lanes & lanes && other->next == split->next) {
        split->lanes |= other->lanes;
        remove_split(warp, other);
      }
    }
  }
}

void ws_abandon_convergence(WsEmuWarp *warp, WsSplit *split) {
  uint32_t leaving = companions(warp, split), *views = warp->convergence[split->argument];
  WS_EACH_BIT(lane, convergence_group(warp, split))
    views[lane] &= ws_in(leaving, lane) ? leaving : ~leaving;
  join(warp, leaving);
}

static bool has_changed(WsWatch watch) {
  return (*watch.word & watch.mask) != watch.value;
}

static bool any_changed(const GArray *watches) {
  for (unsigned i = 0; i < watches->len; i++)
    if (has_changed(g_array_index(watches, WsWatch, i)))
      return true;
  return false;
}

/* Between WARPSYNC.COLLECTIVE and its end there is a shuffle or the like, which lanes may reach at different
 * places in the code. Each group then executes its own, on the operands that all have offered here. */
static void offer_operands(WsEmuWarp *warp, uint32_t lanes) {
  EACH_SPLIT(split) {
    const WsEmuOp *op = &warp->run->program->operations[split->next];
    if (!(split->lanes & lanes) || !(lanes & ~split->lanes) || !WS_HAS(op - 1, COLLECTIVE) || !op->computes ||
        op->run == ws_run_nothing)
      continue;
    WS_RAW(values, 0);
    bool votes = strstr(op->text, "VOTE") != NULL;
    WS_EACH_BIT(lane, split->lanes & lanes) {
      warp->offered[lane] = votes ? ws_in(ws_condition(warp, op, 0), lane) : values[lane];
      warp->partners[lane] = lanes;
    }
    warp->offering |= split->lanes & lanes;
    if (op->formats[0] == WS_U64) {
      warp->next = split->next + 1;
      ws_unsupported(warp, "a 64-bit match that its lanes execute at different places in the code");
    }
  }
}

static bool release_warpsync(WsEmuWarp *warp, const WsSplit *split) {
  uint32_t needed = (split->argument | split->lanes) & warp->live;
  if (needed & ~companions(warp, split))
    return false;
  join(warp, needed);
  offer_operands(warp, needed);
  return true;
}

/* Ends one wait of lanes for lanes, if any can end. */
static bool converge(WsEmuWarp *warp) {
  EACH_SPLIT(split) {
    if (split->wait == WS_AT_WARPSYNC && release_warpsync(warp, split))
      return true;
    if (split->wait == WS_AT_BSYNC &&
        !(convergence_group(warp, split) & warp->live & ~companions(warp, split))) {
      join(warp, companions(warp, split));
      return true;
    }
    if (split->wait == WS_AT_BAR && companions(warp, split) == warp->live) {
      join(warp, warp->live);
      ws_emu_barrier_arrive(warp);
      return true;
    }
  }
  return false;
}

/* A BSYNC that once had to give up on polling lanes does so again at once: it stands between a lock and its
 * release. */
static bool leave_pollers_behind(WsEmuWarp *warp) {
  if (!companions(warp, &(WsSplit){.wait = WS_POLLING}))
    return false;
  EACH_SPLIT(split) {
    if (split->wait == WS_AT_BSYNC && warp->run->patience[split->next - 1]) {
      ws_abandon_convergence(warp, split);
      return true;
    }
  }
  return false;
}

static bool can_run(const WsSplit *split) {
  if (split->wait == WS_BLOCKED || split->wait == WS_TRYING)
    return has_changed(split->watch);
  return split->wait == WS_READY || (split->wait == WS_POLLING && any_changed(split->watches));
}

bool ws_resume_lanes(WsEmuWarp *warp) {
  while (converge(warp))
    continue;
  do {
    for (uint32_t i = warp->split_count; i-- && !warp->run->error;) {
      WsSplit *split = &warp->splits[i];
      if (!can_run(split))
        continue;
      warp->polling.waited = split->wait == WS_POLLING;
      if (split->wait == WS_POLLING && split->argument)
        ws_approximate(warp->run, WS_KEPT_POLLS);
      warp->active = split->lanes;
      warp->next = split->next;
      warp->timed_out = split->timed_out;
      remove_split(warp, split);
      return true;
    }
  } while (!warp->run->error && leave_pollers_behind(warp));
  return false;
}
