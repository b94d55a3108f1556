#include "tracer/values/gemm.h"

#include "tracer/values/stepwise.h"

/* D is computed in tiles of this size, to bound the memory that the host's copies of the operands take. */
enum { TILE = 2048 };
/* Of an instruction on 16-bit floats; and the least side of a product that is summed in such steps. */
enum { TENSOR_DEPTH = 16, LEAST_STEPWISE_SIDE = 64 };

WsElement ws_element_of(WsFormat format, bool allows_tf32) {
  switch (format) {
  case WS_F64: return WS_ELEMENT_F64;
  case WS_F16: return WS_ELEMENT_F16;
  case WS_BF16: return WS_ELEMENT_BF16;
  case WS_S8:
  case WS_U8: return WS_ELEMENT_S8;
  case WS_S32: return WS_ELEMENT_S32;
  case WS_E4M3:
  case WS_E5M2: return WS_ELEMENT_FP8;
  case WS_E2M1: return WS_ELEMENT_FP4;
  default: return allows_tf32 ? WS_ELEMENT_TF32 : WS_ELEMENT_F32;
  }
}

static uint64_t element_address(const WsBlasOperand *operand, int64_t offset) {
  return operand->address + (uint64_t)(offset * ws_format_bits(operand->format) / 8);
}

static WsBlasOperand one_of(WsContext *context, const WsGemmArguments *gemm, WsBlasOperand operand,
                            int64_t index) {
  if (!operand.address || !gemm->indirect) {
    operand.address = operand.address ? element_address(&operand, index * operand.batch_step) : 0;
    return operand;
  }
  WsTensor pointer = {operand.address + (uint64_t)index * sizeof(uint64_t), WS_U64, 1, {1}, {1}};
  ws_tensor_read(context, &pointer, &(double){0}, true); /* to check that it is on the device */
  operand.address = ws_little_endian(ws_device_pointer(pointer.address), sizeof(uint64_t));
  return operand;
}

static WsBlasOperand transposed(WsBlasOperand operand) {
  int64_t row_step = operand.row_step;
  operand.row_step = operand.column_step;
  operand.column_step = row_step;
  return operand;
}

/* Some rows and columns of a matrix, column after column. */
static WsTensor part_of(const WsBlasOperand *operand, int64_t row, int64_t rows, int64_t column,
                        int64_t columns) {
  return (WsTensor){element_address(operand, row * operand->row_step + column * operand->column_step),
                    operand->format,
                    2,
                    {columns, rows},
                    {operand->column_step, operand->row_step}};
}

static double single_at(uint64_t address, int64_t index) {
  return ws_scalar_value((WsScalar){1, address ? address + (uint64_t)index * sizeof(float) : 0, WS_F32});
}

/* Block scales lie in tiles of 128 rows by 4 blocks, as cuBLAS's manual lays them out. */
static double scale_of(const WsBlasOperand *operand, int64_t row, int64_t inner, int64_t k) {
  if (operand->scale_mode == WS_SCALE_TENSOR || operand->scale_mode == WS_SCALE_ROW)
    return single_at(operand->scales, operand->scale_mode == WS_SCALE_ROW ? row : 0);
  int64_t size = operand->scale_mode == WS_SCALE_16 ? 16 : 32, block = inner / size,
          tiles = (k + 4 * size - 1) / (4 * size);
  int64_t offset = (row / 128 * tiles + block / 4) * 512 + row % 32 * 16 + row % 128 / 32 * 4 + block % 4;
  return ws_format_value(size == 16 ? WS_UE4M3 : WS_E8, ws_device_pointer(operand->scales)[offset]);
}

/* Reads rows of an operand that is `rows` by k, in the order in which they lie. Returns whether k runs
 * fastest. */
static bool read_panel(WsContext *context, const WsBlasOperand *operand, int64_t row, int64_t rows, int64_t k,
                       void *values, bool doubles) {
  bool k_fastest = operand->column_step == 1 || operand->scales;
  WsBlasOperand other = transposed(*operand);
  WsTensor panel = k_fastest ? part_of(&other, 0, k, row, rows) : part_of(operand, row, rows, 0, k);
  ws_tensor_read(context, &panel, values, doubles);
  for (int64_t i = 0; operand->scales && !doubles && i < rows; i++) {
    for (int64_t start = 0; start < k; start += 16) {
      float scale = (float)scale_of(operand, row + i, start, k);
      for (int64_t inner = start; inner < MIN(start + 16, k); inner++)
        ((float *)values)[i * k + inner] *= scale;
    }
  }
  return k_fastest;
}

/* cuBLASLt's GELU is the approximation by tanh. */
static double gelu(double x, bool gradient) {
  const double root = sqrt(2 / G_PI), cubic = 0.044715;
  double t = tanh(root * (x + cubic * x * x * x));
  return gradient ? (1 + t) / 2 + x / 2 * (1 - t * t) * root * (1 + 3 * cubic * x * x) : x / 2 * (1 + t);
}

/* ReLU's auxiliary matrix has a bit for each element. */
static void activate(WsContext *context, const WsGemmArguments *gemm, double *values, int64_t row,
                     int64_t rows, int64_t column) {
  unsigned epilogue = gemm->epilogue;
  bool keeps = epilogue & WS_EPILOGUE_AUXILIARY;
  WsTensor kept = part_of(&gemm->auxiliary, row, rows, column, 1);
  g_autofree double *input = epilogue & WS_EPILOGUE_GELU_GRADIENT ? ws_tensor_load(context, &kept) : NULL;
  if (keeps && epilogue & WS_EPILOGUE_GELU)
    ws_tensor_store(context, &kept, values, 1, 0);
  for (int64_t i = 0; i < rows; i++) {
    if (epilogue & (WS_EPILOGUE_GELU | WS_EPILOGUE_GELU_GRADIENT)) {
      values[i] = input ? values[i] * gelu(input[i], true) : gelu(values[i], false);
      continue;
    }
    int64_t bit = column * gemm->auxiliary.column_step + row + i;
    uint8_t *byte = keeps ? ws_device_pointer(gemm->auxiliary.address) + bit / 8 : &(uint8_t){0};
    if (epilogue & WS_EPILOGUE_RELU)
      *byte = (uint8_t)((*byte & ~(1 << bit % 8)) | (values[i] > 0) << bit % 8);
    values[i] = *byte >> bit % 8 & 1 ? values[i] : 0;
  }
}

typedef struct {
  double *bias, *sums; /* by row */
  double largest;
} GemmTotals;

static void finish_column(WsContext *context, const WsGemmArguments *gemm, GemmTotals *totals, double *values,
                          int64_t row, int64_t rows, int64_t column) {
  double alpha = ws_scalar_value(gemm->alpha),
         beta = ws_scalar_value(gemm->beta) * single_at(gemm->c.scales, 0);
  WsTensor c = part_of(&gemm->c, row, rows, column, 1), d = part_of(&gemm->d, row, rows, column, 1);
  g_autofree double *old = beta ? ws_tensor_load(context, &c) : NULL;
  for (int64_t i = 0; i < rows; i++)
    values[i] = alpha * values[i] + (old ? beta * old[i] : 0) + (totals->bias ? totals->bias[row + i] : 0);
  if (gemm->epilogue & (WS_EPILOGUE_RELU | WS_EPILOGUE_GELU | WS_EPILOGUE_AUXILIARY))
    activate(context, gemm, values, row, rows, column);
  for (int64_t i = 0; (gemm->largest || gemm->epilogue & WS_EPILOGUE_BIAS_GRADIENT) && i < rows; i++) {
    totals->sums[row + i] += values[i];
    totals->largest = fmax(totals->largest, fabs(values[i]));
  }
  ws_tensor_store(context, &d, values, ws_format_bits(d.format) == 8 ? single_at(gemm->d.scales, 0) : 1, 0);
}

/* The gradient of a bias, as the sums along k of an operand with `rows` rows. */
static void sum_operand(WsContext *context, const WsBlasOperand *operand, int64_t rows, int64_t k,
                        double *sums) {
  for (int64_t inner = 0; inner < k; inner++) {
    WsTensor column = part_of(operand, 0, rows, inner, 1);
    g_autofree double *values = ws_tensor_load(context, &column);
    for (int64_t i = 0; i < rows; i++)
      sums[i] += values[i];
  }
}

static void compute_one(WsContext *context, const WsGemmArguments *gemm) {
  int64_t m = gemm->m, n = gemm->n, k = ws_scalar_value(gemm->alpha) ? gemm->k : 0;
  bool doubles = gemm->d.format == WS_F64 || gemm->d.format == WS_S32;
  bool stepwise = !doubles && k && ws_format_bits(gemm->a.format) == 16 && MIN(m, n) >= LEAST_STEPWISE_SIDE;
  size_t bytes = doubles ? sizeof(double) : sizeof(float), tile_m = (size_t)MIN(m, TILE),
         tile_n = (size_t)MIN(n, TILE);
  g_autofree void *a = g_malloc(tile_m * (size_t)k * bytes + 1),
                  *b = g_malloc(tile_n * (size_t)k * bytes + 1);
  g_autofree void *product = g_malloc0(tile_m * tile_n * bytes);
  WsTensor bias_vector = {
      gemm->bias.address, gemm->bias.format, 1, {gemm->epilogue & WS_EPILOGUE_SUM_B ? n : m}, {1}};
  g_autofree double *bias = gemm->epilogue & WS_EPILOGUE_BIAS ? ws_tensor_load(context, &bias_vector) : NULL;
  g_autofree double *sums = g_new0(double, MAX(m, n)), *values = g_new(double, tile_m);
  GemmTotals totals = {bias, sums};
  WsBlasOperand b_rows = transposed(gemm->b);
  for (int64_t column = 0; column < n; column += TILE) {
    int64_t columns = MIN(TILE, n - column);
    bool b_along_k = read_panel(context, &b_rows, column, columns, k, b, doubles);
    for (int64_t row = 0; row < m; row += TILE) {
      int64_t rows = MIN(TILE, m - row);
      bool a_along_k = read_panel(context, &gemm->a, row, rows, k, a, doubles);
      if (stepwise)
        ws_stepwise_product((WsPanel){b, (size_t)columns, b_along_k}, (WsPanel){a, (size_t)rows, a_along_k},
                            (size_t)k, TENSOR_DEPTH, product);
      else
        ws_host_gemm(context, doubles, !b_along_k, a_along_k, columns, rows, k, b, a, 0, product);
      for (int64_t j = 0; j < columns; j++) {
        for (int64_t i = 0; i < rows; i++)
          values[i] = doubles ? ((double *)product)[j * rows + i] : ((float *)product)[j * rows + i];
        finish_column(context, gemm, &totals, values, row, rows, column + j);
      }
    }
  }
  if (gemm->epilogue & (WS_EPILOGUE_SUM_A | WS_EPILOGUE_SUM_B))
    sum_operand(context, gemm->epilogue & WS_EPILOGUE_SUM_A ? &gemm->a : &b_rows, bias_vector.sizes[0],
                gemm->k, memset(sums, 0, (size_t)bias_vector.sizes[0] * sizeof *sums));
  if (gemm->epilogue & (WS_EPILOGUE_SUM_A | WS_EPILOGUE_SUM_B | WS_EPILOGUE_BIAS_GRADIENT))
    ws_tensor_store(context, &bias_vector, sums, 1, 0);
  if (gemm->largest)
    ws_tensor_store(context, &(WsTensor){gemm->largest, WS_F32, 1, {1}, {1}}, &totals.largest, 1, 0);
}

static void compute(WsContext *context, const void *data) {
  const WsGemmArguments *gemm = data;
  for (int64_t i = 0; i < gemm->batch; i++) {
    WsGemmArguments one = *gemm;
    WsBlasOperand *operands[] = {&one.a, &one.b, &one.c, &one.d, &one.bias, &one.auxiliary};
    for (size_t which = 0; which < G_N_ELEMENTS(operands); which++)
      *operands[which] = one_of(context, gemm, *operands[which], i);
    compute_one(context, &one);
  }
}

/* Matrices that an array points to are taken to lie evenly spaced from its first. */
static WsCallMatrix describe(const WsGemmArguments *gemm, const WsBlasOperand *operand, int64_t rows,
                             int64_t columns) {
  bool row_major = operand->row_step != 1 && (operand->column_step == 1 || columns == 1);
  WsCallMatrix matrix = {operand->address, row_major,
                         (uint64_t)llabs(row_major ? operand->row_step : operand->column_step),
                         (uint64_t)MAX(operand->batch_step, 0)};
  matrix.leading = MAX(matrix.leading, (uint64_t)(row_major ? columns : rows));
  if (gemm->indirect) {
    matrix.address = ws_little_endian(ws_device_pointer(operand->address), sizeof(uint64_t));
    matrix.batch_stride = matrix.leading * (uint64_t)(row_major ? rows : columns);
  }
  return matrix;
}

WsWork ws_gemm_work(const char *name, const WsGemmArguments *gemm) {
  bool has_blocks = gemm->a.scale_mode == WS_SCALE_16 || gemm->a.scale_mode == WS_SCALE_32;
  WsElement input = ws_element_of(gemm->a.format, gemm->allows_tf32);
  WsGemmCall problem = {
      (uint64_t)gemm->m,
      (uint64_t)gemm->n,
      (uint64_t)MAX(gemm->k, 1),
      (uint64_t)gemm->batch,
      describe(gemm, &gemm->a, gemm->m, gemm->k),
      describe(gemm, &gemm->b, gemm->k, gemm->n),
      gemm->beta.address || gemm->beta.value ? describe(gemm, &gemm->c, gemm->m, gemm->n) : (WsCallMatrix){0},
      describe(gemm, &gemm->d, gemm->m, gemm->n),
      .half_accumulator = gemm->half_accumulator,
      .bias = gemm->epilogue & WS_EPILOGUE_BIAS ? gemm->bias.address : 0,
      .activation = gemm->epilogue & (WS_EPILOGUE_GELU | WS_EPILOGUE_GELU_GRADIENT)   ? WS_ACTIVATION_GELU
                    : gemm->epilogue & (WS_EPILOGUE_RELU | WS_EPILOGUE_RELU_GRADIENT) ? WS_ACTIVATION_RELU
                                                                                      : WS_ACTIVATION_NONE,
      .a_scales = has_blocks ? gemm->a.scales : 0,
      .b_scales = has_blocks ? gemm->b.scales : 0};
  WsCall call = {WS_CALL_GEMM, input == WS_ELEMENT_FP8 && has_blocks ? WS_ELEMENT_MXFP8 : input,
                 ws_element_of(gemm->d.format, false), .gemm = problem};
  return (WsWork){WS_WORK_CALL, g_bytes_new(gemm, sizeof *gemm), .call = {name, call, compute}};
}
