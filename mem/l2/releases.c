#include "mem/l2/releases.h"

typedef struct {
  uint64_t address;
  unsigned kernel;
  uint32_t count;
  uint64_t last_time;
  GSequence *waiters; /* WsEvent, by the count that each waits for */
} Sector;

struct WsReleases {
  GHashTable *sectors;
};

static guint hash_sector(gconstpointer key) {
  return g_int64_hash(&((const Sector *)key)->address);
}

static gboolean same_sector(gconstpointer left, gconstpointer right) {
  const Sector *a = left;
  const Sector *b = right;
  return a->address == b->address && a->kernel == b->kernel;
}

static void free_sector(gpointer data) {
  g_sequence_free(((Sector *)data)->waiters);
  g_free(data);
}

WsReleases *ws_releases_new(void) {
  WsReleases *releases = g_new(WsReleases, 1);
  releases->sectors = g_hash_table_new_full(hash_sector, same_sector, free_sector, NULL);
  return releases;
}

void ws_releases_free(WsReleases *releases) {
  g_hash_table_unref(releases->sectors);
  g_free(releases);
}

static gboolean belongs_to(gpointer key, gpointer value G_GNUC_UNUSED, gpointer kernel) {
  return ((const Sector *)key)->kernel == *(const unsigned *)kernel;
}

void ws_releases_forget(WsReleases *releases, unsigned kernel) {
  g_hash_table_foreach_remove(releases->sectors, belongs_to, &kernel);
}

static Sector *find(WsReleases *releases, unsigned kernel, uint64_t address) {
  Sector key = {.address = address, .kernel = kernel};
  Sector *sector = g_hash_table_lookup(releases->sectors, &key);
  if (!sector) {
    key.waiters = g_sequence_new(g_free);
    sector = g_memdup2(&key, sizeof key);
    g_hash_table_add(releases->sectors, sector);
  }
  return sector;
}

static gint by_count(gconstpointer left, gconstpointer right, gpointer data G_GNUC_UNUSED) {
  const WsEvent *a = left;
  const WsEvent *b = right;
  if (a->value != b->value)
    return a->value < b->value ? -1 : 1;
  if (a->node != b->node)
    return a->node < b->node ? -1 : 1;
  return (a->token > b->token) - (a->token < b->token);
}

static void wake(Sector *sector, WsQueue *woken) {
  while (!g_sequence_is_empty(sector->waiters)) {
    GSequenceIter *first = g_sequence_get_begin_iter(sector->waiters);
    WsEvent *waiter = g_sequence_get(first);
    if (waiter->value > sector->count)
      return;
    waiter->time = MAX(waiter->time, sector->last_time);
    ws_post(woken, waiter);
    g_sequence_remove(first);
  }
}

void ws_releases_await(WsReleases *releases, const WsEvent *request, WsQueue *woken) {
  Sector *sector = find(releases, request->owner, request->address);
  g_sequence_insert_sorted(sector->waiters, g_memdup2(request, sizeof *request), by_count, NULL);
  wake(sector, woken);
}

void ws_releases_count(WsReleases *releases, unsigned kernel, uint64_t address, uint64_t time,
                       WsQueue *woken) {
  Sector *sector = find(releases, kernel, address);
  sector->count++;
  sector->last_time = MAX(sector->last_time, time);
  wake(sector, woken);
}
