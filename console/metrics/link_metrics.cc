#include <fmt/format.h>

#include <cmath>
#include <span>

#include "console/metrics/family.h"
#include "console/metrics/metrics.h"

namespace twinlog::console {
namespace {

using mirror::LinkStatus;
using enum MetricType;
// What one series stands for: a link, or a topic's links.
using SeriesLinks = std::span<const LinkStatus>;

struct LinkWriter {
  void of_links(Metric metric, const auto& add) const {
    Family family{out, metric};
    Labels labels;
    for (const auto& [sites, published] : flows) {
      for (SeriesLinks rest{*published.links}; !rest.empty();) {
        const std::string& topic = rest.front().source.topic;
        const auto end =
            std::ranges::find_if(rest, [&](const LinkStatus& link) { return link.source.topic != topic; });
        const SeriesLinks links{rest.begin(), end};
        rest = rest.subspan(links.size());
        const Labels of_topic{{"source", sites.first}, {"target", sites.second}, {"topic", topic}};
        if (by_topic) {
          add(family, of_topic, links);
          continue;
        }
        for (const LinkStatus& link : links) {
          labels = of_topic;
          labels.add("partition", fmt::format_int{link.source.partition}.c_str());
          add(family, labels, SeriesLinks{&link, 1});
        }
      }
    }
  }

  void sum(Metric metric, const auto& value) const {
    of_links(metric, [&](Family& family, const Labels& labels, SeriesLinks links) {
      double total = 0;
      for (const LinkStatus& link : links) total += static_cast<double>(value(link));
      family.add(labels, total);
    });
  }

  void delays(Metric metric, mirror::Delays mirror::LinkTraffic::* member) const {
    of_links(metric, [&](Family& family, const Labels& labels, SeriesLinks links) {
      mirror::Delays all;
      for (const LinkStatus& link : links) all.merge(link.traffic.*member);
      family.add_summary(labels, all, wall);
    });
  }

  [[nodiscard]] bool knows_lag(SeriesLinks links) const {
    return std::ranges::all_of(
        links, [this](const LinkStatus& link) { return link.lag && now < link.lag->good_until; });
  }

  std::ostream& out;
  const mirror::StatusRegistry::Flows& flows;
  bool by_topic;
  Instant now;
  Timestamp wall;
};

void write_states(const LinkWriter& writer) {
  std::map<mirror::LinkState, Labels> names;
  writer.of_links({"twinlog_link_state", gauge, "How many links are in the state."},
                  [&](Family& family, const Labels& labels, SeriesLinks links) {
                    std::map<mirror::LinkState, std::int64_t> counts;
                    for (const LinkStatus& link : links) ++counts[link.state];
                    for (const auto& [state, count] : counts) {
                      if (!names.contains(state)) names[state].add("state", as_label(name(state)));
                      family.add(labels, count, names.at(state));
                    }
                  });
  writer.of_links({"twinlog_link_open_transaction_age_seconds", gauge,
                   "Age of the source transaction that holds the link back."},
                  [&](Family& family, const Labels& labels, SeriesLinks links) {
                    const auto began = [](const LinkStatus& link) {
                      return link.held_by ? link.held_by->began : Timestamp::max();
                    };
                    const auto& oldest = std::ranges::min_element(links, {}, began)->held_by;
                    if (!oldest) return;
                    family.add(labels, seconds(writer.wall - oldest->began),
                               {{"producer", std::to_string(oldest->producer.value)}});
                  });
}

void write_lag(const LinkWriter& writer) {
  writer.of_links({"twinlog_link_lag_known", gauge, "0 while the source does not respond. Lag is then NaN."},
                  [&](Family& family, const Labels& labels, SeriesLinks links) {
                    family.add(labels, writer.knows_lag(links));
                  });
  writer.sum({"twinlog_link_lag_records", gauge, "Offsets left to copy, up to the source's high watermark."},
             [&](const LinkStatus& link) {
               return link.lag && writer.knows_lag({&link, 1}) ? static_cast<double>(link.lag->records) : NAN;
             });
  writer.of_links({"twinlog_link_lag_seconds", gauge, "Age of the first record that is left to copy."},
                  [&](Family& family, const Labels& labels, SeriesLinks links) {
                    double longest = 0;
                    for (const LinkStatus& link : links) {
                      if (link.lag && link.lag->records > 0)
                        longest = std::max(longest, seconds(writer.wall - link.lag->since));
                    }
                    family.add(labels, writer.knows_lag(links) ? longest : NAN);
                  });
}

void write_counts(const LinkWriter& writer) {
  writer.sum({"twinlog_link_records_total", counter, "Records that the target has acknowledged."},
             [](const LinkStatus& link) { return link.traffic.records; });
  writer.sum({"twinlog_link_bytes_total", counter, "Their bytes, as sent."},
             [](const LinkStatus& link) { return link.traffic.bytes; });
  writer.delays({"twinlog_link_record_age_seconds", summary, "From a record's timestamp until it was read."},
                &mirror::LinkTraffic::age);
  writer.delays({"twinlog_link_replication_latency_seconds", summary,
                 "From a record's timestamp until it was acknowledged."},
                &mirror::LinkTraffic::latency);
  writer.sum({"twinlog_link_lost_records_total", counter,
              "Offsets that the source deleted before they were copied."},
             [](const LinkStatus& link) { return link.lost_count; });
  // Offsets mean nothing without their partition.
  LinkWriter by_link = writer;
  by_link.by_topic = false;
  by_link.of_links({"twinlog_link_lost_range", gauge, "Offsets in one of the link's newest lost ranges."},
                   [](Family& family, const Labels& labels, SeriesLinks links) {
                     for (const auto& [first, end] : links.front().lost) {
                       family.add(
                           labels, end - first,
                           {{"first", std::to_string(first.value)}, {"last", std::to_string(end.value - 1)}});
                     }
                   });
  writer.sum({"twinlog_link_skipped_records_total", counter, "Refused records that were skipped."},
             [](const LinkStatus& link) { return link.skipped_count; });
  writer.sum({"twinlog_link_foreign_records_total", counter, "Records in the copy that no link wrote."},
             [](const LinkStatus& link) { return link.foreign_count; });
}

}  // namespace

void write_link_metrics(std::ostream& out, const mirror::StatusRegistry::Flows& flows, bool by_topic,
                        Instant now, Timestamp wall) {
  const LinkWriter writer{out, flows, by_topic, now, wall};
  write_states(writer);
  write_lag(writer);
  write_counts(writer);
}

}  // namespace twinlog::console
