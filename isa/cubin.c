#include "isa/cubin.h"

#include "base/error.h"

#include <libelf.h>
#include <string.h>

enum { MAX_PARAMETERS = 1 << 15, SYMBOL_IS_KERNEL = 0x10 /* in st_other */ };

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
  INFO_BARRIERS = 0x4c,
};

static const WsSection *section_at(const WsCubin *cubin, uint64_t index) {
  return index < cubin->sections->len ? &g_array_index(cubin->sections, WsSection, index) : NULL;
}

static const char *string_at(const WsCubin *cubin, size_t table, size_t offset) {
  const char *text = elf_strptr(cubin->elf, table, offset);
  return text ? text : "";
}

static bool read_sections(WsCubin *cubin) {
  size_t count, names;
  if (elf_getshdrnum(cubin->elf, &count) || elf_getshdrstrndx(cubin->elf, &names) || !count)
    return false;
  for (size_t i = 0; i < count; i++) {
    Elf_Scn *scn = elf_getscn(cubin->elf, i);
    const Elf64_Shdr *header = elf64_getshdr(scn);
    if (!header)
      return false;
    const Elf_Data *data = elf_rawdata(scn, NULL);
    WsSection section = {string_at(cubin, names, header->sh_name), data ? data->d_buf : NULL, header->sh_size,
                         header->sh_flags};
    g_array_append_val(cubin->sections, section);
    g_hash_table_insert(cubin->section_indices, (char *)section.name, GSIZE_TO_POINTER(i));
  }
  return true;
}

static void read_symbols(WsCubin *cubin, const Elf64_Shdr *header, const Elf_Data *data) {
  const Elf64_Sym *entries = data->d_buf;
  for (size_t i = 0; i < data->d_size / sizeof *entries; i++) {
    WsSymbol symbol = {.name = string_at(cubin, header->sh_link, entries[i].st_name),
                       .is_function = ELF64_ST_TYPE(entries[i].st_info) == STT_FUNC,
                       .section = entries[i].st_shndx,
                       .value = entries[i].st_value,
                       .size = entries[i].st_size};
    symbol.is_kernel = symbol.is_function && symbol.section && (entries[i].st_other & SYMBOL_IS_KERNEL);
    g_hash_table_insert(cubin->symbol_indices, (char *)symbol.name, GSIZE_TO_POINTER(i));
    g_array_append_val(cubin->symbols, symbol);
  }
}

static void read_relocations(WsCubin *cubin, const Elf64_Shdr *header, const Elf_Data *data) {
  size_t bytes = header->sh_type == SHT_RELA ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);
  for (size_t at = 0; at + bytes <= data->d_size; at += bytes) {
    Elf64_Rela entry = {0};
    memcpy(&entry, (const char *)data->d_buf + at, bytes);
    WsRelocation relocation = {.section = header->sh_info,
                               .offset = entry.r_offset,
                               .type = ELF64_R_TYPE(entry.r_info),
                               .symbol = ELF64_R_SYM(entry.r_info),
                               .addend = entry.r_addend,
                               .addend_in_place = header->sh_type == SHT_REL};
    if (relocation.section < cubin->sections->len && relocation.symbol < cubin->symbols->len)
      g_array_append_val(cubin->relocations, relocation);
  }
}

static void read_tables(WsCubin *cubin, uint32_t type,
                        void (*read)(WsCubin *, const Elf64_Shdr *, const Elf_Data *)) {
  for (Elf_Scn *scn = NULL; (scn = elf_nextscn(cubin->elf, scn));) {
    const Elf64_Shdr *header = elf64_getshdr(scn);
    const Elf_Data *data = header->sh_type == type ? elf_getdata(scn, NULL) : NULL;
    if (data && data->d_buf && (type != SHT_SYMTAB || !cubin->symbols->len))
      read(cubin, header, data);
  }
}

WsCubin *ws_cubin_new(GBytes *image, GError **error) {
  g_autoptr(WsCubin) cubin = g_new0(WsCubin, 1);
  /* libelf reads headers in place, and a cubin in a fatbin may lie at any address. */
  size_t size;
  const void *file = g_bytes_get_data(image, &size);
  cubin->image = (uintptr_t)file % 8 ? g_bytes_new(file, size) : g_bytes_ref(image);
  cubin->sections = g_array_new(FALSE, TRUE, sizeof(WsSection));
  cubin->symbols = g_array_new(FALSE, TRUE, sizeof(WsSymbol));
  cubin->relocations = g_array_new(FALSE, TRUE, sizeof(WsRelocation));
  cubin->section_indices = g_hash_table_new(g_str_hash, g_str_equal);
  cubin->symbol_indices = g_hash_table_new(g_str_hash, g_str_equal);
  elf_version(EV_CURRENT);
  cubin->elf = elf_memory((char *)g_bytes_get_data(cubin->image, NULL), size);
  const Elf64_Ehdr *header = elf64_getehdr(cubin->elf);
  if (!header || header->e_ident[EI_DATA] != ELFDATA2LSB || header->e_shoff % 8 || !read_sections(cubin)) {
    g_set_error(error, WS_ERROR, WS_ERROR_INPUT, "not a whole 64-bit ELF file; make one with nvcc -cubin");
    return NULL;
  }
  /* ABI version 8 moved the SM number from the first byte of the flags to the second. */
  cubin->arch = header->e_flags >> (header->e_ident[EI_ABIVERSION] >= 8 ? 8 : 0) & 255;
  read_tables(cubin, SHT_SYMTAB, read_symbols);
  read_tables(cubin, SHT_REL, read_relocations);
  read_tables(cubin, SHT_RELA, read_relocations);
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
  elf_end(cubin->elf);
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
    words[i] = ws_little_endian(payload + 4 * i, 4);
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
    unsigned bytes = record[0] == 4 ? ws_little_endian(record + 2, 2) : 0;
    at += 4 + bytes;
    if (record[1] == INFO_BARRIERS && !bytes)
      info->barriers = record[2];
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
  /* Older cubins keep the count in the flags of the code's section. */
  const WsSection *code = ws_cubin_section(cubin, ".text.", name);
  info->barriers = code ? code->flags >> 20 & 31 : 0;
  read_info(ws_cubin_section(cubin, ".nv.info", ""), info);
  read_info(ws_cubin_section(cubin, ".nv.info.", name), info);
  return true;
}

void ws_kernel_info_clear(WsKernelInfo *info) {
  g_clear_pointer(&info->parameters, g_array_unref);
}
