#include "common/base/bytes.h"

namespace twinlog {

Bytes::Bytes(std::string owned) : size_(owned.size()) {
  const auto owner = std::make_shared<std::string>(std::move(owned));
  data_ = std::shared_ptr<char>(owner, owner->data());
}

Bytes Bytes::uninitialized(std::size_t size) {
  return {std::shared_ptr<char>(static_cast<char*>(::operator new(size)),
                                [](char* data) { ::operator delete(data); }),
          size};
}

}  // namespace twinlog
