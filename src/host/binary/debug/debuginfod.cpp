#include "host/binary/debug/debuginfod.h"

#include <elfutils/debuginfod.h>

#include <cstdlib>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "base/fd.h"
#include "base/shared_library.h"
#include "base/text.h"

namespace sonde::host {
namespace {

Result<std::string> download(const std::string& build_id) {
  SharedLibrary library({DEBUGINFOD_SONAME});
  decltype(&debuginfod_begin) begin = nullptr;
  decltype(&debuginfod_find_debuginfo) find = nullptr;
  decltype(&debuginfod_end) end = nullptr;
  library.bind(begin, "debuginfod_begin");
  library.bind(find, "debuginfod_find_debuginfo");
  library.bind(end, "debuginfod_end");
  if (!library) return failure("{} cannot be loaded", DEBUGINFOD_SONAME);

  const std::unique_ptr<debuginfod_client, decltype(end)> client(begin(), end);
  if (!client) return failure("libdebuginfod cannot start");
  char* path = nullptr;
  // A length of 0 says that the id is in hexadecimal.
  const int result = find(client.get(), reinterpret_cast<const unsigned char*>(build_id.c_str()), 0, &path);
  // These are about this one file: it is absent, or beyond DEBUGINFOD_MAXSIZE.
  if (result == -ENOENT || result == -EFBIG) return "";
  if (result < 0) return system_failure(-result, "the request failed");
  const Fd opened(result);
  const std::unique_ptr<char, decltype(&std::free)> owned(path, std::free);
  return path == nullptr ? "" : path;
}

}  // namespace

bool uses_debuginfod() {
  const char* const urls = std::getenv(DEBUGINFOD_URLS_ENV_VAR);
  return urls != nullptr && !trim(urls).empty();
}

Result<std::string> ask_debuginfod(const std::string& build_id) {
  constexpr size_t kLongestId = 128;  // that libdebuginfod has room for
  if (build_id.empty() || build_id.size() > kLongestId || !uses_debuginfod()) return "";
  static std::mutex mutex;
  static std::map<std::string, std::string> answers;
  // A server that does not answer would otherwise cost its timeout for every file of a profile.
  static std::optional<Error> breakdown;
  const std::scoped_lock lock(mutex);
  if (const auto known = answers.find(build_id); known != answers.end()) return known->second;
  if (breakdown) return std::unexpected(*breakdown);
  Result<std::string> answer = download(build_id);
  if (answer) {
    answers.emplace(build_id, *answer);
  } else {
    breakdown = answer.error();
  }
  return answer;
}

}  // namespace sonde::host
