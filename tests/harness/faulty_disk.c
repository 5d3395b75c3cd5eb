// Preloaded into an engine, this slows or fails its calls on files under FAULTY_DISK_PATH. The first letter of the
// file FAULTY_DISK_SWITCH chooses the fault, and each call that it strikes adds a byte to that file.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Returns whether the call fails. `faults` has the letters of those that fail it.
static int is_struck(int file, const char* faults, int slow_ms) {
  const int control = open(getenv("FAULTY_DISK_SWITCH"), O_RDWR | O_APPEND | O_CLOEXEC);
  if (control < 0) return 0;
  char link[64], path[4096] = {0}, fault = 0;
  snprintf(link, sizeof link, "/proc/self/fd/%d", file);
  const int applies = read(control, &fault, 1) == 1 && (fault == 'd' || strchr(faults, fault)) &&
                      readlink(link, path, sizeof path - 1) > 0 && strstr(path, getenv("FAULTY_DISK_PATH"));
  if (applies) dprintf(control, ".");
  close(control);
  if (applies && fault == 'd') usleep(1000 * slow_ms);
  if (!applies || fault == 'd') return 0;
  errno = fault == 'f' ? ENOSPC : EIO;
  return 1;
}

#define FAULTY(type, name, parameters, arguments, faults, slow_ms) \
  type name parameters {                                           \
    type(*real) parameters = dlsym(RTLD_NEXT, #name);              \
    return is_struck(file, faults, slow_ms) ? -1 : real arguments; \
  }
FAULTY(ssize_t, pread, (int file, void* into, size_t size, off_t at), (file, into, size, at), "r", 5)
FAULTY(ssize_t, pwrite, (int file, const void* from, size_t size, off_t at), (file, from, size, at), "wf", 5)
FAULTY(int, fdatasync, (int file), (file), "s", 1500)
FAULTY(int, fsync, (int file), (file), "s", 1500)
