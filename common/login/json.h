#pragma once

#include "common/login/names.h"

namespace twinlog::login {

// The members of a JSON object. A string stands as its text, and any other value as JSON. Empty unless the
// text is an object, nested at most 32 deep.
Properties read_members(const std::string& json);
// The same, with strings as JSON too.
Properties read_json_members(const std::string& json);
// The values must be JSON.
std::string write_object(const Properties& json_members);

}  // namespace twinlog::login
