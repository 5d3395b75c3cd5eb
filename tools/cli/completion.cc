#include <fmt/format.h>

#include "tools/cli/manuals.h"

namespace twinlog::cli {
namespace {

// One word for the shell. Each letter of `special` also gets a backslash, for zsh's own parsers.
std::string shell_word(std::string_view text, std::string_view special = "") {
  std::string word = "'";
  for (const char letter : text) {
    if (special.find(letter) != std::string_view::npos) word += '\\';
    word += letter == '\'' ? std::string_view{"'\\''"} : std::string_view{&letter, 1};
  }
  return word + "'";
}

std::string zsh_arguments(const Command& command) {
  std::string words;
  for (const Argument& argument : command.arguments) {
    for (const std::string& name : spellings(argument)) {
      words += fmt::format("      '{}{}['{}']{}' \\\n", is_repeatable(argument) ? "*" : "", name,
                           shell_word(argument.help, "\\[]:"), is_flag(argument) ? "" : ":value:_files");
    }
  }
  return words;
}

}  // namespace

std::string bash_completion(std::span<const Command> all) {
  std::string names;
  std::string cases;
  for (const Command& command : all) {
    names += command.name + " ";
    std::string options;
    for (const Argument& argument : command.arguments) {
      for (const std::string& name : spellings(argument)) options += name + " ";
    }
    cases += fmt::format("      {}) words={} ;;\n", command.name, shell_word(options + "--help"));
  }
  return fmt::format(R"(# Written by `twinlog manuals`. Where it offers no word, bash offers file names.
_twinlog() {{
  local words=
  if ((COMP_CWORD == 1)); then
    words={}
  elif [[ $2 == -* ]]; then
    case ${{COMP_WORDS[1]}} in
{}    esac
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")
}}
complete -o default -F _twinlog twinlog
)",
                     shell_word(names + "--help --version"), cases);
}

std::string zsh_completion(std::span<const Command> all) {
  std::string names;
  std::string cases;
  for (const Command& command : all) {
    names += fmt::format("    {}\n", shell_word(command.name + ":" + headline(command)));
    cases += fmt::format("  {})\n    _arguments \\\n{}      '--help[Print a summary.]' '*:file:_files' ;;\n",
                         command.name, zsh_arguments(command));
  }
  return fmt::format(R"(#compdef twinlog
# Written by `twinlog manuals`.
if ((CURRENT == 2)); then
  local -a subcommands=(
{}  )
  _describe command subcommands
  return
fi
shift words
((CURRENT--))
case $words[1] in
{}esac
)",
                     names, cases);
}

}  // namespace twinlog::cli
