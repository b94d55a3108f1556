/* GPU configs as text and JSON. */
#pragma once

#include "hardware/gpu.h"

#include <stdio.h>

void ws_print_gpu_list(FILE *out, const WsGpu *gpus, unsigned count);
void ws_print_gpu_comparison(FILE *out, const WsGpu *gpus, unsigned count);
void ws_print_gpus_json(FILE *out, const WsGpu *gpus, unsigned count);
/* A config file that loads as `gpu`. `origins` are those of `loaded`, which is `gpu` before any --set. */
void ws_print_gpu(FILE *out, const WsGpu *gpu, const WsGpu *loaded, const WsKeyOrigin *origins);
void ws_print_key_reference(FILE *out, const WsGpu *gpu);
