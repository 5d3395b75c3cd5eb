#include <fcntl.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include <filesystem>
#include <iostream>
#include <memory>

#include "common/config/properties.h"
#include "common/report/report.h"
#include "console/access/users.h"
#include "tools/cli/command.h"

namespace twinlog::cli {
namespace {

namespace fs = std::filesystem;

struct PasswdOptions {
  std::string file;
  std::string name;
  std::string role;
  bool token = false;
  bool remove = false;
  bool json = false;
};

std::string read_line() {
  std::string line;
  std::getline(std::cin, line);
  if (line.ends_with('\r')) line.pop_back();
  return line;
}

std::string read_password() {
  termios shown{};
  if (tcgetattr(STDIN_FILENO, &shown) != 0) return read_line();
  termios hidden = shown;
  hidden.c_lflag = (hidden.c_lflag & ~tcflag_t{ECHO}) | tcflag_t{ECHONL};
  tcsetattr(STDIN_FILENO, TCSANOW, &hidden);
  std::cerr << "Password: ";
  std::string password = read_line();
  std::cerr << "Again: ";
  const bool agree = read_line() == password;
  tcsetattr(STDIN_FILENO, TCSANOW, &shown);
  if (!agree) throw Error("the two passwords differ; nothing was changed");
  return password;
}

// In one step, and with its owner and mode. A new file may be read by its directory's group, as a service's
// is.
void save(const fs::path& file, const std::string& text) {
  struct stat model{};
  if (::stat(file.c_str(), &model) != 0) {
    ::stat(file.parent_path().c_str(), &model);
    model.st_uid = ::geteuid();
    model.st_mode = S_IRUSR | S_IWUSR | S_IRGRP;
  }
  std::string draft = file.string() + ".XXXXXX";
  const int descriptor = ::mkostemp(draft.data(), O_CLOEXEC);
  const bool is_saved = descriptor >= 0 &&
                        ::write(descriptor, text.data(), text.size()) == std::ssize(text) &&
                        (::fchown(descriptor, model.st_uid, model.st_gid) == 0 || errno == EPERM) &&
                        ::fchmod(descriptor, model.st_mode & ACCESSPERMS) == 0 && ::fsync(descriptor) == 0 &&
                        ::close(descriptor) == 0 && ::rename(draft.c_str(), file.c_str()) == 0;
  if (is_saved) return;
  const std::string cause = std::generic_category().message(errno);
  ::unlink(draft.c_str());
  throw Error("cannot write {}: {}", file.string(), cause);
}

void list(const console::Users& users, bool json) {
  report::Table table{"users"};
  for (const auto& [who, credential] : users.people)
    table.add({{"name", who}, {"kind", "user"}, {"role", name(credential.role)}});
  for (const auto& [who, credential] : users.tokens)
    table.add({{"name", who}, {"kind", "token"}, {"role", name(credential.role)}});
  const report::Report output{.tables = {std::move(table)}};
  std::cout << (json ? to_json(output) : to_text(output));
}

int run(const PasswdOptions& options) {
  const bool creates = !options.name.empty() && !options.remove && !fs::exists(options.file);
  console::Users users;
  if (!creates) users = console::parse_users(properties::read_file(options.file), options.file);
  if (options.name.empty()) {
    if (options.remove || options.token || !options.role.empty()) throw Error("give a NAME after the file");
    list(users, options.json);
    return 0;
  }
  console::check_name(options.name);
  auto& entries = options.token ? users.tokens : users.people;
  const std::string_view kind = options.token ? "token" : "user";
  const auto before = entries.find(options.name);
  console::Role role = before == entries.end() ? console::Role::viewer : before->second.role;
  if (!options.role.empty()) role = console::parse_role(options.role);
  std::string token;
  if (options.remove) {
    if (before == entries.end()) throw Error("{} has no {} {}", options.file, kind, options.name);
    entries.erase(before);
  } else if (options.token) {
    token = console::new_token();
    entries[options.name] = console::hash_token(role, token);
  } else {
    entries[options.name] = console::hash_password(role, read_password());
  }
  save(fs::weakly_canonical(fs::absolute(options.file)), to_text(users));
  std::cerr << fmt::format("{} the {} {} ({}).\n", options.remove ? "Removed" : "Stored", kind, options.name,
                           name(role));
  if (!token.empty()) std::cout << token << '\n';
  return 0;
}

}  // namespace

Command passwd_command() {
  const auto options = std::make_shared<PasswdOptions>();
  return {.name = "passwd",
          .summary = "Add, change, remove or list the console's users and tokens.",
          .example = "twinlog passwd /etc/twinlog/users admin --role operator",
          .arguments =
              {{"FILE", "The file that http.users names. It is made if need be.", &options->file, true},
               {"NAME",
                "The user, whose password is asked for or read from the input. Without one, all are listed.",
                &options->name},
               {"--role", "viewer, the default for a new name, or operator.", &options->role},
               {"--token", "NAME is a token for scripts, which is printed once.", &options->token},
               {"--delete", "Remove it.", &options->remove},
               {"--json", "Print the list as JSON.", &options->json}},
          .run = [options] { return run(*options); }};
}

}  // namespace twinlog::cli
