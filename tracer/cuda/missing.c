/* Every function of the APIs exists, so that any program loads. These definitions are weak: one that no other
 * file replaces ends the program with its name. */
#include "tracer/cuda/api.h"

#define WS_MISSING(symbol, name) \
  WS_EXPORT __attribute__((weak)) void symbol(void); \
  void symbol(void) { \
    ws_cuda_unsupported(#name); \
  }

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the names are NVIDIA's
#define F(name) \
  WS_MISSING(name, name) \
  __attribute__((weak)) WS_SYNONYM(name##_ptsz, name) __attribute__((weak)) WS_SYNONYM(name##_ptds, name)
#include "tracer/cuda/names/driver.def"
#include "tracer/cuda/names/runtime.def"
#undef F
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

#define F(name) WS_MISSING(name, name)
#include "tracer/cuda/names/cublas.def"
#include "tracer/cuda/names/cudnn.def"
