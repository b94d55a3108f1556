/* Shared memory's banks: how many cycles (wavefronts) a warp's access takes. */
#pragma once

#include "isa/instruction.h"

#define WS_MAX_BANKS 128

typedef struct {
  uint16_t wavefronts;
  uint16_t conflicts; /* those of them that bank conflicts caused */
} WsBankCost;

typedef enum {
  WS_BANKS_BROADCAST, /* lanes that name one word share its cycle */
  WS_BANKS_SERIAL,    /* atomics: they take one each */
  WS_BANKS_MATRIX,    /* LDSM and STSM: each group of eight lanes names the 16-byte rows of one matrix */
} WsBankMode;

WsBankCost ws_bank_cost(const uint64_t addresses[WS_LANES], uint32_t mask, unsigned width, WsBankMode mode,
                        unsigned banks);
