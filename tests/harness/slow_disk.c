// Preloaded into an engine, this makes the first read of any part of some segments slow, as if it were not in the
// page cache. SLOW_DISK_PATH is text that their paths hold, and SLOW_DISK_MS is the delay. If the file
// SLOW_DISK_GATE exists, such a read also writes to it and waits until it is removed.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { block_size = 16384, blocks_of_a_file = 1 << 16, most_files = 251 };
static _Atomic char cached[most_files][blocks_of_a_file];

static void wait_at_gate(void) {
  const char* gate = getenv("SLOW_DISK_GATE");
  const int file = gate ? open(gate, O_WRONLY) : -1;
  if (file < 0) return;
  dprintf(file, "waiting");
  close(file);
  while (access(gate, F_OK) == 0) usleep(10000);
}

static void wait_for_disk(int file, off_t position, size_t size) {
  char link[64], path[4096] = {0};
  struct stat status;
  snprintf(link, sizeof link, "/proc/self/fd/%d", file);
  if (size == 0 || readlink(link, path, sizeof path - 1) < 0 || fstat(file, &status) != 0) return;
  if (!strstr(path, getenv("SLOW_DISK_PATH")) || !strstr(path, ".log")) return;

  _Atomic char* blocks = cached[status.st_ino % most_files];
  const size_t first = position / block_size, last = (position + size - 1) / block_size;
  int is_cold = 0;
  for (size_t block = first; block <= last; ++block) is_cold |= !blocks[block % blocks_of_a_file];
  if (!is_cold) return;
  wait_at_gate();
  usleep(1000 * atoi(getenv("SLOW_DISK_MS")));
  for (size_t block = first; block <= last; ++block) blocks[block % blocks_of_a_file] = 1;
  fprintf(stderr, "slow disk: thread %d waited\n", gettid());
}

#define SLOW_PREAD(name)                                                             \
  ssize_t name(int file, void* into, size_t size, off_t position) {                  \
    ssize_t (*real)(int, void*, size_t, off_t) = dlsym(RTLD_NEXT, #name);            \
    wait_for_disk(file, position, size);                                             \
    return real(file, into, size, position);                                         \
  }
SLOW_PREAD(pread)
SLOW_PREAD(pread64)

ssize_t sendfile(int socket, int file, off_t* position, size_t size) {
  ssize_t (*real)(int, int, off_t*, size_t) = dlsym(RTLD_NEXT, "sendfile");
  wait_for_disk(file, *position, size);
  return real(socket, file, position, size);
}
