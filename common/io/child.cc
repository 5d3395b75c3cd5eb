#include "common/io/child.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <system_error>

#include "common/base/error.h"

namespace twinlog::io {
namespace {

// Between fork and exec only system calls are safe.
[[noreturn]] void become(const std::vector<char*>& arguments, const char* output, const char* errors,
                         const char* directory, pid_t parent) {
  constexpr int appending = O_WRONLY | O_CREAT | O_APPEND;
  constexpr mode_t own = 0600;
  sigset_t none;
  sigemptyset(&none);
  // NOLINTBEGIN(cppcoreguidelines-pro-type-vararg, android-cloexec-open)
  const bool is_ready = ::prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && ::getppid() == parent &&
                        ::setsid() != -1 && ::pthread_sigmask(SIG_SETMASK, &none, nullptr) == 0 &&
                        ::dup2(::open("/dev/null", O_RDONLY), STDIN_FILENO) != -1 &&
                        ::dup2(::open(output, appending, own), STDOUT_FILENO) != -1 &&
                        ::dup2(::open(errors, appending, own), STDERR_FILENO) != -1 &&
                        ::chdir(directory) == 0;
  // NOLINTEND(cppcoreguidelines-pro-type-vararg, android-cloexec-open)
  ::closefrom(STDERR_FILENO + 1);
  const std::array<char*, 1> no_variables{};
  if (is_ready) ::execve(arguments.front(), arguments.data(), no_variables.data());
  ::_exit(127);
}

}  // namespace

Child::Child(std::vector<std::string> command, const std::filesystem::path& output,
             const std::filesystem::path& errors, const std::filesystem::path& working_directory) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  const pid_t parent = ::getpid();
  id_ = ::fork();
  if (id_ == -1) throw Error("cannot start {}: {}", command.front(), std::generic_category().message(errno));
  if (id_ == 0) become(arguments, output.c_str(), errors.c_str(), working_directory.c_str(), parent);
}

Child::~Child() {
  if (status_) return;
  ::kill(id_, SIGKILL);
  ::waitpid(id_, nullptr, 0);
}

void Child::terminate() {
  if (!status()) ::kill(id_, SIGTERM);
}

std::optional<int> Child::status() {
  int raw = 0;
  if (!status_ && ::waitpid(id_, &raw, WNOHANG) == id_)
    status_ = WIFEXITED(raw) ? WEXITSTATUS(raw) : 128 + WTERMSIG(raw);
  return status_;
}

}  // namespace twinlog::io
