/* The resources that the sensitivity mode doubles, one at a time. Resource 0 is "nothing". */
#pragma once

#include "hardware/gpu.h"

extern const unsigned ws_resource_count;

const char *ws_resource_name(unsigned resource);
bool ws_resource_exists(unsigned resource, const WsGpu *gpu);
gboolean ws_resource_double(unsigned resource, WsGpu *gpu, GError **error);
