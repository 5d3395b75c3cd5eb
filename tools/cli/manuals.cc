#include "tools/cli/manuals.h"

#include <filesystem>
#include <fstream>
#include <memory>

#include "common/base/error.h"
#include "common/config/values.h"

namespace twinlog::cli {
namespace {

void write_file(const std::filesystem::path& path, const std::string& text) {
  std::error_code fault;
  std::filesystem::create_directories(path.parent_path(), fault);
  if (fault) throw Error("cannot write {}: {}", path.string(), fault.message());
  if (std::ofstream file{path}; !(file << text << std::flush))
    throw Error("cannot write {}: {}", path.string(), std::generic_category().message(errno));
}

int run(const std::filesystem::path& directory, std::string_view description, std::span<const Command> all) {
  for (const auto& [name, text] : man_pages(description, all))
    write_file(directory / "man/man1" / name, text);
  write_file(directory / "bash-completion/completions/twinlog", bash_completion(all));
  write_file(directory / "zsh/site-functions/_twinlog", zsh_completion(all));
  return 0;
}

}  // namespace

std::vector<std::string> spellings(const Argument& argument) {
  std::vector<std::string> names = properties::parse_list(argument.name);
  std::erase_if(names, [](const std::string& name) { return !name.starts_with('-'); });
  return names;
}

std::string headline(const Command& command) {
  std::string sentence = command.summary.substr(0, command.summary.find(". "));
  if (sentence.ends_with('.')) sentence.pop_back();
  return sentence;
}

Command manuals_command(std::string description, const std::vector<Command>& all) {
  const auto directory = std::make_shared<std::string>();
  return {.name = "manuals",
          .summary = "Write the man pages, and completion for bash and zsh.",
          .example = "twinlog manuals ~/.local/share",
          .arguments = {{"DIRECTORY", "Gains man/, bash-completion/ and zsh/, laid out as in /usr/share.",
                         directory.get(), true}},
          .run = [directory, description = std::move(description), &all] {
            return run(*directory, description, all);
          }};
}

}  // namespace twinlog::cli
