#pragma once

// Turns the other forms of MirrorMaker 2's configuration into a mirror file. Does no I/O.

#include <string>
#include <vector>

namespace twinlog::mirror {

struct ImportFile {
  std::string path;
  std::string text;
};

struct ImportOptions {
  std::string secrets_directory = "/etc/twinlog/secrets";  // Holds a directory for each secret.
  bool for_helm = false;
};

struct Imported {
  std::string text;  // A mirror file, or the chart's values. Holds the secrets that the files held.
  std::vector<std::string> notes;  // What was not carried over, and what is left to do. They hold no secret.
};

// Throws Error if a file is of no known form, or if none has a MirrorSourceConnector.
Imported import_files(const std::vector<ImportFile>& files, const ImportOptions& options);

}  // namespace twinlog::mirror
