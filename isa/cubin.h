/* A cubin's ELF facts: sections, symbols, relocations and what each kernel needs to be launched. The symbol
 * table of a host executable reads the same way. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
  const char *name;
  const uint8_t *data; /* NULL if the section takes no room in the file */
  uint64_t size, flags;
} WsSection;

typedef struct {
  const char *name;
  uint64_t value, size;
  uint32_t section; /* 0 if undefined */
  bool is_function, is_kernel;
} WsSymbol;

typedef struct {
  uint32_t section; /* the one that is patched */
  uint64_t offset;
  uint32_t type, symbol;
  int64_t addend;
  bool addend_in_place; /* REL, not RELA */
} WsRelocation;

typedef struct {
  GBytes *image;
  struct Elf *elf;
  uint32_t arch;       /* 90 for sm_90 and sm_90a */
  GArray *sections;    /* WsSection */
  GArray *symbols;     /* WsSymbol */
  GArray *relocations; /* WsRelocation */
  GHashTable *section_indices, *symbol_indices;
} WsCubin;

typedef struct {
  uint32_t offset, size; /* from the start of the parameters */
} WsParameter;

typedef struct {
  uint32_t symbol;
  uint32_t registers;
  uint32_t barriers;     /* named ones that it uses */
  uint32_t shared_bytes; /* the size of its section: from sm_90 on, with what the system reserves */
  uint32_t stack_bytes;  /* the least that a thread needs */
  uint32_t parameter_base, parameter_bytes; /* in constant bank 0 */
  GArray *parameters;                       /* WsParameter, by ordinal */
  uint32_t max_threads;                     /* 0 if it states no bound */
  uint32_t block[3], cluster[3];            /* the shapes that it requires; zeros if none */
} WsKernelInfo;

WsCubin *ws_cubin_new(GBytes *image, GError **error);
void ws_cubin_free(WsCubin *cubin);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WsCubin, ws_cubin_free)

/* The section called `prefix` followed by `name`, or the symbol; NULL if there is none. */
const WsSection *ws_cubin_section(const WsCubin *cubin, const char *prefix, const char *name);
const WsSymbol *ws_cubin_symbol(const WsCubin *cubin, const char *name);

/* False if `name` is no kernel of this cubin. Clear `info` after a success. */
bool ws_cubin_kernel(const WsCubin *cubin, const char *name, WsKernelInfo *info);
void ws_kernel_info_clear(WsKernelInfo *info);

/* A little-endian number of up to 8 bytes, at any alignment. */
static inline uint64_t ws_little_endian(const uint8_t *bytes, unsigned count) {
  uint64_t value = 0;
  while (count--)
    value = value << 8 | bytes[count];
  return value;
}
