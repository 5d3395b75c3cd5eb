#include "mirror/ops/drill/sandbox.h"

#include <fstream>

#include "common/base/log.h"
#include "common/client/cluster.h"
#include "mirror/ops/drill/sandbox_file.h"

namespace twinlog::mirror {
namespace {

namespace fs = std::filesystem;

const std::string this_program = "/proc/self/exe";

fs::path make_directory() {
  std::string name = fs::temp_directory_path() / "twinlog-drill.XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) throw Error("cannot make the directory {}; set TMPDIR", name);
  return name;
}

void write_file(const fs::path& path, const std::string& text) {
  if (!(std::ofstream{path} << text << std::flush)) throw Error("cannot write {}", path.string());
}

std::string last_line_of(const fs::path& path) {
  std::ifstream file{path};
  std::string last;
  for (std::string line; std::getline(file, line);) {
    if (!line.empty()) last = line;
  }
  return last;
}

// The first of two ports in a row.
Address reserve_pair(std::list<ReservedPort>& reserved) {
  while (true) {
    const Address first = reserved.emplace_back().address();
    try {
      if (reserved.emplace_back(first.port + 1).address().port > first.port) return first;
    } catch (const Error& failure) {
      log::debug("drill: {}", failure.what());
    }
  }
}

}  // namespace

Sandbox::Sandbox(const FlowLoader& real, const std::string& source, Interruption is_interrupted)
    : directory_(make_directory()), is_interrupted_(std::move(is_interrupted)) {
  std::map<std::string, Address> addresses;
  for (const std::string& alias : real.topology().sites) {
    Site& site = sites_[alias];
    site.directory = directory_ / fmt::format("site-{}", sites_.size());
    site.direct = ports_.emplace_back().address();
    const Address for_mirror = ports_.emplace_back().address();
    if (alias == source) wan_.emplace(for_mirror).start();
    addresses[alias] = alias == source ? wan_->address() : for_mirror;
    fs::create_directory(site.directory);
    write_file(site.directory / "server.properties",
               fmt::format(
                   "listeners = DIRECT://{0},MIRROR://{1}\nadvertised.listeners = DIRECT://{0},MIRROR://{2}\n"
                   "listener.security.protocol.map = "
                   "DIRECT:PLAINTEXT,MIRROR:PLAINTEXT\ninter.broker.listener.name = DIRECT\n"
                   "group.initial.rebalance.delay.ms = 0\n",
                   to_string(site.direct), to_string(for_mirror), to_string(addresses[alias])));
  }
  SandboxFile file = make_sandbox_file(real, addresses);
  left_out_ = std::move(file.left_out);
  write_file(directory_ / "mm2.properties", file.text);
  file_.emplace(directory_ / "mm2.properties", file.text);
}

Sandbox::~Sandbox() {
  gateway_.reset();
  workers_.clear();
  sites_.clear();
  std::error_code ignored;
  if (!is_kept_) fs::remove_all(directory_, ignored);
}

client::SiteSettings Sandbox::direct(const std::string& site) const {
  constexpr Duration timeout{5000};
  return {.alias = site,
          .bootstrap = {sites_.at(site).direct},
          .connect_timeout = timeout,
          .request_timeout = timeout};
}

const fs::path& Sandbox::keep() {
  is_kept_ = true;
  return directory_;
}

Task<> Sandbox::start_broker(std::string site) {
  constexpr Duration limit{60'000};
  Site& own = sites_.at(site);
  if (own.process) co_return;
  const fs::path log = own.directory / "broker.log";
  io::Child& process = own.process.emplace(
      std::vector<std::string>{this_program, "broker", own.directory / "server.properties", "--override",
                               "log.dirs=" + (own.directory / "data").string(), "http.listen="},
      log, log);
  const std::function<Task<bool>()> listens = [&]() -> Task<bool> {
    if (process.status()) throw Error("the broker of site {} did not start: {}", site, last_line_of(log));
    try {
      co_await io::connect(own.direct, limit);
    } catch (const Error&) {
      co_return false;
    }
    co_return true;
  };
  const bool has_started = co_await poll_until(listens, limit, is_interrupted_);
  if (!has_started) throw Error("the broker of site {} did not start in time", site);
}

void Sandbox::start_worker(std::int64_t number) {
  const fs::path log = directory_ / fmt::format("worker-{}.log", number);
  workers_.try_emplace(number, std::vector<std::string>{this_program, "mirror", file().path()}, log, log);
}

client::SiteSettings Sandbox::start_gateway(const FlowName& flow) {
  std::map<std::string, Address> addresses;
  for (const auto& [alias, site] : sites_) addresses[alias] = site.direct;
  client::SiteSettings settings = direct(flow.source);
  settings.bootstrap = {reserve_pair(ports_)};
  const fs::path path = directory_ / "gateway.properties";
  const fs::path log = directory_ / "gateway.log";
  write_file(path,
             make_sandbox_file(file(), addresses).text + gateway_keys(flow, settings.bootstrap.front()));
  gateway_.emplace(std::vector<std::string>{this_program, "gateway", path}, log, log);
  return settings;
}

Task<std::string> Sandbox::run(std::string command, std::vector<std::string> arguments) {
  constexpr Duration limit = std::chrono::minutes{10};
  const std::string stem = directory_ / fmt::format("{}-{}", ++commands_, command);
  std::vector<std::string> words{this_program, command, file().path()};
  words.insert(words.end(), arguments.begin(), arguments.end());
  io::Child process{words, stem + ".out", stem + ".log"};
  const std::function<bool()> has_ended = [&] { return process.status().has_value(); };
  co_await wait_for(has_ended, limit, is_interrupted_);
  const std::string summary = last_line_of(stem + ".out");
  if (process.status() != 0) throw Error("{}", summary.empty() ? last_line_of(stem + ".log") : summary);
  co_return summary;
}

}  // namespace twinlog::mirror
