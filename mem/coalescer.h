/* From a warp's addresses to the lines and sectors of global memory that they touch. */
#pragma once

#include "isa/instruction.h"

/* A lane's access may straddle two lines. */
#define WS_MAX_LINES (2 * WS_LANES)

/* A bit for each byte of a line. */
typedef struct {
  uint32_t sectors[4];
} WsByteMask;

typedef struct {
  unsigned count;
  uint64_t lines[WS_MAX_LINES];
  uint8_t sectors[WS_MAX_LINES];
  bool partial;                   /* some sector is only partly covered; only ws_cover() finds out */
  WsByteMask bytes[WS_MAX_LINES]; /* if so */
} WsFootprint;

/* `width` is from 1 to 128 bytes. Lines come in the order of their first lanes. */
void ws_coalesce(const uint64_t addresses[WS_LANES], uint32_t mask, unsigned width, WsFootprint *footprint);

/* Adds which bytes they cover, for a width of at most a sector. */
void ws_cover(const uint64_t addresses[WS_LANES], uint32_t mask, unsigned width, WsFootprint *footprint);

/* The passes that an atomic needs for one line: each takes one sector, and no address twice. `lanes` gets how
 * many fall in the line. */
unsigned ws_atomic_passes(const uint64_t addresses[WS_LANES], uint32_t mask, uint64_t line, unsigned *lanes);
