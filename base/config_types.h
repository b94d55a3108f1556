/* The C types of config values. None owns memory, so a config is copied by assignment. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define WS_CONFIG_TEXT_BYTES 160
#define WS_CONFIG_LIST_ITEMS 64

typedef uint32_t WsConfigCOUNT;
typedef uint64_t WsConfigBYTES;
typedef double WsConfigREAL;
typedef bool WsConfigFLAG;
typedef char WsConfigTEXT[WS_CONFIG_TEXT_BYTES];
typedef struct {
  uint32_t count; /* at least 1 */
  uint32_t items[WS_CONFIG_LIST_ITEMS];
} WsConfigLIST;
