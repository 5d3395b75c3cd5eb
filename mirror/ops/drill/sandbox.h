#pragma once

#include <filesystem>
#include <list>

#include "common/io/child.h"
#include "mirror/config/flow_loader.h"
#include "mirror/ops/drill/reserved_port.h"
#include "mirror/ops/drill/waiting.h"
#include "mirror/ops/drill/wan_emulator.h"

namespace twinlog::mirror {

// Engines for a file's sites, and workers on a copy of the file, as processes on loopback in a temporary
// directory. Workers and commands reach the source through a line.
class Sandbox {
 public:
  static constexpr std::size_t most_sites = 8;

  Sandbox(const FlowLoader& real, const std::string& source, Interruption is_interrupted);
  // Kills its processes, and removes the directory unless it is to be kept.
  ~Sandbox();
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;

  [[nodiscard]] const FlowLoader& file() const { return *file_; }
  [[nodiscard]] const std::vector<std::string>& keys_left_out() const { return left_out_; }
  // For a client that does not use the line.
  [[nodiscard]] client::SiteSettings direct(const std::string& site) const;
  // Starts one, which does not use the line either, and returns what its clients need.
  client::SiteSettings start_gateway(const FlowName& flow);
  WanEmulator& wan() { return *wan_; }
  const std::filesystem::path& keep();

  // Each does nothing if it need not.
  Task<> start_broker(std::string site);
  void kill_broker(const std::string& site) { sites_.at(site).process.reset(); }
  void start_worker(std::int64_t number);
  void kill_worker(std::int64_t number) { workers_.erase(number); }
  [[nodiscard]] bool is_up(const std::string& site) const { return sites_.at(site).process.has_value(); }

  // Runs `twinlog COMMAND FILE ARGUMENTS`. Throws Error with its last line unless it succeeds; else returns
  // that.
  Task<std::string> run(std::string command, std::vector<std::string> arguments);

 private:
  struct Site {
    std::filesystem::path directory;
    Address direct;
    std::optional<io::Child> process;
  };

  std::filesystem::path directory_;
  bool is_kept_ = false;
  Interruption is_interrupted_;
  std::list<ReservedPort> ports_;
  std::optional<WanEmulator> wan_;
  std::optional<FlowLoader> file_;
  std::vector<std::string> left_out_;
  std::map<std::string, Site> sites_;
  std::map<std::int64_t, io::Child> workers_;
  std::optional<io::Child> gateway_;
  int commands_ = 0;
};

}  // namespace twinlog::mirror
