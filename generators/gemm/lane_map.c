#include "generators/gemm/kernels.h"

WsLaneMap ws_lane_map(uint32_t row_bytes, uint32_t lane_bytes, uint32_t widest) {
  uint32_t lanes = (uint32_t)ws_ceil_div(row_bytes, lane_bytes);
  uint32_t lanes_per_row = 1U << __builtin_ctz(lanes | widest);
  return (WsLaneMap){lane_bytes, lanes_per_row, lanes / lanes_per_row};
}

uint32_t ws_lane_map_pattern(WsGemmCode *code, WsLaneMap map, uint64_t pitch) {
  WsLanePattern pattern;
  for (uint32_t lane = 0; lane < WS_LANES; lane++)
    pattern.offsets[lane] =
        (int32_t)(lane / map.lanes_per_row * pitch + (uint64_t)(lane % map.lanes_per_row) * map.lane_bytes);
  return ws_code_pattern(code, &pattern);
}

static uint32_t low_bits(uint32_t count) {
  return count >= WS_LANES ? WS_ALL_LANES : (1U << count) - 1;
}

void ws_lane_map_access(WsLaneMap map, uint32_t pattern, const WsTransferBox *box, uint32_t piece,
                        uint32_t shift, WsGemmIssue *issue) {
  uint32_t rows = WS_LANES / map.lanes_per_row, width = map.lanes_per_row * map.lane_bytes;
  uint32_t row = piece / map.pieces_per_row * rows, offset = piece % map.pieces_per_row * width + shift;
  if (row >= box->rows || offset >= box->row_bytes) {
    issue->mask = 0;
    return;
  }
  issue->mask = low_bits(MIN(rows, box->rows - row) * map.lanes_per_row);
  if (offset - shift + width > box->row_bytes) {
    uint32_t each_row = WS_ALL_LANES / low_bits(map.lanes_per_row);
    issue->mask &= each_row * low_bits((uint32_t)ws_ceil_div(box->row_bytes - offset, map.lane_bytes));
  }
  uint64_t base = ws_address_get(box->base) + row * ws_address_get(box->pitch) + offset;
  WS_GEMM_PUT(issue, WsAccess, WS_FORM_PATTERN | WS_SPACE_GLOBAL << 8, pattern, ws_address_of(base));
}

const char *ws_size_modifier(uint32_t bytes) {
  static const char *const modifiers[] = {".U8", ".U16", "", ".64", ".128"};
  return modifiers[__builtin_ctz(bytes | 16)];
}
