#include "traces/text/compiled_code.h"

#include "isa/cuda_tools.h"

struct WsCompiledCode {
  GPtrArray *cubins;
  GHashTable *disassemblies; /* from a function's section to its WsDisassembly */
};

WsCompiledCode *ws_compiled_code_open(const char *path, GError **error) {
  g_autoptr(GPtrArray) images = ws_cuda_extract_cubins(path, error);
  if (!images)
    return NULL;
  g_autoptr(GPtrArray) cubins = g_ptr_array_new_with_free_func((GDestroyNotify)ws_cubin_free);
  for (guint i = 0; i < images->len; i++) {
    WsCubin *cubin = ws_cubin_new(images->pdata[i], error);
    if (!cubin) {
      g_prefix_error(error, "%s: ", path);
      return NULL;
    }
    g_ptr_array_add(cubins, cubin);
  }
  WsCompiledCode *code = g_new(WsCompiledCode, 1);
  code->cubins = g_steal_pointer(&cubins);
  code->disassemblies = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)ws_disassembly_free);
  return code;
}

void ws_compiled_code_free(WsCompiledCode *code) {
  if (!code)
    return;
  g_hash_table_unref(code->disassemblies);
  g_ptr_array_unref(code->cubins);
  g_free(code);
}

gboolean ws_compiled_code_find(WsCompiledCode *code, const WsLaunch *launch, const WsCodeFunction **function,
                               GError **error) {
  *function = NULL;
  for (guint i = 0; i < code->cubins->len && !*function; i++) {
    const WsCubin *cubin = code->cubins->pdata[i];
    const WsSection *section =
        cubin->arch == launch->arch ? ws_cubin_section(cubin, ".text.", launch->name) : NULL;
    if (!section)
      continue;
    WsDisassembly *disassembly = g_hash_table_lookup(code->disassemblies, section);
    if (!disassembly) {
      disassembly = ws_disassemble(cubin, launch->name, error);
      if (!disassembly)
        return FALSE;
      g_hash_table_insert(code->disassemblies, (void *)section, disassembly);
    }
    *function = ws_disassembly_function(disassembly, launch->name);
  }
  return TRUE;
}
