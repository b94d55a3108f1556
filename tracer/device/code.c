#include "tracer/device/code.h"

#include "base/error.h"
#include "base/output_file.h"
#include "isa/cuda_tools.h"
#include "tracer/emulator/emulator.h"

#include <elf.h>
#include <glib/gstdio.h>
#include <lz4.h>
#include <zstd.h>

#define FATBIN_MAGIC 0xba55ed50U
#define ORIN 87
#define THOR 110

enum { FATBIN_HEADER_BYTES = 16, KIND_PTX = 1, KIND_CUBIN = 2 };
enum { FLAG_LZ4 = 0x2000, FLAG_ZSTD = 0x8000, FLAG_ARCH_SPECIFIC = 0x100000, FLAG_FAMILY = 0x200000 };

/* The start of a fatbin's entry. Its payload follows `header_bytes` later. */
typedef struct {
  uint16_t kind, version;
  uint32_t header_bytes;
  uint64_t payload_bytes;
  uint32_t packed_bytes, unused[2], arch, name[2];
  uint64_t flags, reserved, unpacked_bytes;
} FatbinEntry;

static bool is_cubin(const void *code) {
  return !strncmp(code, ELFMAG, SELFMAG);
}

static bool is_fatbin(const void *code) {
  return !strncmp(code, (const char *)&(uint32_t){FATBIN_MAGIC}, sizeof(uint32_t));
}

size_t ws_code_bytes(const void *code) {
  if (is_fatbin(code))
    return FATBIN_HEADER_BYTES + ws_little_endian((const uint8_t *)code + 8, 8);
  if (!is_cubin(code))
    return strlen(code) + 1;
  Elf64_Ehdr header;
  memcpy(&header, code, sizeof header);
  size_t end = MAX(header.e_shoff + (size_t)header.e_shnum * header.e_shentsize,
                   header.e_phoff + (size_t)header.e_phnum * header.e_phentsize);
  for (size_t i = 0; i < header.e_shnum; i++) {
    Elf64_Shdr section;
    memcpy(&section, (const char *)code + header.e_shoff + i * sizeof section, sizeof section);
    if (section.sh_type == SHT_PROGBITS || section.sh_type == SHT_STRTAB || section.sh_type == SHT_SYMTAB)
      end = MAX(end, section.sh_offset + section.sh_size);
  }
  return end;
}

/* Runs a tool whose last argument but one is "-o", and returns the file that it wrote. */
static GBytes *run_to_file(GPtrArray *arguments, GBytes *input, GError **error) {
  g_autoptr(GBytes) nothing = g_bytes_new_static("", 0);
  g_autofree char *path = ws_cuda_tool_input(nothing, error);
  if (!path)
    return NULL;
  g_ptr_array_add(arguments, "-o");
  g_ptr_array_add(arguments, path);
  g_ptr_array_add(arguments, NULL);
  g_autofree char *printed =
      ws_cuda_tool_run((const char **)arguments->pdata, input ? input : nothing, error);
  char *contents = NULL;
  gsize size = 0;
  bool done = printed && g_file_get_contents(path, &contents, &size, error);
  g_unlink(path);
  return done ? g_bytes_new_take(contents, size) : NULL;
}

/* The cache's key has the size and time of ptxas in it, so that another release compiles afresh. */
static char *cache_path(const char *ptxas, const char *arch, bool relocatable, GBytes *ptx) {
  GStatBuf status = {0};
  g_stat(ptxas, &status);
  g_autofree char *digest = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, ptx);
  return g_strdup_printf("%s/warpsim/ptx/%s-%s-%d-%jx-%jx.cubin", g_get_user_cache_dir(), digest, arch,
                         relocatable, (uintmax_t)status.st_size, (uintmax_t)status.st_mtime);
}

static GBytes *compile(GBytes *code, const WsGpu *gpu, bool relocatable, GError **error) {
  const char *text = g_bytes_get_size(code) ? g_bytes_get_data(code, NULL) : "";
  g_autoptr(GBytes) ptx = g_bytes_new_static(text, strnlen(text, g_bytes_get_size(code)));
  g_autoptr(GRegex) target =
      g_regex_new("^\\s*\\.target\\s+sm_\\d+([af]?)", G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
  g_autoptr(GMatchInfo) match = NULL;
  if (!g_regex_match_full(target, text, (gssize)g_bytes_get_size(ptx), 0, 0, &match, NULL)) {
    g_set_error(error, WS_ERROR, WS_ERROR_INPUT, "the code is no cubin, fatbin or PTX");
    return NULL;
  }
  g_autofree char *suffix = g_match_info_fetch(match, 1);
  g_autofree char *arch = g_strdup_printf("-arch=sm_%u%s", gpu->gpu.arch, suffix);
  g_autofree char *ptxas = ws_cuda_tool_find("ptxas", NULL);
  if (!ptxas) {
    g_set_error(error, WS_ERROR, WS_ERROR_UNSUPPORTED,
                "it has only PTX for %s, and ptxas was not found. Put the CUDA Toolkit's on PATH, or rebuild "
                "with nvcc %s",
                gpu->name, arch);
    return NULL;
  }
  g_autofree char *path = cache_path(ptxas, strchr(arch, '=') + 1, relocatable, ptx);
  char *cached = NULL;
  gsize size = 0;
  if (g_file_get_contents(path, &cached, &size, NULL))
    return g_bytes_new_take(cached, size);
  g_autoptr(GPtrArray) arguments = g_ptr_array_new();
  for (char *const *word = (char *[]){"ptxas", arch, "/dev/stdin", relocatable ? "-c" : NULL, NULL}; *word;
       word++)
    g_ptr_array_add(arguments, *word);
  GBytes *cubin = run_to_file(arguments, ptx, error);
  g_autofree char *folder = g_path_get_dirname(path);
  if (cubin && !g_mkdir_with_parents(folder, 0777))
    ws_write_file(path, g_bytes_get_data(cubin, NULL), g_bytes_get_size(cubin), NULL);
  return cubin;
}

GBytes *ws_code_link(GPtrArray *cubins, const WsGpu *gpu, GError **error) {
  g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
  g_autoptr(GPtrArray) arguments = g_ptr_array_new();
  g_autofree char *arch = g_strdup_printf("-arch=sm_%u", gpu->gpu.arch);
  g_ptr_array_add(arguments, "nvlink");
  g_ptr_array_add(arguments, arch);
  bool written = true;
  for (unsigned i = 0; written && i < cubins->len; i++) {
    /* nvlink tells a file's kind by its name. */
    g_autofree char *path = ws_cuda_tool_input(cubins->pdata[i], error);
    written = path != NULL;
    if (path) {
      g_ptr_array_add(paths, g_strconcat(path, ".cubin", NULL));
      g_ptr_array_add(arguments, paths->pdata[i]);
      (void)g_rename(path, paths->pdata[i]);
    }
  }
  GBytes *linked = written ? run_to_file(arguments, NULL, error) : NULL;
  for (unsigned i = 0; i < paths->len; i++)
    g_unlink(paths->pdata[i]);
  return linked;
}

static GBytes *unpack(const FatbinEntry *entry, const char *payload, GError **error) {
  if (!(entry->flags & (FLAG_LZ4 | FLAG_ZSTD)))
    return g_bytes_new(payload, entry->payload_bytes);
  size_t size = entry->unpacked_bytes, packed = MIN(entry->packed_bytes, entry->payload_bytes);
  /* Neither format packs more tightly. */
  g_autofree char *data = size <= MIN(INT32_MAX, packed << 15) ? g_try_malloc(size) : NULL;
  if (data &&
      (entry->flags & FLAG_ZSTD ? ZSTD_decompress(data, size, payload, packed)
                                : (size_t)LZ4_decompress_safe(payload, data, (int)packed, (int)size)) == size)
    return g_bytes_new_take(g_steal_pointer(&data), size);
  g_set_error(error, WS_ERROR, WS_ERROR_INPUT, "its compressed code for sm_%u is damaged", entry->arch);
  return NULL;
}

enum { UNFIT, FIT_NEAREST, FIT_PTX, FIT_CUBIN };

static unsigned fit_of(const FatbinEntry *entry, uint32_t arch) {
  bool runs = entry->flags & FLAG_ARCH_SPECIFIC ? entry->arch == arch : ws_arch_runs(arch, entry->arch);
  if (entry->kind == KIND_PTX)
    return runs || (!(entry->flags & (FLAG_ARCH_SPECIFIC | FLAG_FAMILY)) && entry->arch <= arch) ? FIT_PTX
                                                                                                 : UNFIT;
  if (entry->kind != KIND_CUBIN)
    return UNFIT;
  /* Thor has the instructions of sm_100, and was sm_101 before CUDA 13. */
  return runs ? FIT_CUBIN : arch == THOR && entry->arch / 10 == 10 ? FIT_NEAREST : UNFIT;
}

static GBytes *choose(GBytes *code, const WsGpu *gpu, bool relocatable, WsWarnings *warnings,
                      GError **error) {
  gsize size = 0;
  const char *fatbin = g_bytes_get_data(code, &size), *payload = NULL;
  g_autoptr(GString) found = g_string_new(NULL);
  uint32_t arch = gpu->gpu.arch, best_score = 0;
  FatbinEntry entry, best = {0};
  for (size_t at = FATBIN_HEADER_BYTES; at + sizeof entry <= size;
       at += entry.header_bytes + entry.payload_bytes) {
    memcpy(&entry, fatbin + at, sizeof entry);
    if (!entry.header_bytes || entry.header_bytes > size - at ||
        entry.payload_bytes > size - at - entry.header_bytes)
      break;
    bool specific = entry.flags & FLAG_ARCH_SPECIFIC;
    g_string_append_printf(found, "%s%s_%u%s", found->len ? ", " : "",
                           entry.kind == KIND_PTX ? "compute" : "sm", entry.arch, specific ? "a" : "");
    /* Code for one architecture alone is preferred there, and avoided as a substitute. */
    uint32_t fit = fit_of(&entry, arch),
             score = fit << 16 | (fit == FIT_NEAREST && !specific) << 15 | entry.arch << 1 | specific;
    if (fit && score > best_score) {
      best = entry;
      best_score = score;
      payload = fatbin + at + entry.header_bytes;
    }
  }
  if (!payload) {
    g_set_error(error, WS_ERROR, WS_ERROR_UNSUPPORTED,
                "it was built for another architecture (%s), but %s is sm_%u. Rebuild it with nvcc "
                "-arch=sm_%u%s, or choose another --gpu",
                found->str, gpu->name, arch, arch, arch >= 90 ? "a" : "");
    return NULL;
  }
  if (best.kind == KIND_CUBIN && best.arch != arch && (arch == ORIN || arch == THOR))
    ws_warn(warnings,
            "The program has no code for sm_%u, so that of the nearest architecture, sm_%u, was run.", arch,
            best.arch);
  g_autoptr(GBytes) chosen = unpack(&best, payload, error);
  return chosen && best.kind == KIND_PTX ? compile(chosen, gpu, relocatable, error)
                                         : g_steal_pointer(&chosen);
}

GBytes *ws_code_for_gpu(GBytes *code, const WsGpu *gpu, bool relocatable, WsWarnings *warnings,
                        GError **error) {
  const void *start = g_bytes_get_size(code) >= SELFMAG ? g_bytes_get_data(code, NULL) : NULL;
  if (!start) {
    g_set_error(error, WS_ERROR, WS_ERROR_INPUT, "the code is empty");
    return NULL;
  }
  if (is_fatbin(start))
    return choose(code, gpu, relocatable, warnings, error);
  if (!is_cubin(start))
    return compile(code, gpu, relocatable, error);
  g_autoptr(WsCubin) cubin = ws_cubin_new(code, error);
  if (cubin && fit_of(&(FatbinEntry){KIND_CUBIN, .arch = cubin->arch}, gpu->gpu.arch))
    return g_bytes_ref(code);
  if (cubin)
    g_set_error(error, WS_ERROR, WS_ERROR_UNSUPPORTED,
                "a cubin was built for sm_%u, but %s is sm_%u. Rebuild it, or choose another --gpu",
                cubin->arch, gpu->name, gpu->gpu.arch);
  return NULL;
}
