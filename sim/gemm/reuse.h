/* What each wave of a GEMM finds in L2. The operands of all waves go through a scale model of L2's tags, with
 * its ways and policies, in which one line stands for many. */
#pragma once

#include "generators/gemm/tiles.h"
#include "sim/gemm/launches.h"

/* The rows of an input that a CTA reads over all its steps; the input after the last is its tile of C. */
typedef struct {
  WsGemmTile tile;
  uint32_t rank, input;
} WsGemmPanel;

/* The distinct WsGemmPanel of a wave's slice. */
GArray *ws_gemm_wave_panels(const WsGemmPlan *plan, WsGemmSlice slice, uint64_t wave);
/* The part that the first `steps` steps read. */
WsTransferBox ws_gemm_panel_box(const WsGemmPlan *plan, const WsGemmPanel *panel, uint32_t steps);

typedef struct {
  uint64_t wave;
  double bytes, missed; /* that it reads */
} WsWaveReuse;

struct WsGemmReuse {
  GArray *waves;            /* WsWaveReuse, from the first; only so many of a very large problem */
  double dirty_share;       /* of the lines brought in, those that made a dirty one leave */
  GHashTable *panel_misses; /* read by ws_gemm_panel_miss_share() */
};

gboolean ws_gemm_reuse(const WsGemmJob *job, WsGemmReuse *reuse, GError **error);
/* The share of a panel that missed in a wave; 0 in one that was not followed. */
double ws_gemm_panel_miss_share(const WsGemmReuse *reuse, const WsGemmPlan *plan, uint64_t wave,
                                const WsGemmPanel *panel);
void ws_gemm_reuse_clear(WsGemmReuse *reuse);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WsGemmReuse, ws_gemm_reuse_clear)
