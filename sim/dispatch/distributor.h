/* The work distributor: it knows what each SM has free, and places CTAs and clusters one after another. */
#pragma once

#include "sim/machine.h"

typedef struct WsDistributor WsDistributor;

WsDistributor *ws_distributor_new(WsMachine *machine);
void ws_distributor_free(WsDistributor *distributor);

/* Call before the first CTA of each kernel. A kernel is placed in full before the next begins. */
void ws_distributor_begin(WsDistributor *distributor);
/* Places the cluster that starts with `first_cta`, not before `time`, if it fits anywhere. */
bool ws_distributor_place(WsDistributor *distributor, const WsProgram *program, uint64_t first_cta,
                          uint64_t time);
/* The first cycle, not before `time`, in which a CTA that is placed now could start. */
uint64_t ws_distributor_next_start(const WsDistributor *distributor, uint64_t time);
void ws_distributor_release(WsDistributor *distributor, const WsProgram *program, unsigned sm);
