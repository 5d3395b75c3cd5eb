#include "engine/cluster/zookeeper.h"

#include <zookeeper/zookeeper.h>

#include <list>
#include <thread>

#include "common/config/values.h"
#include "common/io/loop.h"
#include "common/io/mutex.h"
#include "engine/metadata/local_metadata.h"

namespace twinlog::engine {
namespace {

constexpr std::size_t largest_value = 1'000'000;  // A server's jute.maxbuffer is a little more by default.
constexpr std::size_t removals_at_once = 500;

// Operations that happen all or none.
class Multi {
 public:
  void check(std::string path, int version = -1) {
    zoo_check_op_init(&next(), keep(std::move(path)), version);
  }
  void remove(std::string path) { zoo_delete_op_init(&next(), keep(std::move(path)), -1); }
  void create(std::string path, const std::string& value) {
    zoo_create_op_init(&next(), keep(std::move(path)), value.data(), size_of(value), &ZOO_OPEN_ACL_UNSAFE, 0,
                       nullptr, 0);
  }
  void set(std::string path, const std::string& value, Stat& after) {
    zoo_set_op_init(&next(), keep(std::move(path)), value.data(), size_of(value), -1, &after);
  }
  int run(zhandle_t* session) {
    std::vector<zoo_op_result_t> results(operations_.size());
    return zoo_multi(session, static_cast<int>(operations_.size()), operations_.data(), results.data());
  }

 private:
  static int size_of(const std::string& value) {
    if (value.size() > largest_value)
      throw Error(ErrorKind::disk, "ZooKeeper takes at most {} bytes at a time", largest_value);
    return static_cast<int>(value.size());
  }
  zoo_op_t& next() { return operations_.emplace_back(); }
  const char* keep(std::string path) { return paths_.emplace_back(std::move(path)).c_str(); }

  std::vector<zoo_op_t> operations_;
  std::list<std::string> paths_;
};

class ZooKeeperStore final : public KvMetadataStore {
 public:
  ZooKeeperStore(const ClusterSettings& cluster, Duration session_timeout)
      : addresses_(cluster.zookeeper), root_(cluster.zookeeper_root), session_timeout_(session_timeout) {
    zoo_set_debug_level(ZooLogLevel{});
  }

  Task<Contents> fetch(MetadataOffset known) override {
    Contents contents;
    const std::function<void()> work = [&] { contents = read_from(known); };
    co_await in_session(work);
    co_return contents;
  }

  Task<bool> add(MetadataOffset known, std::string entry) override {
    bool added = false;
    const std::function<void()> work = [&] {
      Multi multi;
      multi.check(entry_path(known));
      multi.create(entry_path(known + 1), entry);
      added = happened(multi.run(session_.get()));
    };
    co_await in_session(work);
    co_return added;
  }

  Task<> begin(MetadataOffset offset, std::string snapshot, std::string entry) override {
    const std::function<void()> work = [&] {
      const std::string directories = path("entries") + '/';
      for (std::size_t end = 0; (end = directories.find('/', end + 1)) != std::string::npos;) {
        if (!exists(directories.substr(0, end))) create(directories.substr(0, end), 0);
      }
      Multi multi;
      multi.create(path("snapshot"), snapshot);
      multi.create(entry_path(offset), entry);
      happened(multi.run(session_.get()));
    };
    co_await in_session(work);
  }

  Task<> cut(MetadataOffset offset, std::string snapshot) override {
    const std::function<void()> work = [&] {
      Stat written{};
      Multi write;
      write.check(entry_path(offset));
      write.set(path("snapshot"), snapshot, written);
      bool is_mine = happened(write.run(session_.get()));
      const std::vector<MetadataOffset> all = list_entries();
      for (auto next = all.begin(); is_mine && next != all.end() && *next < offset;) {
        Multi removal;
        removal.check(path("snapshot"), written.version);  // An older one may have taken its place.
        for (std::size_t count = 0; count < removals_at_once && next != all.end() && *next < offset; ++count)
          removal.remove(entry_path(*next++));
        is_mine = happened(removal.run(session_.get()));
      }
    };
    co_await in_session(work);
  }

  Task<bool> leads() override {
    bool is_mine = false;
    const std::function<void()> work = [&] {
      Stat found{};
      is_mine = happened(zoo_exists(session_.get(), path("controller").c_str(), 0, &found))
                    ? found.ephemeralOwner == zoo_client_id(session_.get())->client_id
                    : create(path("controller"), ZOO_EPHEMERAL);
    };
    co_await in_session(work);
    co_return is_leader_ = is_mine;
  }

 private:
  struct Close {
    void operator()(zhandle_t* session) const { zookeeper_close(session); }
  };

  static void on_event(zhandle_t* /*session*/, int /*type*/, int /*state*/, const char* /*path*/,
                       void* self) {
    auto* store = static_cast<ZooKeeperStore*>(self);
    store->loop_->post([store] { store->notify_readers(); });
  }

  Task<> in_session(const std::function<void()>& work) {
    const io::Mutex::Lock lock = co_await turn_.lock();
    const std::function<void()> connected_work = [&] {
      connect();
      work();
    };
    co_await io::offload(connected_work);
  }

  void connect() {
    if (!session_ || zoo_state(session_.get()) == ZOO_EXPIRED_SESSION_STATE) {
      session_.reset(zookeeper_init(addresses_.c_str(), on_event, static_cast<int>(session_timeout_.count()),
                                    nullptr, this, 0));
      if (!session_) throw Error("no address of zookeeper.connect ({}) can be resolved", addresses_);
    }
    constexpr Duration step{10};
    for (int turn = 0; turn < 50 && zoo_state(session_.get()) != ZOO_CONNECTED_STATE; ++turn)
      std::this_thread::sleep_for(step);
    if (zoo_state(session_.get()) != ZOO_CONNECTED_STATE)
      throw Error("ZooKeeper at {} cannot be reached", addresses_);
    if (root_is_checked_) return;
    for (const char* kafkas : {"/brokers", "/cluster/id", "/controller_epoch"}) {
      if (!exists(root_ + kafkas)) continue;
      throw FatalError(
          "ZooKeeper holds Apache Kafka's state at {}{}, which has been left as it is: end zookeeper.connect "
          "with another path, such as /twinlog, and copy the data with `twinlog mirror`",
          root_, kafkas);
    }
    root_is_checked_ = true;
  }

  // False if a condition did not hold.
  bool happened(int status) const {
    if (status == ZOK || status == ZNONODE || status == ZNODEEXISTS || status == ZBADVERSION)
      return status == ZOK;
    throw Error("ZooKeeper at {}: {}", addresses_, zerror(status));
  }

  [[nodiscard]] std::string path(std::string_view name) const {
    return fmt::format("{}/twinlog/{}", root_, name);
  }
  [[nodiscard]] std::string entry_path(MetadataOffset offset) const {
    return path(fmt::format("entries/{}", offset.value));
  }

  bool exists(const std::string& node, bool watched = false) {
    Stat found{};
    return happened(zoo_exists(session_.get(), node.c_str(), watched ? 1 : 0, &found));
  }

  bool create(const std::string& node, int flags) {
    return happened(zoo_create(session_.get(), node.c_str(), "", 0, &ZOO_OPEN_ACL_UNSAFE, flags, nullptr, 0));
  }

  std::optional<std::string> get(const std::string& node) {
    buffer_.resize(largest_value);
    int size = static_cast<int>(buffer_.size());
    if (!happened(zoo_get(session_.get(), node.c_str(), 0, buffer_.data(), &size, nullptr)))
      return std::nullopt;
    return buffer_.substr(0, static_cast<std::size_t>(std::max(size, 0)));
  }

  std::vector<MetadataOffset> list_entries() {
    String_vector names{};
    std::vector<MetadataOffset> offsets;
    if (!happened(zoo_get_children(session_.get(), path("entries").c_str(), 0, &names))) return offsets;
    for (const char* name : std::span{names.data, static_cast<std::size_t>(names.count)})
      offsets.emplace_back(properties::parse_integer(name).value_or(0));
    deallocate_String_vector(&names);
    std::ranges::sort(offsets);
    return offsets;
  }

  Contents read_from(MetadataOffset known) {
    // A session's requests are served in order, so those after this see all that was written before it.
    happened(zoo_async(session_.get(), "/", [](int, const char*, const void*) {}, nullptr));
    Contents contents;
    const bool has_snapshot = known > MetadataOffset{0};  // The first entry is only its placeholder.
    for (MetadataOffset next = known + 1; exists(entry_path(next), true) && has_snapshot; next = next + 1) {
      std::optional<std::string> entry = get(entry_path(next));
      if (!entry) break;
      contents.entries.push_back(std::move(*entry));
    }
    if (exists(entry_path(known))) return contents;
    contents.entries.clear();
    for (const MetadataOffset offset : list_entries()) {
      if (auto entry = get(entry_path(offset))) contents.entries.push_back(std::move(*entry));
    }
    contents.snapshot = get(path("snapshot"));  // Last, so that it covers whatever was cut meanwhile.
    return contents;
  }

  std::string addresses_;
  std::string root_;
  Duration session_timeout_;
  io::Loop* loop_ = &io::Loop::current();

  io::Mutex turn_;
  std::string buffer_;
  bool root_is_checked_ = false;
  std::unique_ptr<zhandle_t, Close> session_;
};

}  // namespace

std::unique_ptr<MetadataStore> open_zookeeper_store(const ClusterSettings& cluster,
                                                    Duration session_timeout) {
  return std::make_unique<ZooKeeperStore>(cluster, session_timeout);
}

Task<> bootstrap_zookeeper(MetadataStore& store, NodeDirectories& directories) {
  const MetadataTail found = co_await store.read(MetadataOffset{0}, {});
  if (directories.disk().exists(directories.metadata_file())) {
    const std::unique_ptr<MetadataStore> file = co_await open_local_metadata(directories);
    co_await move_metadata(*file, store, directories);
  } else if (found.empty()) {
    if (directories.used()) {
      throw FatalError(
          "ZooKeeper knows nothing of cluster {}, to which {} belongs: correct zookeeper.connect, or restore "
          "ZooKeeper's data",
          directories.identity().id, directories.paths().front().string());
    }
    const Bytes created{encode_records(bootstrap_records(directories.identity(), {}))};
    co_await store.seed(MetadataOffset{1}, created);
  }
}

}  // namespace twinlog::engine
