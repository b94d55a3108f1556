/* The static instructions that a text trace has shown so far. A line that repeats one costs a memcmp. */
#pragma once

#include "isa/disassembly.h"
#include "isa/listed.h"
#include "traces/recorder.h"
#include "traces/text/fields.h"

typedef struct WsCodeEntry {
  /* What followed this the last time, and this one's last line if repeating it has no effect but a record. */
  struct WsCodeEntry *follower;
  uint32_t line_length, line_mask;
  char line[64];
  const char *key;      /* "pc spelling" */
  const char *spelling; /* the line from its first count to its last register, or its commit field */
  uint32_t length;
  uint32_t index; /* in the recorder */
  uint64_t executions;
  uint8_t op, space;   /* WsOp, WsSpace */
  bool has_fields;     /* whether the rest of the line matters to the simulation */
  bool has_immediates; /* whether the next two, and `listed.immediate`, have been read */
  int64_t immediates[2];
  uint32_t source_line;
  WsListed listed;
} WsCodeEntry;

typedef struct WsCodeTable WsCodeTable;

#define WS_MAX_TEXT_INSTRUCTIONS (1U << 20)

/* It refuses to hold more than `limit` entries. */
WsCodeTable *ws_code_table_new(WsRecorder *recorder, uint32_t limit);
void ws_code_table_free(WsCodeTable *table);

/* Takes the static part of a line from `fields`. */
WsCodeEntry *ws_code_table_find(WsCodeTable *table, uint32_t pc, WsFields *fields, GError **error);
uint32_t ws_code_table_size(const WsCodeTable *table);

/* Adds what `other` has seen. Returns the recorder's index, as uint32_t, for each of `other`'s. */
GArray *ws_code_table_merge(WsCodeTable *table, const WsCodeTable *other, GError **error);

/* Gives the recorder its final instructions, from `compiled` or, if that is NULL, from the register lists. */
gboolean ws_code_table_finish(WsCodeTable *table, const WsCodeFunction *compiled, GError **error);
