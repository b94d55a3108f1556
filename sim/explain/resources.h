/* The resources that a sweep's sensitivity mode and an explanation double. Resource 0 is "nothing". */
#pragma once

#include "hardware/gpu.h"

extern const unsigned ws_resource_count;

const char *ws_resource_name(unsigned resource);
bool ws_resource_exists(unsigned resource, const WsGpu *gpu);
gboolean ws_resource_double(unsigned resource, WsGpu *gpu, GError **error);
/* Each of a list with commas: a resource by the start of its name, a config key, or "/KEY" to halve one. */
gboolean ws_resources_double(const char *names, WsGpu *gpu, GError **error);
