/* Takes each warp through a hand-written kernel's statements, and records what it executes. */
#include "base/error.h"
#include "traces/recorder.h"
#include "traces/written/async.h"

#define INSTRUCTION_BYTES 16
#define LOCAL_BYTES (512 << 10)

typedef struct {
  const WsScript *script;
  const WsStatement *statements;
  const uint32_t *entries; /* by statement, an instruction's place in the recorder's table */
  WsRecorder *recorder;    /* NULL while the steps are only counted */
  WsWarpRecorder *warp;
  uint64_t max_steps, steps_left;
  uint32_t alive, line;
  GHashTable *mbarriers; /* of this CTA: address → 0 once it is initialised, or else the line that uses it */
  WsLaneValues variables[WS_VARIABLE_LOOP + WS_MAX_SCRIPT_DEPTH];
} Player;

static gboolean spend(Player *player, uint64_t steps, GError **error) {
  if (steps > player->steps_left)
    return ws_fail(error, WS_ERROR_INPUT,
                   "the warps of a hand-written kernel take at most %llu steps in all; shorten the loops or "
                   "lower `ctas`",
                   (unsigned long long)player->max_steps);
  player->steps_left -= steps;
  return TRUE;
}

static void set_variable(Player *player, uint32_t variable, int64_t first, int64_t step) {
  for (int lane = 0; lane < WS_LANES; lane++)
    player->variables[variable].lanes[lane] = first + step * lane;
}

static gboolean check_address(const Player *player, WsSpace space, int64_t address, unsigned width, int lane,
                              GError **error) {
  int64_t size = space == WS_SPACE_SHARED  ? player->script->launch.shared_bytes
                 : space == WS_SPACE_LOCAL ? LOCAL_BYTES
                                           : WS_GLOBAL_BYTES;
  long long thread = player->variables[WS_VARIABLE_THREAD].lanes[lane];
  if (address < 0 || address > size - width)
    return ws_fail(error, WS_ERROR_INPUT, "thread %lld has the address %lld, outside the %lld bytes of %s",
                   thread, (long long)address, (long long)size,
                   space == WS_SPACE_SHARED ? "shared memory; `shared = BYTES` sets its size" : "memory");
  if (address % width)
    return ws_fail(error, WS_ERROR_INPUT,
                   "thread %lld has the address %lld, which is not a multiple of %u; addresses count bytes",
                   thread, (long long)address, width);
  return TRUE;
}

/* Appends an [access] to the `*count` words of `payload`. */
static gboolean add_access(Player *player, const WsInstruction *instruction, const WsExpression *address,
                           WsSpace space, uint32_t mask, uint32_t *payload, uint32_t *count, GError **error) {
  unsigned width = MAX(instruction->width, 1);
  if (instruction->flags & WS_FLAG_MATRIX) {
    mask &= (uint32_t)((1ULL << MIN(2 * width, WS_LANES)) - 1);
    width = 16;
  }
  WsLaneValues values;
  if (!ws_expression_evaluate(address, player->variables, mask, &values, error))
    return FALSE;
  for (uint32_t rest = mask; rest; rest &= rest - 1) {
    int lane = __builtin_ctz(rest);
    if (!check_address(player, space, values.lanes[lane], width, lane, error))
      return FALSE;
  }
  *count += ws_recorder_encode_access(player->recorder, space,
                                      instruction->flags & WS_FLAG_MATRIX ? WS_ALL_LANES : mask,
                                      (const uint64_t *)values.lanes, payload + *count);
  return TRUE;
}

static gboolean play_async(Player *player, uint32_t index, uint32_t mask, GError **error) {
  const WsStatement *statement = &player->statements[index];
  uint32_t first_lane = mask & -mask, payload[WS_MAX_ASYNC_WORDS];
  int64_t operands[WS_MAX_OPERANDS] = {0};
  for (unsigned i = 0; i < WS_MAX_OPERANDS && statement->expressions[i]; i++) {
    WsLaneValues values;
    if (!ws_expression_evaluate(statement->expressions[i], player->variables, first_lane, &values, error))
      return FALSE;
    operands[i] = values.lanes[__builtin_ctz(mask)];
  }
  uint32_t count = ws_async_encode(statement, operands, player->script->launch.shared_bytes, payload, error);
  if (!count)
    return FALSE;
  WsOp op = statement->instruction.op;
  void *address = GUINT_TO_POINTER(payload[0]);
  if (op == WS_OP_MBARRIER_INIT)
    g_hash_table_insert(player->mbarriers, address, NULL);
  else if (ws_async_names_mbarrier(statement) && !g_hash_table_contains(player->mbarriers, address))
    g_hash_table_insert(player->mbarriers, address, GUINT_TO_POINTER(statement->line));
  ws_record(player->warp, player->entries[index], op == WS_OP_MBARRIER_WAIT ? mask : first_lane, payload,
            count);
  return TRUE;
}

/* The model lets a wait on an unknown mbarrier pass, which would hide a wrong address. */
static gboolean check_mbarriers(Player *player, GError **error) {
  uint32_t lowest = UINT32_MAX;
  GHashTableIter all;
  g_hash_table_iter_init(&all, player->mbarriers);
  for (void *address, *line; g_hash_table_iter_next(&all, &address, &line);) {
    if (line && GPOINTER_TO_UINT(address) < lowest) {
      lowest = GPOINTER_TO_UINT(address);
      player->line = GPOINTER_TO_UINT(line);
    }
  }
  g_hash_table_remove_all(player->mbarriers);
  return lowest == UINT32_MAX ||
         ws_fail(error, WS_ERROR_INPUT, "no mbarrier.init of this CTA names the mbarrier at %u", lowest);
}

static gboolean play_instruction(Player *player, uint32_t index, uint32_t mask, GError **error) {
  const WsStatement *statement = &player->statements[index];
  const WsInstruction *instruction = &statement->instruction;
  WsExpression *const *addresses = statement->expressions;
  uint32_t payload[2 * WS_MAX_ACCESS_WORDS], count = 0;
  if (instruction->op == WS_OP_EXIT)
    player->alive &= ~mask;
  if (!player->recorder)
    return TRUE;
  if (statement->form)
    return play_async(player, index, mask, error);
  if (instruction->flags & WS_FLAG_MATRIX && mask != WS_ALL_LANES)
    return ws_fail(error, WS_ERROR_INPUT, "all 32 lanes must execute a matrix load or store");
  if (instruction->op == WS_OP_ASYNC_COPY) {
    if (!add_access(player, instruction, addresses[1], WS_SPACE_GLOBAL, mask, payload, &count, error) ||
        !add_access(player, instruction, addresses[0], WS_SPACE_SHARED, mask, payload, &count, error))
      return FALSE;
  } else if (addresses[0]) {
    WsSpace space = instruction->space == WS_SPACE_GENERIC ? WS_SPACE_GLOBAL : instruction->space;
    if (!add_access(player, instruction, addresses[0], space, mask, payload, &count, error))
      return FALSE;
  } else if (instruction->op == WS_OP_BARRIER) {
    payload[count++] = statement->barrier.id;
    payload[count++] = statement->barrier.threads;
  } else if (instruction->op == WS_OP_SLEEP) {
    payload[count++] = (uint32_t)MAX(instruction->immediate, 0);
  }
  ws_record(player->warp, player->entries[index], mask, count ? payload : NULL, count);
  return TRUE;
}

static gboolean play(Player *player, uint32_t first, uint32_t end, uint32_t mask, GError **error);

static uint32_t lanes_above(const WsLaneValues *values, int64_t bound) {
  uint32_t mask = 0;
  for (int lane = 0; lane < WS_LANES; lane++)
    mask |= (uint32_t)(values->lanes[lane] > bound) << lane;
  return mask;
}

static gboolean play_block(Player *player, uint32_t index, uint32_t mask, GError **error) {
  const WsStatement *block = &player->statements[index];
  WsLaneValues values;
  if (!ws_expression_evaluate(block->expressions[0], player->variables, mask, &values, error))
    return FALSE;
  if (block->kind == WS_STATEMENT_IF) {
    uint32_t taken = lanes_above(&values, 0) | ~lanes_above(&values, -1);
    return play(player, index + 1, block->otherwise, mask & taken, error) &&
           play(player, block->otherwise, block->end, mask & ~taken, error);
  }
  int64_t turns = 0, turns_of_all = INT64_MAX;
  for (uint32_t rest = mask; rest; rest &= rest - 1) {
    turns = MAX(turns, values.lanes[__builtin_ctz(rest)]);
    turns_of_all = MIN(turns_of_all, values.lanes[__builtin_ctz(rest)]);
  }
  if (!spend(player, (uint64_t)turns, error))
    return FALSE;
  for (int64_t turn = 0; turn < turns; turn++) {
    set_variable(player, block->variable, turn, 0);
    if (!play(player, index + 1, block->end, turn < turns_of_all ? mask : mask & lanes_above(&values, turn),
              error))
      return FALSE;
  }
  return TRUE;
}

static gboolean play(Player *player, uint32_t first, uint32_t end, uint32_t mask, GError **error) {
  for (uint32_t index = first; index < end && (mask &= player->alive);) {
    const WsStatement *statement = &player->statements[index];
    bool simple = statement->kind == WS_STATEMENT_INSTRUCTION;
    player->line = statement->line;
    if (!spend(player, 1, error) || !(simple ? play_instruction : play_block)(player, index, mask, error))
      return FALSE;
    index = simple ? index + 1 : statement->end;
  }
  return TRUE;
}

static gboolean play_cta(Player *player, uint32_t cta, GError **error) {
  uint32_t warps = ws_launch_warps(&player->script->launch);
  set_variable(player, WS_VARIABLE_CTA, cta, 0);
  for (uint32_t warp = 0; warp < warps; warp++) {
    set_variable(player, WS_VARIABLE_WARP, warp, 0);
    set_variable(player, WS_VARIABLE_THREAD, ((int64_t)cta * warps + warp) * WS_LANES, 1);
    player->warp = player->recorder ? ws_recorder_warp(player->recorder, cta, warp) : NULL;
    player->alive = WS_ALL_LANES;
    if (!play(player, 0, player->script->statements->len, WS_ALL_LANES, error))
      return FALSE;
  }
  if (player->recorder)
    ws_recorder_close_cta(player->recorder, cta);
  return check_mbarriers(player, error);
}

static gboolean play_grid(Player *player, WsRecorder *recorder, GError **error) {
  const WsLaunch *launch = &player->script->launch;
  player->recorder = recorder;
  player->steps_left = player->max_steps;
  gboolean played = spend(player, (uint64_t)launch->grid.x * ws_launch_warps(launch), error);
  for (uint32_t cta = 0; played && cta < launch->grid.x; cta++)
    played = play_cta(player, cta, error);
  return played;
}

/* Returns how many there are. */
static uint32_t add_instructions(const WsScript *script, WsRecorder *recorder, uint32_t *entries) {
  g_autofree char *file = g_filename_display_name(script->path);
  uint32_t count = 0;
  for (uint32_t i = 0; i < script->statements->len; i++) {
    const WsStatement *statement = &g_array_index(script->statements, WsStatement, i);
    if (statement->kind != WS_STATEMENT_INSTRUCTION)
      continue;
    WsInstruction instruction = statement->instruction;
    instruction.pc = INSTRUCTION_BYTES * count++;
    instruction.source_file = file;
    instruction.source_line = statement->line;
    entries[i] = ws_recorder_add_instruction(recorder, &instruction);
  }
  return count;
}

WsKernel *ws_script_record(const WsScript *script, uint64_t max_steps, GError **error) {
  g_autoptr(WsRecorder) recorder = ws_recorder_new(&script->launch, error);
  if (!recorder)
    return NULL;
  g_autofree uint32_t *entries = g_new0(uint32_t, script->statements->len);
  if (!add_instructions(script, recorder, entries)) {
    g_set_error(error, WS_ERROR, WS_ERROR_INPUT, "%s has no instruction", script->path);
    return NULL;
  }
  g_autoptr(GHashTable) mbarriers = g_hash_table_new(NULL, NULL);
  Player player = {.script = script,
                   .mbarriers = mbarriers,
                   .statements = (const WsStatement *)(void *)script->statements->data,
                   .entries = entries,
                   .max_steps = max_steps,
                   .line = 1};
  set_variable(&player, WS_VARIABLE_LANE, 0, 1);
  /* Counting is far quicker than recording, so a kernel that is too long is refused soon. */
  if (play_grid(&player, NULL, error) && play_grid(&player, recorder, error))
    return ws_recorder_finish(g_steal_pointer(&recorder), script->launch.grid.x, error);
  g_prefix_error(error, "%s:%u: ", script->path, player.line);
  return NULL;
}
