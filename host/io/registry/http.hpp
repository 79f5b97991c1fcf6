#pragma once

#include <chrono>

#include "host/base/common.hpp"

namespace tenon::detail {

struct HttpRequest {
  std::string url;
  /// Either may be empty.
  std::string user_and_password;
  std::string certificates;
  std::chrono::milliseconds timeout;
};

struct HttpResponse {
  /// 0 where no answer came. The body then says why.
  long status = 0;
  std::string body;
};

/// Over HTTP or HTTPS. It follows no redirection.
HttpResponse http_get(const HttpRequest& request);

}  // namespace tenon::detail
