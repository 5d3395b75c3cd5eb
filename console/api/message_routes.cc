// A topic's messages.

#include <sstream>

#include "common/config/values.h"
#include "common/security/crypto.h"
#include "console/api/message_search.h"
#include "console/api/on_site.h"

namespace twinlog::console {
namespace {

constexpr std::int64_t most_messages = 200;
constexpr std::size_t longest_search_text = 200;
// Between the offsets of a place. Unlike a comma, it stays one byte in an address.
constexpr char offset_separator = '_';

std::string place_in(const MessagePage& page, Offset OffsetSpan::* side) {
  std::string place;
  for (const auto& [partition, span] : page.spans())
    place += (place.empty() ? "" : std::string{offset_separator}) + std::to_string((span.*side).value);
  return place;
}

std::vector<Offset> place_given(const Call& call, const std::string& name) {
  std::istringstream text{call.text(name)};
  std::vector<Offset> offsets;
  for (std::string item; std::getline(text, item, offset_separator);) {
    const std::optional<std::int64_t> offset = properties::parse_integer(item);
    if (!offset || *offset < 0) throw Error("{} takes the `from` or the `to` of an earlier response", name);
    offsets.emplace_back(*offset);
  }
  return offsets;
}

report::Cell in_base64(const std::optional<std::string>& bytes) {
  return bytes ? report::Cell{security::to_base64(*bytes)} : report::Cell{};
}

std::vector<report::Table> tables_of(const MessagePage& page) {
  report::Table messages{"messages"};
  report::Table headers{"headers"};
  for (const ShownMessage& message : page.messages()) {
    messages.add({{"partition", message.partition},
                  {"offset", message.offset},
                  {"time_ms", epoch_ms(message.time)},
                  {"key_base64", in_base64(message.key)},
                  {"key_bytes", message.key_bytes},
                  {"value_base64", in_base64(message.value)},
                  {"value_bytes", message.value_bytes}});
    for (const auto& [name, value] : message.headers)
      headers.add({{"partition", message.partition},
                   {"offset", message.offset},
                   {"name_base64", in_base64(name)},
                   {"value_base64", in_base64(value)}});
  }
  return {std::move(messages), std::move(headers)};
}

Task<report::Report> show_messages(client::Cluster& site, MessageQuery query) {
  const FoundMessages found = co_await find_messages(site, query);
  report::Report output{.facts = {{"from", place_in(found.page, &OffsetSpan::from)},
                                  {"to", place_in(found.page, &OffsetSpan::to)},
                                  {"has_more", found.has_more},
                                  {"searched", found.searched}},
                        .tables = tables_of(found.page),
                        .warnings = found.warnings};
  if (query.partition) {
    const OffsetSpan log = found.logs.at(*query.partition);
    const OffsetSpan read = found.page.spans().at(*query.partition);
    output.facts.insert(output.facts.end(), {{"start_offset", log.from},
                                             {"end_offset", log.to},
                                             {"from_offset", read.from},
                                             {"next_offset", read.to}});
  }
  co_return output;
}

Response get_messages(const Call& call) {
  MessageQuery query{.topic = call.text("topic"),
                     .offset = call.number("offset", 0, INT64_MAX),
                     .time_ms = call.number("time_ms", 0, INT64_MAX),
                     .after = place_given(call, "after"),
                     .before = place_given(call, "before"),
                     .text = call.text("search"),
                     .limit = static_cast<std::size_t>(call.number("limit", 1, most_messages).value_or(20))};
  const std::optional<std::int64_t> partition = call.number("partition", 0, INT32_MAX);
  if (!call.flag("all_partitions")) query.partition = static_cast<std::int32_t>(partition.value_or(0));
  if (partition && !query.partition) throw Error("give partition or all_partitions, not both");
  if (query.offset && query.time_ms) throw Error("give offset or time_ms, not both");
  if ((query.offset || query.time_ms) && !query.after.empty())
    throw Error("after takes the place of offset and time_ms");
  if (query.text.size() > longest_search_text)
    throw Error("search may have {} bytes at most", longest_search_text);
  const bool has_start = query.offset || query.time_ms || !query.after.empty();
  query.keeps = has_start && !call.flag("newest") ? MessagePage::Keeps::oldest : MessagePage::Keeps::newest;
  return on_site(call, show_messages, query);
}

}  // namespace

std::vector<Route> message_routes() {
  using Type = Parameter::Type;
  return {
      {"GET",
       "/api/messages",
       Access::contents,
       "Committed messages, by default the newest. A key, value or header is cut at 256 KiB, and a page ends "
       "after 4 MiB. A request looks through 200,000 offsets or 10 s; `has_more` says whether any are left.",
       {site_parameter,
        topic_parameter,
        {"partition", "Default: 0.", Type::integer},
        {"all_partitions", "Read the first 1,000 partitions, and order their messages by time.",
         Type::boolean},
        {"offset", "The first offset.", Type::integer},
        {"time_ms", "Begin at the first message of this time or later, in milliseconds since 1970.",
         Type::integer},
        {"after", "The `to` of an earlier response: the messages that follow it."},
        {"before", "The `from` of an earlier response: the messages that precede it."},
        {"newest", "Take the newest of those after offset, time_ms or after.", Type::boolean},
        {"search", "Only those whose key, value or headers hold this text, in any case of ASCII letters."},
        {"limit", "How many, up to 200. Default: 20.", Type::integer}},
       {"messages", "headers"},
       get_messages}};
}

}  // namespace twinlog::console
