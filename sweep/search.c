#include "sweep/search.h"

#include "base/error.h"
#include "hardware/area.h"

#include <math.h>

#define SEED 1
#define BATCH 4
#define CANDIDATES 100
/* The forecast that chooses among them is fitted to so many of the best designs. */
#define FITTED 64
#define FIT_ROUNDS 100
#define RIDGE 0.01
/* New designs are variations of so many of the best. */
#define PARENTS 3
/* Designs that are too large cost no simulation, so many can be turned down for each one taken. */
#define PROPOSALS 2000
/* A design over the power limit ranks behind all within it, by how far over it is. */
#define OVER_LIMIT 1e6

typedef struct {
  unsigned design;
  double cost; /* the mean logarithm of its times */
} Trial;

typedef struct {
  WsSweepRun *run;
  const WsSweep *sweep;
  unsigned designs;
  GRand *random;
  GHashTable *seen; /* designs, plus 1 */
  GArray *trials;   /* Trial, the best first */
  double weights[FITTED];
} DesignSearch;

static unsigned below(DesignSearch *search, unsigned end) {
  return (unsigned)g_rand_int_range(search->random, 0, (gint32)end);
}

/* Axis 0 is that of the GPUs. */
static unsigned length_of(const DesignSearch *search, unsigned axis) {
  return axis ? ws_sweep_axis_length(search->sweep, axis) : search->sweep->gpus->len;
}

/* Short steps are the likelier, and a step past an end stops there. */
static unsigned step_along(DesignSearch *search, unsigned design, unsigned axis) {
  unsigned length = length_of(search, axis), stride = 1;
  for (unsigned later = axis + 1; later <= search->sweep->axes; later++)
    stride *= ws_sweep_axis_length(search->sweep, later);
  int level = (int)(design / stride % length), step = 1 + (int)below(search, 1 + below(search, length));
  int next = level + (below(search, 2) ? step : -step);
  return design - (unsigned)level * stride + (unsigned)CLAMP(next, 0, (int)length - 1) * stride;
}

/* Under a limit, more of one thing takes less of another, so up to three axes move at once. */
static unsigned vary_a_good_one(DesignSearch *search) {
  unsigned parent = below(search, 1 + below(search, MIN(search->trials->len, PARENTS)));
  unsigned design = g_array_index(search->trials, Trial, parent).design;
  for (unsigned moves = 1 + below(search, 3); moves; moves--)
    design = step_along(search, design, below(search, search->sweep->axes + 1));
  return design;
}

static bool is_worth_trying(DesignSearch *search, unsigned design) {
  if (g_hash_table_contains(search->seen, GUINT_TO_POINTER(design + 1)))
    return false;
  g_auto(WsPoint) point = {0};
  if (ws_grid_point(search->run->grid, design, &point, NULL) &&
      (!search->sweep->max_area || ws_area(&point.job.gpu).total <= search->sweep->max_area))
    return true;
  g_hash_table_add(search->seen, GUINT_TO_POINTER(design + 1));
  return false;
}

/* A kernel for ridge regression: each axis acts on its own, and smoothly, and a little with the others. */
static double likeness(const DesignSearch *search, unsigned first, unsigned second) {
  double sum = 0, product = 1;
  for (unsigned axis = search->sweep->axes + 1; axis-- > 0;) {
    unsigned length = length_of(search, axis);
    double apart = ((double)(first % length) - (double)(second % length)) / length,
           near = 1 / (1 + 4 * apart * apart);
    sum += length > 1 ? near : 0;
    product *= near;
    first /= length;
    second /= length;
  }
  return sum + product;
}

static double forecast(const DesignSearch *search, unsigned design) {
  double cost = 0;
  for (unsigned i = 0; i < MIN(search->trials->len, FITTED); i++)
    cost += search->weights[i] * likeness(search, design, g_array_index(search->trials, Trial, i).design);
  return cost;
}

/* By Gauss-Seidel. A design that failed or draws too much counts as the slowest that did not. */
static void fit_forecast(DesignSearch *search) {
  const Trial *trials = &g_array_index(search->trials, Trial, 0);
  unsigned count = MIN(search->trials->len, FITTED);
  double worst = 0;
  for (unsigned i = 0; i < count && trials[i].cost < OVER_LIMIT; i++)
    worst = trials[i].cost;
  memset(search->weights, 0, sizeof search->weights);
  for (unsigned round = 0; round < FIT_ROUNDS; round++)
    for (unsigned i = 0; i < count; i++)
      search->weights[i] += (fmin(trials[i].cost - worst, 0) - forecast(search, trials[i].design) -
                             RIDGE * search->weights[i]) /
                            (likeness(search, 0, 0) + RIDGE);
}

/* One at random if it is to `explore`; else the most promising of many. */
static bool propose(DesignSearch *search, bool explore, unsigned *chosen) {
  double least = INFINITY;
  unsigned design = 0, found = 0;
  for (unsigned i = 0; i < (found ? PROPOSALS : 2 * PROPOSALS) && found < (explore ? 1 : CANDIDATES); i++) {
    /* In the end it goes through the grid in order, so that a small one is searched whole. */
    design = i >= PROPOSALS          ? (design + 1) % search->designs
             : explore || i % 4 == 0 ? below(search, search->designs)
                                     : vary_a_good_one(search);
    if (!is_worth_trying(search, design))
      continue;
    found++;
    double cost = forecast(search, design);
    *chosen = cost < least ? design : *chosen;
    least = fmin(least, cost);
  }
  return found && g_hash_table_add(search->seen, GUINT_TO_POINTER(*chosen + 1));
}

static double cost_of(const DesignSearch *search, unsigned design) {
  double sum = 0, watts = 0;
  for (unsigned point = design; point < search->run->grid->count; point += search->designs) {
    char **row = search->run->rows[point];
    if (*row[WS_CELL_error])
      return INFINITY;
    sum += log(g_ascii_strtod(row[WS_CELL_time_us], NULL));
    watts = fmax(watts, g_ascii_strtod(row[WS_CELL_power_w], NULL));
  }
  return search->sweep->max_power && watts > search->sweep->max_power ? OVER_LIMIT + watts
                                                                      : sum / search->sweep->workloads->len;
}

static int compare_trials(gconstpointer a, gconstpointer b) {
  const Trial *first = a, *second = b;
  return (first->cost > second->cost) - (first->cost < second->cost);
}

static gboolean try_designs(DesignSearch *search, const unsigned *designs, unsigned count, unsigned jobs,
                            WsSweepWatcher watcher, GError **error) {
  for (unsigned i = 0; i < count; i++)
    for (unsigned point = designs[i]; point < search->run->grid->count; point += search->designs)
      g_array_append_val(search->run->open, point);
  ws_sweep_run_collect(search->run);
  if (!ws_sweep_run_simulate(search->run, jobs, watcher, error))
    return FALSE;
  for (unsigned i = 0; i < count; i++) {
    Trial trial = {designs[i], cost_of(search, designs[i])};
    g_array_append_val(search->trials, trial);
  }
  g_array_sort(search->trials, compare_trials);
  fit_forecast(search);
  return TRUE;
}

static char *describe_best(const DesignSearch *search, GError **error) {
  if (!search->trials->len) {
    g_auto(WsPoint) point = {0};
    if (ws_grid_point(search->run->grid, 0, &point, error))
      g_set_error(error, WS_ERROR, WS_ERROR_INPUT,
                  "no design was found within --max-area; the first takes %.0f mm2",
                  ws_area(&point.job.gpu).total);
    return NULL;
  }
  const Trial *best = &g_array_index(search->trials, Trial, 0);
  if (best->cost >= OVER_LIMIT)
    return g_strdup_printf("none of the %u designs tried runs within the limits", search->trials->len);
  WsGridPlace place = ws_grid_place(search->run->grid, best->design);
  GString *text = g_string_new(NULL);
  g_string_printf(text, "the best of %u designs tried, out of %u, is %s", search->trials->len,
                  search->designs, (const char *)search->sweep->gpus->pdata[place.gpu]);
  for (unsigned i = 0; i < search->sweep->knobs->len; i++) {
    const WsKnob *knob = &g_array_index(search->sweep->knobs, WsKnob, i);
    if (knob->axis)
      g_string_append_printf(text, " %s=%s", knob->name, ws_grid_value(search->run->grid, place, knob));
  }
  g_string_append_printf(text, ": %.4g us, about %s mm2", exp(best->cost),
                         search->run->rows[best->design][WS_CELL_area_mm2]);
  return g_string_free(text, FALSE);
}

char *ws_sweep_search(WsSweepRun *run, unsigned jobs, WsSweepWatcher watcher, GError **error) {
  const WsSweep *sweep = run->grid->sweep;
  g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
  g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
  g_autoptr(GArray) trials = g_array_new(FALSE, FALSE, sizeof(Trial));
  DesignSearch search = {run, sweep, run->grid->count / sweep->workloads->len, random, seen, trials};
  unsigned budget = (unsigned)sweep->search / sweep->workloads->len;
  while (trials->len < budget) {
    /* A quarter of the points is spread over the grid at random. */
    unsigned designs[BATCH] = {0}, count = 0;
    while (count < MIN(BATCH, budget - trials->len) &&
           propose(&search, trials->len <= (budget - 1) / 4, &designs[count]))
      count++;
    if (!count)
      break;
    if (!try_designs(&search, designs, count, jobs, watcher, error))
      return NULL;
  }
  return describe_best(&search, error);
}
