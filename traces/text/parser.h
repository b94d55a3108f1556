/* Turns the instruction lines of one kernel into records, whichever container they come from. */
#pragma once

#include "traces/text/code_table.h"
#include "traces/text/header.h"

typedef struct WsStepCache WsStepCache;

/* What the simulation has to do without. */
typedef enum {
  WS_LOST_BARRIER = 1 << 0,
  WS_LOST_MBARRIER = 1 << 1,
  WS_LOST_TRANSFER = 1 << 2,
  WS_LOST_TCGEN05 = 1 << 3,
} WsLost;

#define WS_RANK_UNSTATED UINT32_MAX

typedef struct {
  const WsTextHeader *header;
  WsRecorder *recorder;
  WsCodeTable *code;
  WsStepCache *steps;
  bool has_global_access, has_address; /* the latter: one that is not 0 */
  GArray *payload;                     /* uint32_t: scratch for payloads of any length */
  int columns; /* numbers before the pc, the source line included; -1 before the first line */
  bool has_source_lines;
  unsigned lost;  /* WsLost */
  WsDim3 cluster; /* the extent seen so far */
  uint32_t rank;  /* in its cluster, of the block being read */
  uint32_t ranks; /* a mask of the cluster ranks that payloads name */
  uint64_t exited_threads;
  bool read_past_fault; /* threads had gone on to later lines, so the file's end did not cause it */
  bool alone;           /* it is not to be forked, or should not have been: a fork has met too much code */
} WsTextParser;

/* Starts as zeros but for `recorder`. */
typedef struct {
  WsWarpRecorder *recorder;
  WsCodeEntry *previous;
  bool in_spin_loop;
  /* An LDGSTS waits here to see whether the warp's next line is its second half. */
  const WsCodeEntry *held;
  uint32_t held_mask, held_count;
  uint32_t held_words[WS_MAX_ACCESS_WORDS];
} WsTextWarp;

/* Errors from these say what is wrong; the caller adds where. */
gboolean ws_text_parser_init(WsTextParser *parser, const WsTextHeader *header, GError **error);
void ws_text_parser_clear(WsTextParser *parser);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WsTextParser, ws_text_parser_clear)

/* A parser for other blocks of the same kernel, which another thread may use until the two are joined. */
WsTextParser ws_text_parser_fork(const WsTextParser *parser, uint32_t max_instructions);

/* Takes over what `fork` has read. That must still be cleared. */
gboolean ws_text_parser_join(WsTextParser *parser, WsTextParser *fork, GError **error);

/* Learns `columns` from a line, unless that is a spin-loop marker, which has fewer. */
gboolean ws_text_find_columns(WsTextParser *parser, WsFields fields, GError **error);
/* `taken` of the line's leading columns have been read already. */
gboolean ws_text_parse_line(WsTextParser *parser, WsTextWarp *warp, WsFields *fields, int taken,
                            GError **error);
/* A short cut for lines that repeat earlier ones, which spares looking for their ends. Returns how many it
 * took. */
uint64_t ws_text_take_expected_lines(WsTextWarp *warp, WsLines *lines, uint64_t most);
void ws_text_end_warp(WsTextWarp *warp);

/* The number under which a block is recorded until the end. */
gboolean ws_text_block_number(const WsTextParser *parser, WsDim3 block, uint64_t *number, GError **error);
void ws_text_note_cluster_place(WsTextParser *parser, WsDim3 place);
/* Puts the blocks in dispatch order, and returns how many different ones there were in `blocks`. */
gboolean ws_text_order_blocks(WsTextParser *parser, uint64_t *blocks, GError **error);
