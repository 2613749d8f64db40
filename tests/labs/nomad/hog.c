/* hog SPIKE_MIB SPIKE_SECONDS STEADY_MIB CPU_PERCENT [CACHE_MIB]: a startup spike, then a steady state.
   On SIGUSR1 it takes 100 MiB more for a moment. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static void *take(long mib) {
  if (!mib) return NULL;
  void *pages = mmap(NULL, mib << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return memset(pages, 1, mib << 20);
}

static void burst(int number) { munmap(take(100), 100 << 20); }

static void fill_cache(long mib) {
  static char block[1 << 20];
  FILE *file = fopen("local/cache", "w");
  if (!file) exit(1);
  while (mib--) fwrite(block, 1, sizeof block, file);
  fflush(file);
  fsync(fileno(file));
  fclose(file);
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

int main(int count, char **arguments) {
  if (count < 5) return 0; /* a batch job that is done at once */
  /* Under the exec driver this is PID 1, which ignores signals that it does not handle. */
  signal(SIGINT, _exit);
  signal(SIGTERM, _exit);
  signal(SIGUSR1, burst);
  long spike = atol(arguments[1]), steady = atol(arguments[3]), percent = atol(arguments[4]);
  take(steady);
  if (spike > steady) {
    void *pages = take(spike - steady);
    usleep(atof(arguments[2]) * 1e6);
    munmap(pages, (spike - steady) << 20);
  }
  if (count > 5) fill_cache(atol(arguments[5]));
  for (;;) {
    for (double start = now(); now() - start < percent / 1e3;) {}
    usleep((100 - percent) * 1000);
  }
}
