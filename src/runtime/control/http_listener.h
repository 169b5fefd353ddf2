#pragma once

#include <string>

#include "base/fd.h"
#include "base/result.h"

namespace sonde::runtime {

struct HttpListener {
  Fd socket;
  std::string address;  // numeric, with the port that it got
};

// Listens on "[HOST:]PORT". An IPv6 host goes in brackets.
Result<HttpListener> listen_for_http(const std::string& address);

}  // namespace sonde::runtime
