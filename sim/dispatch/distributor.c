#include "sim/dispatch/distributor.h"

#include "sim/dispatch/dispatcher.h"

typedef struct {
  uint32_t ctas, warps, registers, shared_bytes;
  uint32_t carveout_bytes; /* set by the CTA that finds the SM empty */
  uint32_t current_ctas;   /* of the kernel being placed */
  uint32_t turn;           /* its place in `order` */
} Load;

struct WsDistributor {
  WsMachine *machine;
  Load *loads;
  uint16_t *order; /* SMs, GPC after GPC in turn, one of each pair before the other */
  uint64_t *open;  /* a bit for each entry of `order` that may have room */
  unsigned words, next_turn, next_gpc;
  uint16_t *batch; /* SMs chosen for the next CTAs */
  unsigned batch_size, batch_next;
  WsBinding dispatcher;
  WsDispatchView view;
  bool was_idle; /* when the kernel that is being placed began, which the dispatcher has yet to hear */
  uint64_t current_serial;
  WsPort pace;
};

WsDistributor *ws_distributor_new(WsMachine *machine) {
  unsigned count = machine->gpu->sm.count;
  WsDistributor *distributor = g_new(WsDistributor, 1);
  *distributor =
      (WsDistributor){.machine = machine,
                      .loads = g_new0(Load, count),
                      .order = g_new(uint16_t, count),
                      .batch = g_new(uint16_t, count),
                      .open = g_new0(uint64_t, (count + 63) / 64),
                      .words = (count + 63) / 64,
                      .view = {count, machine->gpc_count, machine->gpc_of_sm, machine->gpu->l2.partitions}};
  ws_bind(&distributor->dispatcher, machine->arena, &machine->choices.roles[WS_ROLE_DISPATCHER]);
  for (unsigned round = 0, turn = 0; turn < count; round++) {
    for (unsigned i = 0; i < machine->gpc_count; i++) {
      const WsGpc *gpc = &machine->gpcs[i];
      unsigned pairs = (gpc->sms + 1) / 2;
      if (round >= gpc->sms)
        continue;
      unsigned sm = gpc->first_sm + (round < pairs ? 2 * round : 2 * (round - pairs) + 1);
      distributor->loads[sm].turn = turn;
      distributor->order[turn++] = sm;
    }
  }
  return distributor;
}

void ws_distributor_free(WsDistributor *distributor) {
  if (!distributor)
    return;
  g_free(distributor->loads);
  g_free(distributor->order);
  g_free(distributor->batch);
  g_free(distributor->open);
  g_free(distributor);
}

static void open_sm(WsDistributor *distributor, const Load *load) {
  distributor->open[load->turn / 64] |= 1ULL << load->turn % 64;
}

void ws_distributor_begin(WsDistributor *distributor) {
  bool idle = true;
  for (unsigned sm = 0; sm < distributor->machine->gpu->sm.count; sm++) {
    distributor->loads[sm].current_ctas = 0;
    idle &= distributor->loads[sm].ctas == 0;
    open_sm(distributor, &distributor->loads[sm]);
  }
  distributor->current_serial = 0;
  distributor->was_idle |= idle;
  if (idle)
    distributor->next_turn = distributor->next_gpc = 0;
}

static bool has_room(const WsGpu *gpu, const Load *load, const WsOccupancy *needs) {
  uint32_t carveout = load->ctas ? load->carveout_bytes : needs->carveout_bytes;
  return load->current_ctas < needs->ctas && load->ctas < gpu->sm.max_ctas &&
         load->warps + needs->warps <= gpu->sm.max_warps &&
         load->registers + needs->registers <= gpu->sm.registers &&
         load->shared_bytes + needs->shared_bytes <= carveout;
}

static void take(Load *load, const WsOccupancy *needs) {
  if (load->ctas++ == 0)
    load->carveout_bytes = needs->carveout_bytes;
  load->current_ctas++;
  load->warps += needs->warps;
  load->registers += needs->registers;
  load->shared_bytes += needs->shared_bytes;
}

static void give(Load *load, const WsOccupancy *needs, bool current) {
  load->ctas--;
  /* A kernel that gave way to a more urgent one has CTAs from before the count began again. */
  load->current_ctas -= current && load->current_ctas;
  load->warps -= needs->warps;
  load->registers -= needs->registers;
  load->shared_bytes -= needs->shared_bytes;
}

void ws_distributor_release(WsDistributor *distributor, const WsProgram *program, unsigned sm) {
  give(&distributor->loads[sm], &program->occupancy, program->serial == distributor->current_serial);
  open_sm(distributor, &distributor->loads[sm]);
}

/* The first open turn from `next_turn` on, going round; WS_NONE if there is none. */
static uint32_t next_open(const WsDistributor *distributor) {
  unsigned word = distributor->next_turn / 64;
  uint64_t bits = distributor->open[word] & UINT64_MAX << distributor->next_turn % 64;
  for (unsigned tried = 0; !bits && tried < distributor->words; tried++) {
    word = (word + 1) % distributor->words;
    bits = distributor->open[word];
  }
  return bits ? word * 64 + (unsigned)__builtin_ctzll(bits) : WS_NONE;
}

static WsInstance *dispatcher_for(WsDistributor *distributor, const WsProgram *program) {
  return ws_instance_for(&distributor->dispatcher, ws_machine_front_counters(distributor->machine, program));
}

static bool takes_cta(WsDistributor *distributor, const WsProgram *program, unsigned sm) {
  const WsDispatcherOps *ops = distributor->dispatcher.ops;
  const Load *load = &distributor->loads[sm];
  return has_room(distributor->machine->gpu, load, &program->occupancy) &&
         (!ops->limit || !load->current_ctas ||
          load->current_ctas < ops->limit(dispatcher_for(distributor, program), &distributor->view, sm));
}

/* Chooses an SM for each of the next CTAs, none twice. As measured on an H100, they are spread as evenly as
 * can be. */
static void plan_batch(WsDistributor *distributor, const WsProgram *program, uint64_t ctas) {
  const WsOccupancy *needs = &program->occupancy;
  const WsMachine *machine = distributor->machine;
  unsigned count = machine->gpu->sm.count;
  unsigned size = 0;
  for (uint32_t turn; size < ctas && (turn = next_open(distributor)) != WS_NONE;) {
    distributor->open[turn / 64] &= ~(1ULL << turn % 64);
    distributor->next_turn = (turn + 1) % count;
    if (takes_cta(distributor, program, distributor->order[turn]))
      distributor->batch[size++] = distributor->order[turn];
  }
  for (unsigned i = 0; i < size; i++) {
    Load *load = &distributor->loads[distributor->batch[i]];
    take(load, needs);
    if (takes_cta(distributor, program, distributor->batch[i]))
      open_sm(distributor, load);
  }
  const WsDispatcherOps *ops = distributor->dispatcher.ops;
  if (size > 1 && ops->order)
    ops->order(dispatcher_for(distributor, program), &distributor->view, distributor->batch, size);
  distributor->batch_size = size;
  distributor->batch_next = 0;
}

static bool choose_sm(WsDistributor *distributor, const WsProgram *program, uint64_t cta, uint16_t *sm) {
  if (distributor->batch_next == distributor->batch_size)
    plan_batch(distributor, program, program->kernel->cta_count - cta);
  if (distributor->batch_next == distributor->batch_size)
    return false;
  *sm = distributor->batch[distributor->batch_next++];
  return true;
}

/* Each CTA of a cluster goes to the emptiest SM of the GPC, and no two to one SM if the GPC has enough. */
static bool choose_in_gpc(WsDistributor *distributor, const WsGpc *gpc, const WsProgram *program,
                          uint16_t *sms) {
  const WsOccupancy *needs = &program->occupancy;
  const WsMachine *machine = distributor->machine;
  unsigned usable = ws_cluster_sms(machine->gpu, gpc->sms, gpc == &machine->gpcs[machine->gpc_count - 1],
                                   program->cluster_size);
  for (unsigned rank = 0; rank < program->cluster_size; rank++) {
    Load *best = NULL;
    for (unsigned sm = gpc->first_sm; sm < gpc->first_sm + usable; sm++) {
      Load *load = &distributor->loads[sm];
      bool eligible = (!best || load->ctas < best->ctas) && has_room(distributor->machine->gpu, load, needs);
      for (unsigned other = 0; eligible && usable >= program->cluster_size && other < rank; other++)
        eligible = sms[other] != sm;
      best = eligible ? load : best;
    }
    if (!best) {
      while (rank > 0)
        give(&distributor->loads[sms[--rank]], needs, true);
      return false;
    }
    take(best, needs);
    sms[rank] = best - distributor->loads;
  }
  return true;
}

static bool choose_gpc(WsDistributor *distributor, const WsProgram *program, uint16_t *sms) {
  const WsMachine *machine = distributor->machine;
  for (unsigned tried = 0; tried < machine->gpc_count; tried++) {
    unsigned gpc = (distributor->next_gpc + tried) % machine->gpc_count;
    if (choose_in_gpc(distributor, &machine->gpcs[gpc], program, sms)) {
      distributor->next_gpc = gpc + 1;
      return true;
    }
  }
  return false;
}

uint64_t ws_distributor_next_start(const WsDistributor *distributor, uint64_t time) {
  return ws_later(ws_later(time, distributor->machine->now), ws_cycle_of(distributor->pace.free_tick));
}

bool ws_distributor_place(WsDistributor *distributor, const WsProgram *program, uint64_t first_cta,
                          uint64_t time) {
  WsMachine *machine = distributor->machine;
  uint16_t sms[WS_MAX_CLUSTER];
  distributor->current_serial = program->serial;
  distributor->view.kernel = program->owner;
  distributor->view.ctas = program->kernel->cta_count;
  distributor->view.fitting = program->occupancy.ctas;
  const WsDispatcherOps *ops = distributor->dispatcher.ops;
  if (distributor->was_idle && ops->reset)
    ops->reset(dispatcher_for(distributor, program));
  distributor->was_idle = false;
  if (program->cluster_size == 1 ? !choose_sm(distributor, program, first_cta, sms)
                                 : !choose_gpc(distributor, program, sms))
    return false;
  uint64_t duration = program->cluster_size * ws_ticks_of(machine->gpu->launch.cta_interval);
  time = ws_cycle_of(ws_port_reserve(&distributor->pace, ws_ticks(ws_later(time, machine->now)), duration));
  ws_machine_front_counters(machine, program)->busy_ticks[WS_UNIT_dispatch] += duration;
  if (ops->choose && program->cluster_size == 1)
    first_cta = ops->choose(dispatcher_for(distributor, program), &distributor->view, sms[0], first_cta) %
                distributor->view.ctas;
  for (unsigned rank = 0; rank < program->cluster_size; rank++)
    ws_machine_assign_cta(machine, sms[rank], program, first_cta + rank, sms, time);
  return true;
}
