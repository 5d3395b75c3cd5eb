#include "engine/metadata/local_metadata.h"

namespace twinlog::engine {

Task<std::unique_ptr<MetadataStore>> open_local_metadata(NodeDirectories& directories) {
  const Path file = directories.metadata_file();
  if (directories.used() && !directories.disk().exists(file)) {
    throw Error(
        "{} has been used, but no directory of log.dirs holds metadata.log: add the directory that does, or "
        "restore the file; a node of a cluster needs its controller.quorum.voters or zookeeper.connect",
        directories.paths().front().string());
  }
  std::unique_ptr<MetadataStore> store = open_file_store(directories.disk(), file);
  // The log is made before the directories are marked, so that a marked directory proves that there was one.
  const Bytes created{encode_records(bootstrap_records(directories.identity(), {}))};
  co_await store->seed(MetadataOffset{1}, created);

  Metadata metadata{{}, *store};
  co_await metadata.catch_up();
  directories.join(metadata.image().cluster().identity);
  co_return store;
}

Task<> move_metadata(MetadataStore& file, MetadataStore& store, NodeDirectories& directories) {
  Metadata held{{}, file};
  co_await held.catch_up();
  const Bytes snapshot{encode_records(held.image().snapshot())};
  co_await store.seed(held.offset(), snapshot);
  Metadata stored{{}, store};
  co_await stored.catch_up();
  const ClusterIdentity& cluster = stored.image().cluster().identity;
  const Path path = directories.metadata_file();
  if (directories.identity().conflicts_with(cluster))
    throw FatalError("{}", describe_conflict(path.string(), directories.identity(), cluster));
  if (stored.offset() < held.offset())
    throw FatalError("{} is newer than the copy that the cluster's store holds: remove that copy",
                     path.string());
  directories.disk().rename(path, path.string() + ".moved");
  try {
    directories.disk().sync_directory(path.parent_path());
  } catch (const Error& fault) {
    if (!fault.is(ErrorKind::disk)) throw;
    throw FatalError("{}", fault.what());
  }
}

}  // namespace twinlog::engine
