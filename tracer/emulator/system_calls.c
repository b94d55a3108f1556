/* The routines that the driver links into a kernel. Arguments are in R4 and up, and so is the result. */
#include "tracer/emulator/polling.h"

#include <stdio.h>

enum { FIRST_ARGUMENT = 4, MAX_STRING = 1 << 16 };

static uint64_t argument(const WsEmuWarp *warp, unsigned lane, unsigned offset) {
  uint64_t value;
  ws_store_lane(warp, FIRST_ARGUMENT + offset, lane, &value, sizeof value);
  return value;
}

static uint64_t read_generic(WsEmuWarp *warp, unsigned lane, uint64_t address, unsigned bytes) {
  WsEmuAccess access = {.lanes = 1U << lane, .bytes = bytes};
  access.addresses[lane] = address;
  return ws_locate(warp, WS_SPACE_GENERIC, WS_READ, &access) ? ws_little_endian(access.pointers[lane], bytes)
                                                             : 0;
}

static char *read_string(WsEmuWarp *warp, unsigned lane, uint64_t address) {
  GString *text = g_string_new(address ? "" : "(null)");
  for (char next; address && text->len < MAX_STRING && (next = (char)read_generic(warp, lane, address++, 1));)
    g_string_append_c(text, next);
  return g_string_free(text, FALSE);
}

/* Arguments lie one after the other, each aligned to its size. */
static uint64_t next_value(WsEmuWarp *warp, unsigned lane, uint64_t *cursor, unsigned bytes) {
  *cursor = ws_align(*cursor, bytes) + bytes;
  return read_generic(warp, lane, *cursor - bytes, bytes);
}

/* Prints the conversion that starts at `at`, and returns what follows it. The host's printf gets only flags,
 * digits and a conversion letter that we have checked. */
static const char *print_conversion(WsEmuWarp *warp, unsigned lane, const char *at, uint64_t *cursor) {
  g_autoptr(GString) format = g_string_new("%");
  for (at++; *at && strchr("-+ #0123456789.*", *at); at++) {
    if (*at == '*')
      g_string_append_printf(format, "%d", (int32_t)next_value(warp, lane, cursor, 4));
    else
      g_string_append_c(format, *at);
  }
  size_t sizes = strspn(at, "hlzjt");
  unsigned bits = !sizes ? 32 : *at != 'h' ? 64 : sizes == 1 ? 16 : 8;
  char letter = at[sizes];
  if (letter && strchr("diouxX", letter)) {
    g_string_append_printf(format, "ll%c", letter);
    uint64_t value = next_value(warp, lane, cursor, bits == 64 ? 8 : 4);
    printf(format->str, (unsigned long long)ws_extend(value, bits, letter == 'd' || letter == 'i'));
  } else if (letter && strchr("aAeEfFgG", letter)) {
    printf(g_string_append_c(format, letter)->str, ws_double(next_value(warp, lane, cursor, 8)));
  } else if (letter == 's') {
    g_autofree char *text = read_string(warp, lane, next_value(warp, lane, cursor, 8));
    printf(g_string_append_c(format, 's')->str, text);
  } else if (letter == 'c') {
    printf(g_string_append_c(format, 'c')->str, (int)next_value(warp, lane, cursor, 4));
  } else if (letter == 'p') {
    printf(g_string_append_c(format, 'p')->str, (void *)ws_device_pointer(next_value(warp, lane, cursor, 8)));
  } else if (letter) {
    putchar(letter);
  }
  return at + sizes + (letter != '\0');
}

static uint64_t call_printf(WsEmuWarp *warp, unsigned lane) {
  g_autofree char *format = read_string(warp, lane, argument(warp, lane, 0));
  uint64_t cursor = argument(warp, lane, 2), conversions = 0;
  for (const char *at = format; *at && !warp->run->error;) {
    conversions += *at == '%';
    if (*at == '%')
      at = print_conversion(warp, lane, at, &cursor);
    else
      putchar(*at++);
  }
  return conversions;
}

static uint64_t call_malloc(WsEmuWarp *warp, unsigned lane) {
  return ws_device_allocate(warp->run->device->memory, MAX(argument(warp, lane, 0), 1), WS_MEMORY_DEVICE);
}

static uint64_t call_free(WsEmuWarp *warp, unsigned lane) {
  uint64_t address = argument(warp, lane, 0);
  memset(warp->run->recent, 0, sizeof warp->run->recent);
  if (address && !ws_device_release(warp->run->device->memory, address))
    ws_fault(warp, WS_ERROR_INPUT, "free() of a pointer that malloc() did not return. Fix the kernel");
  return 0;
}

static uint64_t call_assert(WsEmuWarp *warp, unsigned lane) {
  g_autofree char *claim = read_string(warp, lane, argument(warp, lane, 0));
  g_autofree char *file = read_string(warp, lane, argument(warp, lane, 2));
  ws_fault(warp, WS_ERROR_INPUT, "%s:%u: the kernel's assertion '%s' failed in lane %u", file,
           (uint32_t)argument(warp, lane, 4), claim, lane);
  return 0;
}

/* On sm_120 a copy that may reach another CTA is a call: R4 is the destination, R6 the source or tensor map,
 * and the size or five coordinates, the receivers and the mbarrier follow from R8. Compiled code has no use
 * for the uniform registers named here. */
char **ws_system_routine_code(const char *name) {
  static const char prefix[] = "__cuda_syscall_cp_async_bulk_";
  if (!g_str_has_prefix(name, prefix))
    return NULL;
  name += strlen(prefix);
  bool multicast = g_str_has_suffix(name, "multicast");
  const char *modifier = multicast ? ".MULTICAST" : "";
  g_autofree char *copy = NULL;
  if (!strcmp(name, "unicast") || !strcmp(name, "multicast"))
    copy =
        g_strdup_printf("R2UR UR201, R10;R2UR UR210, R8;R2UR UR211, R9;USHF.R.U32.HI UR210, URZ, 0x4, UR210;"
                        "UPRMT UR210, UR210, 0x5410, UR211;UBLKCP.S.G%s [UR200], [UR208], UR210",
                        modifier);
  else if (g_pattern_match_simple("tensor_?d_tile_*", name))
    copy = g_strdup_printf(
        "R2UR UR201, R14;R2UR UR202, R8;R2UR UR203, R9;R2UR UR204, R10;R2UR UR205, R11;R2UR UR206, R12;"
        "R2UR UR210, R13;UPRMT UR210, URZ, 0x5410, UR210;UTMALDG.%cD%s [UR200], [UR208], UR210",
        name[strlen("tensor_")], modifier);
  else
    return NULL;
  g_autofree char *code =
      g_strdup_printf("R2UR UR200, R4;R2UR UR208, R6;R2UR UR209, R7;%s;RET.ABS.NODEC R20 0x0", copy);
  return g_strsplit(code, ";", -1);
}

void ws_system_call(WsEmuWarp *warp, uint32_t symbol) {
  static const struct {
    const char *name;
    uint64_t (*call)(WsEmuWarp *warp, unsigned lane);
  } routines[] = {
      {"vprintf", call_printf}, {"malloc", call_malloc}, {"free", call_free}, {"__assertfail", call_assert}};
  const char *name = g_array_index(warp->run->module->cubin->symbols, WsSymbol, symbol).name;
  for (size_t i = 0; i < G_N_ELEMENTS(routines); i++) {
    if (strcmp(name, routines[i].name) != 0)
      continue;
    ws_keep_order(warp->run);
    WS_EACH_BIT(lane, warp->mask) {
      uint64_t result = routines[i].call(warp, lane);
      ws_load_lane(warp, FIRST_ARGUMENT, lane, &result, sizeof result);
    }
    ws_note_progress(warp);
    ws_approximate(warp->run, WS_CALLED_DRIVER);
    return;
  }
  g_autofree char *what = g_strdup_printf("a call to the driver's routine %s", name);
  ws_unsupported(warp, what);
}
