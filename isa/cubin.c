#include "isa/cubin.h"

#include "base/error.h"

#include <string.h>

/* ELF64, spelled out because <elf.h> is not everywhere. */
enum { HEADER_BYTES = 64, SECTION_BYTES = 64, SYMBOL_BYTES = 24, MAX_PARAMETERS = 1 << 15 };
enum { TYPE_SYMBOLS = 2, TYPE_RELA = 4, TYPE_NOBITS = 8, TYPE_REL = 9 };
enum { SYMBOL_FUNCTION = 2, OTHER_KERNEL = 0x10 };

/* The records of .nv.info that matter here. */
enum {
  INFO_MAX_THREADS = 0x05,
  INFO_PARAMETER_BANK = 0x0a,
  INFO_REQUIRED_BLOCK = 0x10,
  INFO_FRAME_SIZE = 0x11,
  INFO_MIN_STACK = 0x12,
  INFO_PARAMETER = 0x17,
  INFO_REGISTERS = 0x2f,
  INFO_CLUSTER = 0x3d,
  INFO_PARAMETER_V2 = 0x45,
};

#define field ws_little_endian

static const WsSection *section_at(const WsCubin *cubin, uint64_t index) {
  return index < cubin->sections->len ? &g_array_index(cubin->sections, WsSection, index) : NULL;
}

static const char *string_at(const WsSection *table, uint64_t offset) {
  if (!table || !table->data || offset >= table->size || table->data[table->size - 1])
    return "";
  return (const char *)table->data + offset;
}

static bool read_sections(WsCubin *cubin, const uint8_t *file, size_t size) {
  uint64_t table = field(file + 0x28, 8), count = field(file + 0x3c, 2), names = field(file + 0x3e, 2);
  if (table > size || count * SECTION_BYTES > size - table)
    return false;
  for (uint64_t i = 0; i < count; i++) {
    const uint8_t *header = file + table + i * SECTION_BYTES;
    uint64_t offset = field(header + 24, 8);
    WsSection section = {.type = field(header + 4, 4),
                         .size = field(header + 32, 8),
                         .link = field(header + 40, 4),
                         .info = field(header + 44, 4)};
    if (section.type != TYPE_NOBITS && offset <= size && section.size <= size - offset)
      section.data = file + offset;
    g_array_append_val(cubin->sections, section);
  }
  for (uint64_t i = 0; i < count; i++) {
    const char *name = string_at(section_at(cubin, names), field(file + table + i * SECTION_BYTES, 4));
    g_array_index(cubin->sections, WsSection, i).name = name;
    g_hash_table_insert(cubin->section_indices, (char *)name, GUINT_TO_POINTER(i));
  }
  return true;
}

static void read_symbols(WsCubin *cubin, const WsSection *table) {
  for (uint64_t at = 0; at + SYMBOL_BYTES <= table->size; at += SYMBOL_BYTES) {
    const uint8_t *entry = table->data + at;
    WsSymbol symbol = {.name = string_at(section_at(cubin, table->link), field(entry, 4)),
                       .is_function = (entry[4] & 15) == SYMBOL_FUNCTION,
                       .section = field(entry + 6, 2),
                       .value = field(entry + 8, 8),
                       .size = field(entry + 16, 8)};
    symbol.is_kernel = symbol.is_function && symbol.section && (entry[5] & OTHER_KERNEL);
    g_hash_table_insert(cubin->symbol_indices, (char *)symbol.name, GUINT_TO_POINTER(cubin->symbols->len));
    g_array_append_val(cubin->symbols, symbol);
  }
}

static void read_relocations(WsCubin *cubin, const WsSection *table) {
  unsigned bytes = table->type == TYPE_RELA ? 24 : 16;
  for (uint64_t at = 0; at + bytes <= table->size; at += bytes) {
    const uint8_t *entry = table->data + at;
    WsRelocation relocation = {.section = table->info,
                               .offset = field(entry, 8),
                               .type = field(entry + 8, 4),
                               .symbol = field(entry + 12, 4),
                               .addend = table->type == TYPE_RELA ? (int64_t)field(entry + 16, 8) : 0,
                               .addend_in_place = table->type == TYPE_REL};
    if (relocation.section < cubin->sections->len && relocation.symbol < cubin->symbols->len)
      g_array_append_val(cubin->relocations, relocation);
  }
}

WsCubin *ws_cubin_new(GBytes *image, GError **error) {
  size_t size;
  const uint8_t *file = g_bytes_get_data(image, &size);
  g_autoptr(WsCubin) cubin = g_new0(WsCubin, 1);
  cubin->image = g_bytes_ref(image);
  cubin->sections = g_array_new(FALSE, TRUE, sizeof(WsSection));
  cubin->symbols = g_array_new(FALSE, TRUE, sizeof(WsSymbol));
  cubin->relocations = g_array_new(FALSE, TRUE, sizeof(WsRelocation));
  cubin->section_indices = g_hash_table_new(g_str_hash, g_str_equal);
  cubin->symbol_indices = g_hash_table_new(g_str_hash, g_str_equal);
  if (size < HEADER_BYTES || memcmp(file, "\177ELF\2\1", 6) != 0 || !read_sections(cubin, file, size)) {
    g_set_error(error, WS_ERROR, WS_ERROR_INPUT, "not a whole 64-bit ELF file; make one with nvcc -cubin");
    return NULL;
  }
  /* ABI version 8 moved the SM number from the first byte of the flags to the second. */
  cubin->arch = file[8] >= 8 ? file[0x31] : file[0x30];
  for (unsigned i = 0; i < cubin->sections->len; i++)
    if (section_at(cubin, i)->data && section_at(cubin, i)->type == TYPE_SYMBOLS && !cubin->symbols->len)
      read_symbols(cubin, section_at(cubin, i));
  for (unsigned i = 0; i < cubin->sections->len; i++) {
    const WsSection *section = section_at(cubin, i);
    if (section->data && (section->type == TYPE_RELA || section->type == TYPE_REL))
      read_relocations(cubin, section);
  }
  return g_steal_pointer(&cubin);
}

void ws_cubin_free(WsCubin *cubin) {
  if (!cubin)
    return;
  g_hash_table_unref(cubin->section_indices);
  g_hash_table_unref(cubin->symbol_indices);
  g_array_unref(cubin->sections);
  g_array_unref(cubin->symbols);
  g_array_unref(cubin->relocations);
  g_bytes_unref(cubin->image);
  g_free(cubin);
}

const WsSection *ws_cubin_section(const WsCubin *cubin, const char *prefix, const char *name) {
  g_autofree char *whole = g_strconcat(prefix, name, NULL);
  unsigned index = GPOINTER_TO_UINT(g_hash_table_lookup(cubin->section_indices, whole));
  return index ? section_at(cubin, index) : NULL;
}

const WsSymbol *ws_cubin_symbol(const WsCubin *cubin, const char *name) {
  unsigned index = GPOINTER_TO_UINT(g_hash_table_lookup(cubin->symbol_indices, name));
  return index ? &g_array_index(cubin->symbols, WsSymbol, index) : NULL;
}

static void apply_record(WsKernelInfo *info, unsigned attribute, const uint8_t *payload, unsigned bytes) {
  uint32_t words[3] = {0};
  for (size_t i = 0; i < 3 && 4 * i + 4 <= bytes; i++)
    words[i] = field(payload + 4 * i, 4);
  bool ours = words[0] == info->symbol;
  if (attribute == INFO_REGISTERS && ours) {
    info->registers = words[1];
  } else if ((attribute == INFO_MIN_STACK || attribute == INFO_FRAME_SIZE) && ours &&
             words[1] != UINT32_MAX) {
    info->stack_bytes = MAX(info->stack_bytes, words[1]);
  } else if (attribute == INFO_PARAMETER_BANK) {
    info->parameter_base = words[1] & 0xffff;
    info->parameter_bytes = words[1] >> 16;
  } else if ((attribute == INFO_PARAMETER || attribute == INFO_PARAMETER_V2) &&
             (words[1] & 0xffff) < MAX_PARAMETERS) {
    unsigned ordinal = words[1] & 0xffff;
    g_array_set_size(info->parameters, MAX(info->parameters->len, ordinal + 1));
    g_array_index(info->parameters, WsParameter, ordinal) =
        (WsParameter){words[1] >> 16, attribute == INFO_PARAMETER ? words[2] >> 18 : words[2] & 0xffff};
  } else if (attribute == INFO_MAX_THREADS) {
    info->max_threads = words[0] * words[1] * words[2];
  } else if (attribute == INFO_REQUIRED_BLOCK || attribute == INFO_CLUSTER) {
    memcpy(attribute == INFO_CLUSTER ? info->cluster : info->block, words, sizeof words);
  }
}

/* A record is a format, an attribute and 16 bits, which in format 4 are the length of a payload. */
static void read_info(const WsSection *section, WsKernelInfo *info) {
  for (uint64_t at = 0; section && section->data && at + 4 <= section->size;) {
    const uint8_t *record = section->data + at;
    unsigned bytes = record[0] == 4 ? field(record + 2, 2) : 0;
    at += 4 + bytes;
    if (bytes && at <= section->size)
      apply_record(info, record[1], record + 4, bytes);
  }
}

bool ws_cubin_kernel(const WsCubin *cubin, const char *name, WsKernelInfo *info) {
  const WsSymbol *symbol = ws_cubin_symbol(cubin, name);
  if (!symbol || !symbol->is_kernel)
    return false;
  const WsSection *shared = ws_cubin_section(cubin, ".nv.shared.", name);
  *info = (WsKernelInfo){.symbol = (uint32_t)(symbol - (const WsSymbol *)(void *)cubin->symbols->data),
                         .shared_bytes = shared ? (uint32_t)MIN(shared->size, INT32_MAX) : 0,
                         .parameters = g_array_new(FALSE, TRUE, sizeof(WsParameter))};
  read_info(ws_cubin_section(cubin, ".nv.info", ""), info);
  read_info(ws_cubin_section(cubin, ".nv.info.", name), info);
  return true;
}

void ws_kernel_info_clear(WsKernelInfo *info) {
  g_clear_pointer(&info->parameters, g_array_unref);
}
