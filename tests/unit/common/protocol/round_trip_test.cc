// Seeded properties of the codec, over every message in every version.

#include <gtest/gtest.h>

#include <functional>
#include <random>

#include "common/protocol/decoder.h"
#include "common/protocol/encoder.h"
#include "tests/unit/common/protocol/all_requests.h"
#include "tests/unit/support/errors.h"

namespace twinlog::protocol {
namespace {

constexpr unsigned seeds = 20;

Versions versions_of(Versions versions) { return versions; }
Versions versions_of(Tagged field) { return field.versions; }

// Gives random values to the fields that a version has.
struct Filler {
  Format format;
  std::mt19937_64 random;

  // Lengths on both sides of the step from one byte of varint to two.
  std::string text() {
    std::string made(random() % 8 == 0 ? 120 + (random() % 16) : random() % 4, '\0');
    for (char& byte : made) byte = static_cast<char>(random());
    return made;
  }

  template <class T, class Place = Versions>
  void operator()(T& member, Place place = {}) {
    const bool is_tagged = std::is_same_v<Place, Tagged>;
    if (is_tagged && (!format.flexible || random() % 2 == 0)) return;
    if (versions_of(place).contains(format.version)) fill(member);
  }

  template <class T>
  void fill(T& value) {
    if constexpr (std::is_same_v<T, bool>) {
      value = random() % 2 == 0;
    } else if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
      value = static_cast<T>(random());
    } else if constexpr (StrongInteger<T>) {
      fill(value.value);
    } else if constexpr (std::is_same_v<T, Timestamp>) {
      value = Timestamp{Duration{random()}};
    } else if constexpr (std::is_same_v<T, Uuid>) {
      for (auto& byte : value.bytes) fill(byte);
    } else if constexpr (std::is_same_v<T, Records>) {
      value.bytes = Bytes{text()};
    } else if constexpr (is_vector<T>) {
      value.resize(random() % 3);
      for (auto& element : value) fill(element);
    } else if constexpr (Sized<T>) {
      value = T{text()};
    } else if constexpr (is_optional<T>) {
      if (random() % 3 != 0) fill(value.emplace());
    } else {
      T::fields(value, *this);
    }
  }
};

// Writes every member down, whatever the version and without the codec, so that values can be compared.
struct Printer {
  std::string text;

  template <class T, class Place = Versions>
  void operator()(const T& value, Place /*place*/ = {}) {
    text += '(';
    if constexpr (std::is_floating_point_v<T>) {
      text += std::to_string(value);
    } else if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
      text += std::to_string(static_cast<std::int64_t>(value));
    } else if constexpr (StrongInteger<T>) {
      (*this)(value.value);
    } else if constexpr (std::is_same_v<T, Timestamp>) {
      (*this)(epoch_ms(value));
    } else if constexpr (std::is_same_v<T, Uuid>) {
      text.append(value.bytes.begin(), value.bytes.end());
    } else if constexpr (std::is_same_v<T, Records>) {
      (*this)(value.bytes);
    } else if constexpr (is_vector<T>) {
      for (const auto& element : value) (*this)(element);
    } else if constexpr (Sized<T>) {
      text.append(value.data(), value.size());
    } else if constexpr (is_optional<T>) {
      if (value) (*this)(*value);
    } else {
      T::fields(value, *this);
    }
    text += ')';
  }
};

struct Sample {
  std::string label;
  std::string printed;
  std::string bytes;
  std::function<std::string(std::string)> decode_and_print;
};

template <class Message>
std::string printed(const Message& message) {
  Printer printer;
  printer(message);
  return printer.text;
}

std::string without_size(const Frame& frame) {
  std::string bytes;
  for (const Chunk& chunk : frame) bytes += std::get<Bytes>(chunk).view();
  EXPECT_EQ(load_big_endian<std::uint32_t>(bytes.data()), bytes.size() - 4);
  return bytes.substr(4);
}

template <class Message>
void add_samples(std::vector<Sample>& samples, const Api& api, std::string_view kind) {
  for (Version version = api.versions.first; version <= api.versions.last; ++version) {
    const Format format = api.format(version);
    for (unsigned seed = 0; seed < seeds; ++seed) {
      Message message;
      Filler{format, std::mt19937_64{seed}}.fill(message);
      Encoder encoder{format};
      encoder.put(message);
      samples.push_back({fmt::format("{} {} v{} seed {}", api.name, kind, version, seed), printed(message),
                         without_size(std::move(encoder).into_frame()), [format](std::string bytes) {
                           return printed(decode<Message>(Bytes{std::move(bytes)}, format));
                         }});
    }
  }
}

template <class... Requests>
std::vector<Sample> samples_of(std::tuple<Requests...>* /*list*/) {
  std::vector<Sample> samples;
  (add_samples<Requests>(samples, Requests::api, "request"), ...);
  (add_samples<typename Requests::Response>(samples, Requests::api, "response"), ...);
  return samples;
}

const std::vector<Sample>& samples() {
  static const std::vector<Sample> all = samples_of(static_cast<AllRequests*>(nullptr));
  return all;
}

TEST(FlowPair, EveryMessageDecodesToWhatWasEncoded) {
  for (const Sample& sample : samples())
    ASSERT_EQ(sample.decode_and_print(sample.bytes), sample.printed) << sample.label;
}

TEST(FlowPair, AMessageThatIsCutShortIsMalformed) {
  std::mt19937 random{1};
  for (const Sample& sample : samples()) {
    if (sample.bytes.empty()) continue;
    for (const std::size_t size : {random() % sample.bytes.size(), sample.bytes.size() - 1}) {
      ASSERT_THAT([&] { sample.decode_and_print(sample.bytes.substr(0, size)); },
                  throws(ErrorKind::malformed))
          << sample.label << ", " << size;
    }
  }
}

TEST(FlowPair, AChangedByteGivesAMessageOrMalformedAndNoOtherFailure) {
  std::mt19937 random{2};
  std::size_t refused = 0;
  for (const Sample& sample : samples()) {
    if (sample.bytes.empty()) continue;
    std::string changed = sample.bytes;
    changed[random() % changed.size()] = static_cast<char>(random());
    try {
      sample.decode_and_print(changed);
    } catch (const Error& failure) {
      if (!failure.is(ErrorKind::malformed)) throw;
      ++refused;
    }
  }
  EXPECT_GT(refused, samples().size() / 20);
}

}  // namespace
}  // namespace twinlog::protocol
