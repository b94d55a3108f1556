#include "generators/gemm/tiles.h"

WsGemmTile ws_gemm_tile(const WsGemmPlan *plan, uint64_t item, uint32_t rank) {
  bool along_m = plan->design.raster == WS_RASTER_ALONG_M;
  uint64_t length = along_m ? plan->clusters_m : plan->clusters_n;
  uint64_t breadth = along_m ? plan->clusters_n : plan->clusters_m;
  uint64_t slab = item / (length * breadth), index = item % (length * breadth);
  /* Bands of `swizzle` clusters are walked from end to end; the last may be narrower. */
  uint64_t band_items = length * plan->design.swizzle, band_start = index / band_items * plan->design.swizzle;
  uint64_t width = MIN(plan->design.swizzle, breadth - band_start);
  uint64_t along = index % band_items / width, across = band_start + index % band_items % width;
  return (WsGemmTile){
      .m = (uint32_t)((along_m ? along : across) * plan->cluster.m + rank % plan->cluster.m) * plan->cta.m,
      .n = (uint32_t)((along_m ? across : along) * plan->cluster.n + rank / plan->cluster.m) * plan->cta.n,
      .batch = (uint32_t)(slab / plan->design.split_k),
      .split = (uint32_t)(slab % plan->design.split_k)};
}

static uint64_t bytes_of(const WsGemmMatrix *matrix, uint64_t elements) {
  return (elements * (uint64_t)matrix->bits + 7) / 8;
}

/* `rows` by `columns` elements from (row, column) on, cut at the matrix's edges. */
static WsTransferBox cut_box(const WsGemmMatrix *matrix, uint64_t slab_address, uint64_t row, uint32_t rows,
                             uint64_t column, uint32_t columns) {
  if (row >= matrix->rows || column >= matrix->columns)
    return (WsTransferBox){0};
  rows = (uint32_t)MIN(rows, matrix->rows - row);
  columns = (uint32_t)MIN(columns, matrix->columns - column);
  bool k_major = matrix->layout == WS_LAYOUT_K_MAJOR;
  uint64_t start = (k_major ? row : column) * matrix->pitch + bytes_of(matrix, k_major ? column : row);
  return (WsTransferBox){.base = ws_address_of(slab_address + start),
                         .row_bytes = (uint32_t)bytes_of(matrix, k_major ? columns : rows),
                         .rows = k_major ? rows : columns,
                         .pitch = ws_address_of(matrix->pitch)};
}

/* The bytes from the start of the images to an element of the implicit matrix. Padding is read as if it were
 * the neighbouring pixels. */
static uint64_t gathered_offset(const WsGemmPlan *plan, const WsGemmMatrix *matrix, uint64_t position,
                                uint64_t element) {
  const WsGemmGather *gather = &plan->problem.gather;
  uint64_t tap = element / gather->channels, row = position / gather->grid_width;
  uint64_t y = row / gather->grid_height * gather->height +
               row % gather->grid_height * gather->height / gather->grid_height;
  uint64_t x = position % gather->grid_width * gather->width / gather->grid_width;
  uint64_t pixel = (y + tap / gather->taps_across * gather->dilation_h) * gather->width + x +
                   tap % gather->taps_across * gather->dilation_w;
  uint64_t leading = (gather->of_b ? plan->problem.b : plan->problem.a).leading;
  return bytes_of(matrix, pixel % (gather->images * gather->height * gather->width) * leading +
                              element % gather->channels);
}

WsTransferBox ws_gemm_input_box(const WsGemmPlan *plan, unsigned input, const WsGemmTile *tile, uint32_t rank,
                                uint32_t step, uint32_t steps) {
  const WsGemmMatrix *matrix = &plan->inputs[input];
  uint64_t slab = matrix->base + tile->batch * matrix->slab_stride;
  /* Each CTA of a pair holds half of B. */
  uint64_t row = matrix->along_n ? tile->n + rank % plan->design.cta_group * matrix->tile_rows : tile->m;
  uint64_t first_step = (uint64_t)tile->split * plan->steps + tile->first_step + step;
  if (matrix->layout != WS_LAYOUT_PACKED) {
    uint64_t column = first_step * plan->cta.k;
    WsTransferBox box = cut_box(matrix, slab, row, matrix->tile_rows, column, steps * plan->cta.k);
    bool k_major = matrix->layout == WS_LAYOUT_K_MAJOR;
    if (matrix->gathered && box.rows)
      box.base =
          ws_address_of(slab + gathered_offset(plan, matrix, k_major ? row : column, k_major ? column : row));
    return box;
  }
  uint64_t start = first_step * matrix->tile_bytes;
  if (row >= matrix->rows || start >= matrix->pitch)
    return (WsTransferBox){0};
  uint64_t bytes = MIN((uint64_t)steps * matrix->tile_bytes, matrix->pitch - start);
  return (WsTransferBox){.base = ws_address_of(slab + row / matrix->tile_rows * matrix->pitch + start),
                         .row_bytes = WS_GEMM_PACKED_ROW_BYTES,
                         .rows = (uint32_t)(bytes / WS_GEMM_PACKED_ROW_BYTES),
                         .pitch = ws_address_of(WS_GEMM_PACKED_ROW_BYTES)};
}

WsTransferBox ws_gemm_output_box(const WsGemmPlan *plan, const WsGemmMatrix *matrix, const WsGemmTile *tile,
                                 uint32_t row, uint32_t rows, uint32_t column, uint32_t columns) {
  uint64_t slab = (uint64_t)tile->batch * plan->design.split_k + tile->split;
  if (tile->partial)
    return (WsTransferBox){0};
  return cut_box(matrix, matrix->base + slab * matrix->slab_stride, (uint64_t)tile->m + row, rows,
                 (uint64_t)tile->n + column, columns);
}

uint32_t ws_gemm_full_row_bytes(const WsGemmPlan *plan, unsigned input) {
  const WsGemmMatrix *matrix = &plan->inputs[input];
  if (matrix->layout == WS_LAYOUT_PACKED)
    return WS_GEMM_PACKED_ROW_BYTES;
  return (uint32_t)bytes_of(matrix, matrix->layout == WS_LAYOUT_K_MAJOR ? plan->cta.k : matrix->tile_rows);
}
