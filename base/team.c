#include "base/team.h"

#include <glib.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Rounds last microseconds, far less than waking a thread takes, so waiting threads spin before they sleep.
 */
enum {
  SPINS_BEFORE_HELPING = 50,
  SPINS_BEFORE_YIELD = 2000,
  SPINS_BEFORE_SLEEP = 6000,
  SLEEP_MICROSECONDS = 100
};
enum { JOB_BITS = 8 };

/* Padded so that two never share a cache line. */
typedef struct {
  _Atomic uint64_t value;
  char padding[56];
} Shared;

typedef struct {
  WsTeam *team;
  unsigned index;
  GThread *thread;
} Member;

struct WsTeam {
  Shared round; /* its number << JOB_BITS | its job */
  Shared finished_tasks;
  atomic_bool stopping;
  unsigned size, job_count;
  WsJob *jobs;
  Shared **claims; /* by job and task: the last round in which a thread took it */
  Member *members;
};

static void relax(unsigned *spins) {
  if (*spins >= SPINS_BEFORE_SLEEP) {
    g_usleep(SLEEP_MICROSECONDS);
  } else if (++*spins >= SPINS_BEFORE_YIELD) {
    g_thread_yield();
  } else {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#endif
  }
}

/* A thread that is late for its round claims nothing, since claims only grow. */
static bool try_task(WsTeam *team, uint64_t round, unsigned task, unsigned thread) {
  unsigned job = round & ((1U << JOB_BITS) - 1);
  _Atomic uint64_t *claim = &team->claims[job][task].value;
  uint64_t seen = atomic_load_explicit(claim, memory_order_relaxed);
  if (seen >= round || !atomic_compare_exchange_strong(claim, &seen, round))
    return false;
  team->jobs[job].run(team->jobs[job].data, task, thread);
  return true;
}

static void work(WsTeam *team, uint64_t round, unsigned thread) {
  unsigned tasks = team->jobs[round & ((1U << JOB_BITS) - 1)].tasks;
  unsigned done = 0;
  for (unsigned task = thread * tasks / team->size; task < (thread + 1) * tasks / team->size; task++)
    done += try_task(team, round, task, thread);
  /* With more threads than tasks, those without one give the owners time to claim theirs. */
  for (unsigned spins = 0; !done && tasks < team->size && spins < SPINS_BEFORE_HELPING;)
    relax(&spins);
  /* Help the others from the far end of their shares, until meeting a task that is taken. */
  for (unsigned step = 1; step < team->size; step++) {
    unsigned other = (thread + step) % team->size;
    unsigned first = other * tasks / team->size;
    for (unsigned task = (other + 1) * tasks / team->size; task > first; task--) {
      if (!try_task(team, round, task - 1, thread))
        break;
      done++;
    }
  }
  if (done)
    atomic_fetch_add(&team->finished_tasks.value, done);
}

static gpointer serve(gpointer data) {
  const Member *member = data;
  WsTeam *team = member->team;
  uint64_t served = 0;
  unsigned spins = 0;
  while (!atomic_load(&team->stopping)) {
    uint64_t round = atomic_load(&team->round.value);
    if (round == served) {
      relax(&spins);
      continue;
    }
    work(team, round, member->index);
    served = round;
    spins = 0;
  }
  return NULL;
}

WsTeam *ws_team_new(unsigned size, const WsJob *jobs, unsigned job_count) {
  WsTeam *team = g_new0(WsTeam, 1);
  team->size = size;
  team->job_count = job_count;
  team->jobs = g_memdup2(jobs, job_count * sizeof *jobs);
  team->claims = g_new(Shared *, job_count);
  for (unsigned job = 0; job < job_count; job++)
    team->claims[job] = g_new0(Shared, jobs[job].tasks);
  team->members = g_new0(Member, size);
  for (unsigned i = 1; i < size; i++) {
    team->members[i] = (Member){.team = team, .index = i};
    /* Should the system refuse a thread, the others do its share. */
    team->members[i].thread = g_thread_try_new("warpsim", serve, &team->members[i], NULL);
  }
  return team;
}

void ws_team_free(WsTeam *team) {
  atomic_store(&team->stopping, true);
  for (unsigned i = 1; i < team->size; i++)
    if (team->members[i].thread)
      g_thread_join(team->members[i].thread);
  for (unsigned job = 0; job < team->job_count; job++)
    g_free(team->claims[job]);
  g_free((void *)team->claims);
  g_free(team->members);
  g_free(team->jobs);
  g_free(team);
}

void ws_team_run(WsTeam *team, unsigned job) {
  uint64_t round = ((atomic_load(&team->round.value) >> JOB_BITS) + 1) << JOB_BITS | job;
  atomic_store(&team->finished_tasks.value, 0);
  atomic_store(&team->round.value, round);
  work(team, round, 0);
  for (unsigned spins = 0; atomic_load(&team->finished_tasks.value) < team->jobs[job].tasks;) {
    relax(&spins);
    spins = MIN(spins, SPINS_BEFORE_YIELD);
  }
}
