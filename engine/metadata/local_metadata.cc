#include "engine/metadata/local_metadata.h"

namespace twinlog::engine {

Task<std::unique_ptr<MetadataStore>> open_own_file(NodeFolders& folders) {
  const Path file = folders.metadata_file();
  if (folders.used() && !folders.disk().exists(file)) {
    throw Error(
        "{} has been used, but no folder of log.dirs holds metadata.log: add the folder that does, or "
        "restore the file; a node of a cluster needs its controller.quorum.voters or zookeeper.connect",
        folders.paths().front().string());
  }
  std::unique_ptr<MetadataStore> store = open_file_store(folders.disk(), file);
  // The log is made before the folders are marked, so that a marked folder proves that there was one.
  const Bytes founding{encode_records(founding_records(folders.identity(), {}))};
  co_await store->seed(MetadataPosition{1}, founding);

  Metadata metadata{{}, *store};
  co_await metadata.catch_up();
  const ClusterIdentity& recorded = metadata.image().founding().identity;
  const Metadata::Decide name_the_cluster = [&](const Controller& /*controller*/) {
    // A file of format 1 leaves that to the folders.
    return recorded.id.empty() ? Decision{.records = founding_records(folders.identity(), {})} : Decision{};
  };
  const Outcome named = co_await metadata.change(name_the_cluster);
  if (!named.ok()) throw Error("cannot write to {}", file.string());
  folders.join(recorded);
  co_return store;
}

Task<> move_metadata(MetadataStore& file, MetadataStore& store, NodeFolders& folders) {
  Metadata held{{}, file};
  co_await held.catch_up();
  const Bytes snapshot{encode_records(held.image().snapshot())};
  co_await store.seed(held.position(), snapshot);
  Metadata stored{{}, store};
  co_await stored.catch_up();
  const ClusterIdentity& cluster = stored.image().founding().identity;
  const Path path = folders.metadata_file();
  if (folders.identity().conflicts_with(cluster))
    throw Fatal("{}", describe_conflict(path.string(), folders.identity(), cluster));
  if (stored.position() < held.position())
    throw Fatal("{} is newer than the copy that the cluster's store holds: remove that copy", path.string());
  folders.disk().rename(path, path.string() + ".moved");
  try {
    folders.disk().sync_folder(path.parent_path());
  } catch (const DiskError& fault) {
    throw Fatal("{}", fault.what());
  }
}

}  // namespace twinlog::engine
