/* Finds the name that a misspelt one most likely meant. */
#pragma once

typedef struct {
  const char *wanted;
  const char *best; /* borrowed; NULL until a name has been offered */
  unsigned distance;
} WsNearest;

void ws_nearest_offer(WsNearest *nearest, const char *name);
