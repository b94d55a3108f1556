#include "tracer/values/tensor.h"

#include "tracer/device/buffers.h"

#include <dlfcn.h>

#define OPENBLAS "libopenblas.so.0"

enum { RUN = 1024, ROW_MAJOR = 101, PLAIN = 111, TRANSPOSED = 112 };

int64_t ws_tensor_elements(const WsTensor *tensor) {
  int64_t count = 1;
  for (unsigned i = 0; i < tensor->rank; i++)
    count *= tensor->sizes[i];
  return count;
}

WsTensor ws_tensor_broadcast(WsTensor tensor, const WsTensor *shape) {
  for (unsigned i = 0; i < shape->rank; i++) {
    tensor.strides[i] = i < tensor.rank && tensor.sizes[i] > 1 ? tensor.strides[i] : 0;
    tensor.sizes[i] = shape->sizes[i];
  }
  tensor.rank = shape->rank;
  return tensor;
}

static void check(const WsContext *context, const WsTensor *tensor) {
  int64_t low = 0, high = 0, bits = ws_format_bits(tensor->format);
  for (unsigned i = 0; i < tensor->rank; i++)
    *(tensor->strides[i] < 0 ? &low : &high) += (tensor->sizes[i] - 1) * tensor->strides[i];
  uint64_t start = tensor->address + (uint64_t)(low * bits / 8),
           bytes = (uint64_t)((high - low + 1) * bits + 7) / 8;
  if (ws_tensor_elements(tensor) && !ws_context_holds(context, start, bytes))
    ws_stop_program("out-of-bounds operand of %s: no allocation holds %" G_GUINT64_FORMAT
                    " bytes at 0x%" G_GINT64_MODIFIER
                    "x. Check its sizes and strides, and that it is on the device",
                    context->call, bytes, start);
}

/* The offset of a row's first element, a row being the last dimension. */
static int64_t row_offset(const WsTensor *tensor, int64_t row) {
  int64_t offset = 0;
  for (unsigned i = tensor->rank - 1; i-- > 0; row /= tensor->sizes[i])
    offset += row % tensor->sizes[i] * tensor->strides[i];
  return offset;
}

static double element(const WsTensor *tensor, int64_t index) {
  const uint8_t *base = ws_device_pointer(tensor->address);
  unsigned bits = ws_format_bits(tensor->format);
  return ws_format_value(tensor->format, bits == 4 ? base[index / 2] >> index % 2 * 4 & 15
                                                   : ws_little_endian(base + index * (bits / 8), bits / 8));
}

/* The usual formats have loops of their own, which are vectorised. */
static void read_floats(const WsTensor *tensor, int64_t first, int64_t step, int64_t count, float *values) {
  const float *words = (const void *)ws_device_pointer(tensor->address);
  const uint16_t *halves = (const void *)words;
  if (tensor->format == WS_F32)
    for (int64_t i = 0; i < count; i++)
      values[i] = words[first + i * step];
  else if (tensor->format == WS_BF16)
    for (int64_t i = 0; i < count; i++)
      values[i] = ws_float((uint32_t)halves[first + i * step] << 16);
  else if (tensor->format == WS_F16)
    for (int64_t i = 0; i < count; i++)
      values[i] = ws_half(halves[first + i * step]);
  else
    for (int64_t i = 0; i < count; i++)
      values[i] = (float)element(tensor, first + i * step);
}

static void read_doubles(const WsTensor *tensor, int64_t first, int64_t step, int64_t count, double *values) {
  if (tensor->format == WS_F64 || tensor->format == WS_S32) {
    for (int64_t i = 0; i < count; i++)
      values[i] = element(tensor, first + i * step);
    return;
  }
  float run[RUN];
  for (int64_t done = 0; done < count; done += RUN) {
    int64_t length = MIN(RUN, count - done);
    read_floats(tensor, first + done * step, step, length, run);
    for (int64_t i = 0; i < length; i++)
      values[done + i] = run[i];
  }
}

void ws_tensor_read(WsContext *context, const WsTensor *tensor, void *values, bool as_doubles) {
  check(context, tensor);
  int64_t width = tensor->sizes[tensor->rank - 1], step = tensor->strides[tensor->rank - 1],
          count = ws_tensor_elements(tensor);
  for (int64_t row = 0; row * width < count; row++) {
    if (as_doubles)
      read_doubles(tensor, row_offset(tensor, row), step, width, (double *)values + row * width);
    else
      read_floats(tensor, row_offset(tensor, row), step, width, (float *)values + row * width);
  }
}

double *ws_tensor_load(WsContext *context, const WsTensor *tensor) {
  double *values = g_new0(double, ws_tensor_elements(tensor) + 1);
  ws_tensor_read(context, tensor, values, true);
  return values;
}

uint64_t ws_bits_of_value(WsFormat format, double value) {
  uint32_t single = ws_float_bits((float)value);
  switch (format) {
  case WS_F64: return ws_double_bits(value);
  case WS_F32: return single;
  case WS_BF16: return isnan(value) ? 0x7fff : (single + 0x7fff + (single >> 16 & 1)) >> 16;
  case WS_F16: return ws_format_round(format, value, WS_NEAREST, false);
  case WS_S8: return (uint64_t)(int64_t)fmin(fmax(nearbyint(value), INT8_MIN), INT8_MAX);
  case WS_U8: return (uint64_t)fmin(fmax(nearbyint(value), 0), UINT8_MAX);
  case WS_S32: return (uint64_t)(int64_t)fmin(fmax(nearbyint(value), INT32_MIN), INT32_MAX);
  default: return ws_format_round(format, value, WS_NEAREST, true);
  }
}

void ws_tensor_store(WsContext *context, const WsTensor *tensor, const double *values, double alpha,
                     double beta) {
  check(context, tensor);
  int64_t width = tensor->sizes[tensor->rank - 1], step = tensor->strides[tensor->rank - 1],
          count = ws_tensor_elements(tensor);
  int64_t bytes = ws_format_bits(tensor->format) / 8;
  bool marks = context->options->emulator.check;
  for (int64_t row = 0; row * width < count; row++) {
    for (int64_t i = 0, index = row_offset(tensor, row); i < width; i++, index += step) {
      uint64_t bits = ws_bits_of_value(tensor->format, alpha * values[row * width + i] +
                                                           (beta ? beta * element(tensor, index) : 0));
      uint64_t address = tensor->address + (uint64_t)(index * bytes);
      if (bytes == 2)
        memcpy(ws_device_pointer(address), &bits, 2);
      else if (bytes == 4)
        memcpy(ws_device_pointer(address), &bits, 4);
      else
        memcpy(ws_device_pointer(address), &bits, (size_t)bytes);
      if (marks)
        ws_device_mark_written(context->device.memory, address, (uint64_t)bytes);
    }
  }
}

typedef void (*FloatGemm)(int, int, int, int, int, int, float, const void *, int, const void *, int, float,
                          void *, int);
typedef void (*DoubleGemm)(int, int, int, int, int, int, double, const void *, int, const void *, int, double,
                           void *, int);

/* It is loaded only now, and privately: linked in, its functions would replace those of the program's own
 * BLAS. */
void ws_host_gemm(WsContext *context, bool doubles, bool a_transposed, bool b_transposed, int64_t m,
                  int64_t n, int64_t k, const void *a, const void *b, double beta, void *c) {
  for (const char *const *path = (const char *[]){OPENBLAS, WS_TOOLS_LIBRARIES "/" OPENBLAS, NULL};
       *path && !context->host_blas; path++)
    context->host_blas = dlopen(*path, RTLD_LAZY | RTLD_LOCAL);
  void *function =
      context->host_blas ? dlsym(context->host_blas, doubles ? "cblas_dgemm" : "cblas_sgemm") : NULL;
  if (!function)
    ws_stop_program("the values of %s come from OpenBLAS, but " OPENBLAS
                    " was not found. Install it (libopenblas0 "
                    "in Debian; ./dev build does), or add --skip-values",
                    context->call);
  int a_order = a_transposed ? TRANSPOSED : PLAIN, a_leading = (int)MAX(a_transposed ? m : k, 1);
  int b_order = b_transposed ? TRANSPOSED : PLAIN, b_leading = (int)MAX(b_transposed ? k : n, 1);
  if (doubles)
    ((DoubleGemm)function)(ROW_MAJOR, a_order, b_order, (int)m, (int)n, (int)k, 1, a, a_leading, b, b_leading,
                           beta, c, (int)MAX(n, 1));
  else
    ((FloatGemm)function)(ROW_MAJOR, a_order, b_order, (int)m, (int)n, (int)k, 1, a, a_leading, b, b_leading,
                          (float)beta, c, (int)MAX(n, 1));
}
