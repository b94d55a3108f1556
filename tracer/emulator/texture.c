#include "tracer/emulator/texture.h"

uint64_t ws_texture_add(WsDevice *device, const WsTexture *texture) {
  GPtrArray *table = ws_device_textures(device->memory);
  unsigned place;
  if (!g_ptr_array_find(table, NULL, &place)) {
    place = table->len;
    if (place == WS_TEXTURE_HANDLE_MASK)
      return 0;
    g_ptr_array_add(table, NULL);
  }
  table->pdata[place] = g_memdup2(texture, sizeof *texture);
  return place + 1;
}

const WsTexture *ws_texture_find(const WsDevice *device, uint64_t handle) {
  const GPtrArray *table = ws_device_textures(device->memory);
  return handle - 1 < table->len ? table->pdata[handle - 1] : NULL;
}

bool ws_texture_remove(WsDevice *device, uint64_t handle) {
  if (!ws_texture_find(device, handle))
    return false;
  g_clear_pointer(&ws_device_textures(device->memory)->pdata[handle - 1], g_free);
  return true;
}
