/* The inside of a module, for the emulator's own files. */
#pragma once

#include "tracer/emulator/emulator.h"

#define WS_CONSTANT_BANKS 18

/* Code addresses: the running kernel is at 0, functions with sections of their own follow from
 * WS_FUNCTIONS_BASE, and the driver's routines are at WS_EXTERNALS_BASE + WS_EXTERNAL_BYTES * their symbol's
 * index. */
#define WS_FUNCTIONS_BASE 0x04000000U
#define WS_EXTERNALS_BASE 0xe0000000U
#define WS_EXTERNAL_BYTES 256U

struct WsModule {
  WsDevice *device;
  WsCubin *cubin;
  uint64_t *section_addresses; /* in device memory or, for code, as above */
  WsDisassembly *disassembly;  /* of the whole cubin; NULL if it is done kernel by kernel */
  GHashTable *programs;        /* from a kernel's name to its WsEmuProgram */
};

static inline uint64_t ws_module_section_address(const WsModule *module, const WsSection *section) {
  return module->section_addresses[section - (const WsSection *)(void *)module->cubin->sections->data];
}
