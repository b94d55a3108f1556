#include "tracer/emulator/module.h"

#include "base/error.h"
#include "tracer/emulator/program.h"

enum { RELOCATION_32 = 1, RELOCATION_64 = 2, RELOCATION_GENERIC_32 = 3, RELOCATION_GENERIC_64 = 4 };
enum { RELOCATION_FUNCTION_64 = 35, RELOCATION_TABLE_64 = 102 };

static bool is_data(const WsSection *section) {
  return g_str_has_prefix(section->name, ".nv.global") || (g_str_has_prefix(section->name, ".nv.constant") &&
                                                           !g_str_has_prefix(section->name, ".nv.constant0"));
}

static gboolean place_sections(WsModule *module, GError **error) {
  const WsCubin *cubin = module->cubin;
  uint64_t next_function = WS_FUNCTIONS_BASE;
  for (unsigned i = 0; i < cubin->sections->len; i++) {
    const WsSection *section = &g_array_index(cubin->sections, WsSection, i);
    if (g_str_has_prefix(section->name, ".text.")) {
      const WsSymbol *symbol = ws_cubin_symbol(cubin, section->name + strlen(".text."));
      if (symbol && !symbol->is_kernel) {
        module->section_addresses[i] = next_function;
        next_function += ws_align(section->size, 128);
      }
    } else if (is_data(section) && section->size) {
      uint64_t address = ws_device_allocate(module->device->memory, section->size, WS_MEMORY_DEVICE);
      if (!address)
        return ws_fail(error, WS_ERROR_INPUT, "the variables in %s do not fit in dram.capacity",
                       section->name);
      if (section->data && !g_str_equal(section->name, ".nv.global"))
        memcpy(ws_device_pointer(address), section->data, section->size);
      ws_device_mark_written(module->device->memory, address, section->size);
      module->section_addresses[i] = address;
    }
  }
  return TRUE;
}

uint64_t ws_module_address(const WsModule *module, const WsSymbol *symbol) {
  if (!symbol || symbol->section >= module->cubin->sections->len)
    return 0;
  if (!symbol->section && symbol->is_function)
    return WS_EXTERNALS_BASE +
           WS_EXTERNAL_BYTES * (uint64_t)(symbol - (const WsSymbol *)(void *)module->cubin->symbols->data);
  return module->section_addresses[symbol->section] + symbol->value;
}

static gboolean relocate(WsModule *module, const WsRelocation *relocation, GError **error) {
  const WsSection *section = &g_array_index(module->cubin->sections, WsSection, relocation->section);
  const WsSymbol *symbol = &g_array_index(module->cubin->symbols, WsSymbol, relocation->symbol);
  if (!is_data(section))
    return TRUE;
  unsigned type = relocation->type, bytes = type == RELOCATION_32 || type == RELOCATION_GENERIC_32 ? 4 : 8;
  bool known = (type >= RELOCATION_32 && type <= RELOCATION_GENERIC_64) || type == RELOCATION_FUNCTION_64 ||
               type == RELOCATION_TABLE_64;
  if (!known || section->size < bytes || relocation->offset > section->size - bytes)
    return ws_fail(error, WS_ERROR_UNSUPPORTED, "relocation type %u of '%s' in %s is not supported", type,
                   symbol->name, section->name);
  uint8_t *place = ws_device_pointer(module->section_addresses[relocation->section] + relocation->offset);
  uint64_t value =
      ws_module_address(module, symbol) +
      (relocation->addend_in_place ? ws_little_endian(place, bytes) : (uint64_t)relocation->addend);
  memcpy(place, &value, bytes);
  return TRUE;
}

WsModule *ws_module_new(WsDevice *device, GBytes *image, GError **error) {
  WsCubin *cubin = ws_cubin_new(image, error);
  if (!cubin)
    return NULL;
  g_autoptr(WsModule) module = g_new(WsModule, 1);
  *module =
      (WsModule){device, cubin, g_new0(uint64_t, cubin->sections->len), NULL,
                 g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)ws_emu_program_free)};
  if (!place_sections(module, error))
    return NULL;
  for (unsigned i = 0; i < cubin->relocations->len; i++)
    if (!relocate(module, &g_array_index(cubin->relocations, WsRelocation, i), error))
      return NULL;
  return g_steal_pointer(&module);
}

void ws_module_free(WsModule *module) {
  if (!module)
    return;
  for (unsigned i = 0; i < module->cubin->sections->len; i++)
    if (is_data(&g_array_index(module->cubin->sections, WsSection, i)))
      ws_device_release(module->device->memory, module->section_addresses[i]);
  g_hash_table_unref(module->programs);
  ws_disassembly_free(module->disassembly);
  ws_cubin_free(module->cubin);
  g_free(module->section_addresses);
  g_free(module);
}

const WsCubin *ws_module_cubin(const WsModule *module) {
  return module->cubin;
}
