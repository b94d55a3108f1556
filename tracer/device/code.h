/* From what a program holds (a fatbin, a cubin or PTX) to a cubin that the GPU runs. */
#pragma once

#include "base/warnings.h"
#include "hardware/gpu.h"

/* The length of any of the three, which the loading calls of CUDA do not state. */
size_t ws_code_bytes(const void *code);
/* Prefers machine code for the GPU, then PTX, then the nearest architecture's code, which it notes in
 * `warnings`. PTX is compiled with ptxas, and the result is cached on disk. */
GBytes *ws_code_for_gpu(GBytes *code, const WsGpu *gpu, bool relocatable, WsWarnings *warnings,
                        GError **error);
/* Links relocatable cubins (GBytes) with nvlink. */
GBytes *ws_code_link(GPtrArray *cubins, const WsGpu *gpu, GError **error);
