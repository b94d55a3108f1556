/* As measured on an H100: the CTAs of a wave are numbered GPC by GPC, so that neighbours in the grid share
 * one. The first GPC varies from wave to wave by a rule that is not known. */
#include "sim/dispatch/dispatcher.h"

#include <stdlib.h>

typedef struct {
  unsigned first_gpc;
} Rotation;

static void reset(WsInstance *self) {
  *(Rotation *)self->state = (Rotation){0};
}

static int by_number(const void *left, const void *right) {
  return *(const uint16_t *)left - *(const uint16_t *)right;
}

static void order(WsInstance *self, const WsDispatchView *view, uint16_t *sms, unsigned count) {
  Rotation *rotation = self->state;
  unsigned first = 0;
  while (view->gpc_of_sm[first] != rotation->first_gpc)
    first++;
  rotation->first_gpc = (rotation->first_gpc + (unsigned)self->keys[0]) % view->gpcs;
  for (unsigned i = 0; i < count; i++)
    sms[i] = (sms[i] + view->sms - first) % view->sms;
  qsort(sms, count, sizeof *sms, by_number);
  for (unsigned i = 0; i < count; i++)
    sms[i] = (sms[i] + first) % view->sms;
}

static const WsMechanismKey keys[] = {
    {"launch.gpc_rotation", 1, 0, 1024, "GPCs",
     "How far the by-gpc dispatcher moves the first GPC on from wave to wave",
     "fitted: the best of three on one H100 kernel (mandelbrot)"},
    {0},
};

WS_MECHANISM(by_gpc, .kind = WS_KIND_DISPATCHER, .name = "by-gpc", .help = "Neighbouring CTAs share a GPC",
             .ops = &(const WsDispatcherOps){.reset = reset, .order = order}, .state_bytes = sizeof(Rotation),
             .keys = keys);
