/* Assembles a generated kernel. Its table is written as SASS text. An instruction that needs a mask or a
 * payload names a function that works them out from where the warp is, each time that it is streamed. */
#pragma once

#include "generators/gemm/tiles.h"

#define WS_GEMM_MAX_PAYLOAD_WORDS 64
#define WS_GEMM_MAX_ROLES 4

/* Where a warp is. */
typedef struct {
  const WsGemmPlan *plan;
  uint32_t warp, rank;
  uint64_t cta;
  WsGemmTile tile;
  uint32_t tile_number, tile_count; /* among its CTA's tiles; past the last, the number equals the count */
  uint32_t step, steps;
  uint64_t steps_before; /* in the CTA's earlier tiles */
  uint64_t owner;        /* Stream-K: the cluster that writes this tile */
  uint32_t peers;        /* Stream-K: the clusters whose parts this one adds */
  const void *data;      /* of a kernel without tiles */
} WsGemmPlace;

/* The steps that the CTA has begun before this one. */
static inline uint64_t ws_gemm_position(const WsGemmPlace *place) {
  return place->steps_before + place->step;
}

/* Starts with all lanes and no payload. */
typedef struct {
  uint32_t mask, words;
  uint32_t *payload;
} WsGemmIssue;

/* Appends a struct of stream.h to the payload. */
#define WS_GEMM_PUT(issue, Type, ...) \
  (*(Type *)((issue)->payload + (issue)->words) = (Type){__VA_ARGS__}, (issue)->words += sizeof(Type) / 4)

typedef struct WsGemmAction WsGemmAction;
typedef void WsGemmFill(const WsGemmPlace *place, const WsGemmAction *action, WsGemmIssue *issue);
typedef bool WsGemmCondition(const WsGemmPlace *place);

struct WsGemmAction {
  WsGemmFill *fill;   /* may be NULL */
  int32_t a, b, c, d; /* for `fill` */
};

/* A run of instructions, of which the first may have an action. */
typedef struct {
  uint32_t index, count;
  WsGemmAction action;
  WsGemmCondition *condition; /* NULL for always */
  uint32_t least_peers;
} WsGemmSite;

/* A warp runs the code that comes before the first role, then its role's sections:
 *
 *   SETUP; for each tile { TILE_BEGIN; for each step STEP; TILE_END }; FINISH */
typedef enum {
  WS_SECTION_SETUP,
  WS_SECTION_TILE_BEGIN,
  WS_SECTION_STEP,
  WS_SECTION_TILE_END,
  WS_SECTION_FINISH,
  WS_SECTION_COUNT,
} WsGemmSection;

typedef struct {
  uint32_t first_warp, warps;
  uint32_t consumers;                    /* equal groups of these warps that take tiles in turns */
  uint32_t starts[WS_SECTION_COUNT + 1]; /* sites */
} WsGemmRole;

typedef struct {
  const WsGemmPlan *plan;
  GArray *instructions, *sites, *patterns, *deferred;
  GStringChunk *texts;
  WsGemmRole roles[WS_GEMM_MAX_ROLES];
  uint32_t role_count;
  uint32_t main_role; /* the one whose steps multiply */
  uint32_t load_warp; /* one that loads in every step */
  WsGemmSection section;
  uint32_t section_pc, open_if; /* where a loop's branch goes; the index of ws_code_if()'s branch */
  WsGemmCondition *condition;
  uint32_t least_peers;
  bool deferring, site_open;
  uint32_t released, scalars, parameter;
} WsGemmCode;

void ws_code_init(WsGemmCode *code, const WsGemmPlan *plan);
void ws_code_clear(WsGemmCode *code);

/* Sections follow in order, and may be left out. A warp in no role ends after the common code. */
void ws_code_role(WsGemmCode *code, uint32_t first_warp, uint32_t warps, uint32_t consumers);
void ws_code_section(WsGemmCode *code, WsGemmSection section);
/* What follows is branched over unless the condition holds, up to ws_code_end_if(). They do not nest. */
void ws_code_if(WsGemmCode *code, WsGemmCondition *condition);
void ws_code_if_peers(WsGemmCode *code, uint32_t least);
void ws_code_end_if(WsGemmCode *code);

/* The address of the next instruction, or of one `offset` from it. */
uint32_t ws_code_pc(const WsGemmCode *code, int offset);
void ws_code(WsGemmCode *code, const char *format, ...) G_GNUC_PRINTF(2, 3);
void ws_code_with(WsGemmCode *code, WsGemmAction action, const char *format, ...) G_GNUC_PRINTF(3, 4);
uint32_t ws_code_pattern(WsGemmCode *code, const WsLanePattern *pattern);

/* While `deferring` is set, instructions wait in a queue. This emits 1 / `parts` of those that are left. */
void ws_code_release(WsGemmCode *code, uint32_t parts);

/* Address arithmetic, in the amounts and with the dependences that ptxas's code for CUTLASS has. */
typedef enum {
  WS_FILLER_LOOP,    /* independent integer and uniform instructions */
  WS_FILLER_UNIFORM, /* descriptors and coordinates */
  WS_FILLER_SETUP,   /* short chains that read kernel parameters */
  WS_FILLER_CONTROL, /* the same with constant loads and branches */
} WsGemmFiller;
void ws_code_filler(WsGemmCode *code, WsGemmFiller kind, uint32_t count);

/* Common actions. */
WsGemmAction ws_action_shared(uint32_t lane_stride);
WsGemmAction ws_action_value(int32_t value);
WsGemmAction ws_action_barrier(uint32_t id, uint32_t threads);
