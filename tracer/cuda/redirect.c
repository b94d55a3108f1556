/* nvcc links its runtime statically by default, with local symbols that preloading cannot override. While the
 * symbol table is there, the start of each of those functions can be overwritten with a jump to ours. */
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#include "tracer/cuda/runtime.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

enum { STUB_BYTES = 32 };

void *ws_runtime_entry_point(const char *name) {
  Dl_info own;
  void *library =
      dladdr((void *)ws_runtime_entry_point, &own) ? dlopen(own.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
  return library && strstr(name, "cu") ? dlsym(library, name) : NULL;
}

#ifdef __x86_64__

static int note_base(struct dl_phdr_info *first, size_t size G_GNUC_UNUSED, void *base) {
  *(uint64_t *)base = first->dlpi_addr;
  return 1;
}

static bool is_runtime_call(const WsSymbol *symbol) {
  const char *name = symbol->name + (g_str_has_prefix(symbol->name, "__") ? 2 : 0);
  return symbol->is_function && symbol->section && symbol->size >= 5 && g_str_has_prefix(name, "cuda") &&
         g_ascii_isupper(name[4]);
}

/* Some functions are too short for a far jump, so each gets a near one to a stub within 2 GiB. */
static uint8_t *map_near(uint64_t address, size_t bytes) {
  for (uint64_t step = 1 << 20; step < 1U << 30; step *= 2) {
    for (int side = -1; side <= 1; side += 2) {
      uint8_t *hint = ws_device_pointer((address & ~0xffffULL) + (uint64_t)side * step);
      if (mmap(hint, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1,
               0) == hint)
        return hint;
    }
  }
  return NULL;
}

/* movabs $value, %rdi or %r11 */
static uint8_t *write_load(uint8_t *at, bool argument, const void *value) {
  *at++ = argument ? 0x48 : 0x49;
  *at++ = argument ? 0xbf : 0xbb;
  memcpy(at, (const void *)&value, sizeof value);
  return at + sizeof value;
}

/* A call that we lack gets a stub that reports its name. */
static bool redirect(uint8_t *function, uint8_t *stub, const char *name) {
  void *ours = ws_runtime_entry_point(name);
  uint8_t *at = ours ? stub : write_load(stub, true, g_intern_string(name));
  at = write_load(at, false, ours ? ours : (void *)ws_runtime_unsupported);
  memcpy(at, (uint8_t[]){0x41, 0xff, 0xe3}, 3); /* jmp *%r11 */
  uint8_t *page = function - (uintptr_t)function % (uintptr_t)getpagesize();
  size_t span = (size_t)(function + 5 - page);
  if (mprotect(page, span, PROT_READ | PROT_WRITE))
    return false;
  function[0] = 0xe9; /* jmp */
  memcpy(function + 1, &(int32_t){(int32_t)(stub - (function + 5))}, 4);
  return !mprotect(page, span, PROT_READ | PROT_EXEC);
}

void ws_runtime_redirect(void) {
  g_autoptr(GMappedFile) file = g_mapped_file_new("/proc/self/exe", FALSE, NULL);
  g_autoptr(GBytes) image = file ? g_mapped_file_get_bytes(file) : NULL;
  g_autoptr(WsCubin) program = image ? ws_cubin_new(image, NULL) : NULL;
  const WsSymbol *anchor = program ? ws_cubin_symbol(program, "__cudaRegisterFatBinary") : NULL;
  if (!anchor || !anchor->section)
    return;
  const WsSymbol *symbols = (const WsSymbol *)(void *)program->symbols->data;
  /* The program's own functions may have such names too, but they lie before the runtime's. */
  uint64_t base = 0, first = anchor->value, count = 0;
  dl_iterate_phdr(note_base, &base);
  for (unsigned i = 0; i < program->symbols->len; i++) {
    count += is_runtime_call(&symbols[i]);
    if (is_runtime_call(&symbols[i]) && ws_runtime_entry_point(symbols[i].name))
      first = MIN(first, symbols[i].value);
  }
  uint8_t *stubs = map_near(base + first, count * STUB_BYTES), *next = stubs;
  bool done = stubs != NULL;
  for (unsigned i = 0; i < program->symbols->len && done; i++) {
    if (is_runtime_call(&symbols[i]) && symbols[i].value >= first) {
      done = redirect(ws_device_pointer(base + symbols[i].value), next, symbols[i].name);
      next += STUB_BYTES;
    }
  }
  if (!done || mprotect(stubs, count * STUB_BYTES, PROT_READ | PROT_EXEC))
    ws_runtime_stop("cannot redirect the program's static CUDA runtime; link it with nvcc -cudart shared");
}

#else

void ws_runtime_redirect(void) {}

#endif
