#include "tracer/emulator/vector/sets.h"

extern const WsVectorSet ws_vector_set_plain, ws_vector_set_avx2, ws_vector_set_avx512, ws_vector_set_neon;

const WsVectorSet *ws_vector_set(unsigned index) {
  const WsVectorSet *sets[3] = {&ws_vector_set_plain};
#if defined(__x86_64__)
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2"))
    sets[1] = &ws_vector_set_avx2;
  if (sets[1] && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq"))
    sets[2] = &ws_vector_set_avx512;
#elif defined(__aarch64__)
  sets[1] = &ws_vector_set_neon;
#endif
  return index < G_N_ELEMENTS(sets) ? sets[index] : NULL;
}

const WsVectorSet *ws_vector_set_chosen(void) {
  unsigned index = 0;
  while (ws_vector_set(index + 1) && g_strcmp0(ws_vector_set(index)->name, g_getenv("WARPSIM_VECTORS")) != 0)
    index++;
  return ws_vector_set(index);
}
