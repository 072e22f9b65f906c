#pragma once

#include <string>
#include <vector>

namespace wireproof {

/// A user's Python runs inside this process, and can end it with any status, as by os._exit(0). If
/// one of `suites` may hold Python, this returns in a child process. The parent exits with the
/// status that the child gave to `declare_exit_status`, or with 3 if the child ended without that.
void guard_exit_status(const std::vector<std::string>& suites);

/// Makes `status` the command's exit status, and returns it.
int declare_exit_status(int status);

}  // namespace wireproof
