#include "tracer/emulator/byte_set.h"

#include <glib.h>
#include <string.h>

#define PAGE_BYTES (UINT64_C(1) << 17)

typedef struct {
  uint64_t *bitmap; /* NULL while all its bytes are alike */
  bool inside;      /* what they are then */
} SetPage;

struct WsByteSet {
  uint64_t page_count;
  SetPage pages[];
};

WsByteSet *ws_byte_set_new(uint64_t span) {
  uint64_t count = span / PAGE_BYTES + 1;
  WsByteSet *set = g_malloc0(sizeof *set + count * sizeof(SetPage));
  set->page_count = count;
  return set;
}

void ws_byte_set_free(WsByteSet *set) {
  for (uint64_t i = 0; set && i < set->page_count; i++)
    g_free(set->pages[i].bitmap);
  g_free(set);
}

static uint64_t *bitmap_of(SetPage *page) {
  if (!g_atomic_pointer_get(&page->bitmap)) {
    uint64_t *bitmap = memset(g_malloc(PAGE_BYTES / 8), page->inside ? 0xff : 0, PAGE_BYTES / 8);
    if (!g_atomic_pointer_compare_and_exchange(&page->bitmap, NULL, bitmap))
      g_free(bitmap);
  }
  return g_atomic_pointer_get(&page->bitmap);
}

static uint64_t next_multiple(uint64_t at, uint64_t size, uint64_t end) {
  return MIN(end, (at / size + 1) * size);
}

/* The bits of a bitmap's word that stand for the bytes from `at` up to `end`. */
static uint64_t bits_of(uint64_t at, uint64_t end) {
  return UINT64_MAX >> (64 - (end - at)) << at % 64;
}

void ws_byte_set_assign(WsByteSet *set, uint64_t first, uint64_t bytes, bool inside) {
  for (uint64_t at = first, end = first + bytes, next; at < end; at = next) {
    SetPage *page = &set->pages[at / PAGE_BYTES];
    next = next_multiple(at, PAGE_BYTES, end);
    if (next - at == PAGE_BYTES) {
      g_clear_pointer(&page->bitmap, g_free);
      page->inside = inside;
    } else if (g_atomic_pointer_get(&page->bitmap) || page->inside != inside) {
      uint64_t *word = bitmap_of(page) + at % PAGE_BYTES / 64;
      next = next_multiple(at, 64, end);
      if (inside)
        __atomic_fetch_or(word, bits_of(at, next), __ATOMIC_RELAXED);
      else
        __atomic_fetch_and(word, ~bits_of(at, next), __ATOMIC_RELAXED);
    }
  }
}

bool ws_byte_set_has_any(const WsByteSet *set, uint64_t first, uint64_t bytes) {
  for (uint64_t at = first, end = first + bytes, next; at < end; at = next) {
    const SetPage *page = &set->pages[at / PAGE_BYTES];
    const uint64_t *bitmap = __atomic_load_n(&page->bitmap, __ATOMIC_ACQUIRE);
    next = next_multiple(at, bitmap ? 64 : PAGE_BYTES, end);
    if (bitmap ? __atomic_load_n(&bitmap[at % PAGE_BYTES / 64], __ATOMIC_RELAXED) & bits_of(at, next)
               : page->inside)
      return true;
  }
  return false;
}
