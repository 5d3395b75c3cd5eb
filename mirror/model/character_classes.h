#pragma once

#include <string>
#include <string_view>

namespace twinlog::mirror {

// The characters of Java's \p{name}, or of \P{name}, as ranges to stand between PCRE's brackets. Throws Error
// for a name that Java lacks.
std::string ranges_of_class(std::string_view name, bool negated);

}  // namespace twinlog::mirror
