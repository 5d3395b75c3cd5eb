#pragma once

namespace twinlog::mirror::pipes {

// From now on the first SIGINT or SIGTERM only makes is_interrupted() true. A second ends the process, which
// matters when a reader of the output or a site keeps it waiting.
void catch_interruption();
bool is_interrupted();

}  // namespace twinlog::mirror::pipes
