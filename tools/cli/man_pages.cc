#include <fmt/format.h>

#include "tools/cli/installed_names.h"
#include "tools/cli/manuals.h"

namespace twinlog::cli {
namespace {

constexpr std::string_view surroundings = R"(.SH ENVIRONMENT
.TP
.B TWINLOG_CLUSTERS
Stands for the mirror's \fB\-\-clusters\fR: names separated by blanks or commas.
.TP
.B TWINLOG_HTTP_LISTEN
The address of the console and the metrics, if the file has no \fBhttp.listen\fR.
.TP
.B TWINLOG_LOG
\fBdebug\fR adds each retry to the log.
.TP
.B TWINLOG_LOG_FORMAT
\fBjson\fR writes the log as JSON.
.TP
.B CREDENTIALS_DIRECTORY
Where to look first for a file of secrets, a key store, a keytab or a JAAS file that is named without a directory.
.SH FILES
.TP
.I /etc/twinlog/NAME.properties
The file of \fBtwinlog\-mirror@NAME.service\fR.
.TP
.I /etc/twinlog/NAME.drill.yaml
The plan of \fBtwinlog\-drill@NAME.service\fR and its timer.
.TP
.I /etc/twinlog/broker.properties
The file of \fBtwinlog\-broker.service\fR.
.TP
.IR /etc/twinlog/NAME.env ", " /etc/twinlog/NAME.credentials/
Those units' variables and secrets.
.TP
.I /var/lib/twinlog/
Their data and reports.
.SH SEE ALSO
The full documentation and commented examples, in \fI/usr/share/doc/twinlog\fR or \fI/usr/local/share/doc/twinlog\fR.
)";

// Text that roff prints as it is, so that a command can be pasted from the page.
std::string escaped(std::string_view text) {
  static const std::map<char, std::string_view> escapes{{'\\', "\\e"},  {'-', "\\-"},   {'\'', "\\(aq"},
                                                        {'`', "\\(ga"}, {'"', "\\(dq"}, {'~', "\\(ti"},
                                                        {'^', "\\(ha"}};
  std::string roff;
  for (const char letter : text) {
    if (letter == '.' && (roff.empty() || roff.ends_with('\n'))) roff += "\\&";
    const auto escape = escapes.find(letter);
    roff += escape == escapes.end() ? std::string_view{&letter, 1} : escape->second;
  }
  return roff;
}

// Hyphenation is off, since it would break the names of options and keys.
std::string heading(std::string_view name, std::string_view summary) {
  return fmt::format(".TH {0} 1 \"\" \"twinlog {2}\" \"Twinlog Manual\"\n.nh\n.ad l\n.SH NAME\n{0} \\- {1}\n",
                     escaped(name), escaped(summary), TWINLOG_VERSION);
}

std::string label(const Argument& argument) {
  const std::vector<std::string> names = spellings(argument);
  const std::string_view more = is_repeatable(argument) ? " ..." : "";
  if (names.empty()) return fmt::format("\\fI{}\\fR{}", escaped(argument.name), more);
  return fmt::format("\\fB{}\\fR{}{}", escaped(fmt::format("{}", fmt::join(names, ", "))),
                     is_flag(argument) ? "" : " \\fIVALUE\\fR", more);
}

std::string page_of(const Command& command) {
  std::string synopsis = fmt::format("\\fBtwinlog {}\\fR", escaped(command.name));
  std::string arguments;
  for (const Argument& argument : command.arguments) {
    if (argument.required) {
      synopsis += " " + label(argument);
    } else if (spellings(argument).empty()) {
      synopsis += " [" + label(argument) + "]";
    }
    arguments += fmt::format(".TP\n{}\n{}\n", label(argument), escaped(argument.help));
  }
  return heading("twinlog-" + command.name, headline(command)) +
         fmt::format(R"(.SH SYNOPSIS
{} [\fIOPTION\fR ...]
.SH DESCRIPTION
{}
.SH OPTIONS
{}.TP
\fB\-h, \-\-help\fR
Print a summary and exit.
.SH EXIT STATUS
0 on success, and {} for wrong arguments or a fault.
.SH EXAMPLE
{}
.SH SEE ALSO
.BR twinlog (1)
)",
                     synopsis, escaped(command.summary), arguments, command.failure_status,
                     escaped(command.example));
}

std::string overview(std::string_view description, std::span<const Command> all) {
  std::string listing;
  for (const Command& command : all)
    listing +=
        fmt::format(".TP\n.BR twinlog\\-{} (1)\n{}\n", escaped(command.name), escaped(command.summary));
  return heading("twinlog", "Kafka mirror and broker") + fmt::format(R"(.SH SYNOPSIS
\fBtwinlog\fR \fICOMMAND\fR [\fIARGUMENT\fR ...]
.br
\fBtwinlog \-\-help\fR | \fB\-\-version\fR
.SH DESCRIPTION
{}
.PP
Called as \fBconnect\-mirror\-maker\fR it is \fBtwinlog mirror\fR, and goes into the background if the first
argument is \fB\-daemon\fR.
Called as \fBkafka\-mirror\-maker\fR it is \fBtwinlog mirror\-maker\fR.
Both names may end in \fB.sh\fR.
.SH COMMANDS
{}{})",
                                                                     escaped(description), listing,
                                                                     surroundings);
}

}  // namespace

std::map<std::string, std::string> man_pages(std::string_view description, std::span<const Command> all) {
  std::map<std::string, std::string> pages{{"twinlog.1", overview(description, all)}};
  for (const Command& command : all) pages["twinlog-" + command.name + ".1"] = page_of(command);
  for (const InstalledName& script : installed_names()) {
    for (const std::string_view ending : {".1", ".sh.1"})
      pages[fmt::format("{}{}", script.name, ending)] =
          fmt::format(".so man1/twinlog-{}.1\n", script.subcommand);
  }
  return pages;
}

}  // namespace twinlog::cli
