/* nvcc links its runtime statically by default, with local symbols that preloading cannot override. While the
 * symbol table is there, the start of each of those functions can be overwritten with a jump to ours. */
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#include "tracer/cuda/api.h"

#ifdef __x86_64__

#include <dlfcn.h>
#include <fcntl.h>
#include <gelf.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

enum { STUB_BYTES = 32, JUMP_BYTES = 5 };

/* The symbol table of a loaded file. */
typedef struct {
  const Elf64_Sym *symbols;
  size_t count;
  const char *names;
  size_t name_bytes;
  uint64_t base;
} HostSymbols;

static bool read_symbols(Elf *elf, HostSymbols *table) {
  GElf_Shdr header;
  for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
    if (!gelf_getshdr(section, &header) || header.sh_type != SHT_SYMTAB)
      continue;
    const Elf_Data *symbols = elf_rawdata(section, NULL),
                   *names = elf_rawdata(elf_getscn(elf, header.sh_link), NULL);
    if (symbols && names)
      *table = (HostSymbols){symbols->d_buf, symbols->d_size / sizeof(Elf64_Sym), names->d_buf, names->d_size,
                             table->base};
  }
  return table->count;
}

/* The name of a function that could be the runtime's, or NULL. */
static const char *runtime_name(const HostSymbols *table, size_t index) {
  const Elf64_Sym *symbol = &table->symbols[index];
  if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || !symbol->st_shndx || symbol->st_size < JUMP_BYTES ||
      symbol->st_name >= table->name_bytes)
    return NULL;
  const char *name = table->names + symbol->st_name,
             *plain = name + (name[0] == '_' && name[1] == '_' ? 2 : 0);
  return !strncmp(plain, "cuda", 4) && plain[4] >= 'A' && plain[4] <= 'Z' ? name : NULL;
}

static const Elf64_Sym *find(const HostSymbols *table, const char *name) {
  for (size_t i = 0; i < table->count; i++)
    if (runtime_name(table, i) && !strcmp(runtime_name(table, i), name))
      return &table->symbols[i];
  return NULL;
}

/* Some functions are too short for a far jump, so each gets a near one to a stub within 2 GiB. */
static uint8_t *map_near(uint64_t address, size_t bytes) {
  for (uint64_t step = 1 << 20; step < 15U << 27; step += 1 << 20) {
    for (int side = -1; side <= 1; side += 2) {
      uint8_t *hint = ws_device_pointer((address & ~0xffffULL) + (uint64_t)side * step);
      if (mmap(hint, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1,
               0) == hint)
        return hint;
    }
  }
  return NULL;
}

static bool redirect(uint8_t *function, uint8_t *stub, const void *ours) {
  memcpy(stub, (uint8_t[]){0x49, 0xbb}, 2); /* movabs $ours, %r11 */
  memcpy(stub + 2, (const void *)&ours, sizeof ours);
  memcpy(stub + 2 + sizeof ours, (uint8_t[]){0x41, 0xff, 0xe3}, 3); /* jmp *%r11 */
  uint8_t *page = function - (uintptr_t)function % (uintptr_t)getpagesize();
  size_t span = (size_t)(function + JUMP_BYTES - page);
  if (mprotect(page, span, PROT_READ | PROT_WRITE))
    return false;
  function[0] = 0xe9; /* jmp */
  memcpy(function + 1, &(int32_t){(int32_t)(stub - (function + JUMP_BYTES))}, 4);
  return !mprotect(page, span, PROT_READ | PROT_EXEC);
}

static void redirect_all(const HostSymbols *table, const char *path) {
  const Elf64_Sym *anchor = find(table, "__cudaRegisterFatBinary");
  if (!anchor)
    return;
  unsigned major = find(table, "cudaGetDeviceProperties_v2") ? 12 : 13;
  size_t count = 0;
  for (size_t i = 0; i < table->count; i++)
    count += runtime_name(table, i) != NULL;
  uint8_t *stubs = map_near(table->base + anchor->st_value, count * STUB_BYTES), *next = stubs;
  bool done = stubs != NULL;
  for (size_t i = 0; i < table->count && done; i++) {
    const void *ours = runtime_name(table, i) ? ws_cuda_entry_point(runtime_name(table, i), major) : NULL;
    if (ours) {
      done = redirect(ws_device_pointer(table->base + table->symbols[i].st_value), next, ours);
      next += STUB_BYTES;
    }
  }
  if (!done || mprotect(stubs, count * STUB_BYTES, PROT_READ | PROT_EXEC))
    ws_stop_program("cannot redirect the static CUDA runtime in %s; link it with nvcc -cudart shared", path);
}

static void redirect_file_at(const void *address) {
  Dl_info caller, own;
  const struct link_map *map = NULL;
  if (!getenv(WS_TRACE_FOLDER_VARIABLE) || !dladdr1(address, &caller, (void **)&map, RTLD_DL_LINKMAP) ||
      !dladdr((void *)redirect_all, &own) || caller.dli_fbase == own.dli_fbase)
    return;
  const char *path = *map->l_name ? map->l_name : "/proc/self/exe";
  int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0)
    return;
  elf_version(EV_CURRENT);
  Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
  HostSymbols table = {.base = map->l_addr};
  if (elf && read_symbols(elf, &table))
    redirect_all(&table, caller.dli_fname);
  elf_end(elf);
  close(descriptor);
}

/* The start-up code that every executable and shared library gets from the C library calls this hook, which
 * is meant for gprof, before its constructors register their kernels. That is the one moment at which a
 * library from dlopen() can be redirected. It comes before GLib's own start too, so only libc and libelf are
 * used. */
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
void __asan_init(void);
WS_EXPORT void __gmon_start__(void);
__attribute__((no_sanitize_address)) void __gmon_start__(void) {
#ifdef __SANITIZE_ADDRESS__
  __asan_init(); /* which no constructor has called yet either */
#endif
  redirect_file_at(__builtin_return_address(0));
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

#endif
