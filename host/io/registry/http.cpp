// libcurl is loaded when it is first needed. Its two dozen libraries would slow every start.
#include "host/io/registry/http.hpp"

#include <dlfcn.h>

#if __has_include(<curl/curl.h>)
#include <curl/curl.h>

namespace tenon::detail {
namespace {

template <class Function>
Function* curl_function(const char* name) {
  static void* const library = dlopen("libcurl.so.4", RTLD_NOW);
  void* const found = library ? dlsym(library, name) : nullptr;
  if (!found) throw Error(ErrorKind::io, "a schema registry needs libcurl.so.4 (Debian: libcurl4)");
  return reinterpret_cast<Function*>(found);
}
#define TENON_CURL(name) curl_function<decltype(curl_easy_##name)>("curl_easy_" #name)

std::size_t append_to_body(const char* bytes, std::size_t /*one*/, std::size_t size, void* body) {
  constexpr std::size_t most_bytes = 16 << 20;
  auto& text = *static_cast<std::string*>(body);
  return text.append(bytes, size).size() > most_bytes ? 0 : size;
}

}  // namespace

HttpResponse http_get(const HttpRequest& request) {
  const std::unique_ptr<CURL, void (*)(CURL*)> handle(TENON_CURL(init)(), TENON_CURL(cleanup));
  HttpResponse response;
  CURLcode code = CURLE_OK;
  const auto set = [&](CURLoption name, auto value) {
    if (code == CURLE_OK) code = TENON_CURL(setopt)(handle.get(), name, value);
  };
  set(CURLOPT_URL, request.url.c_str());
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_TIMEOUT_MS, static_cast<long>(request.timeout.count()));
  set(CURLOPT_WRITEFUNCTION, append_to_body);
  set(CURLOPT_WRITEDATA, &response.body);
  if (!request.user_and_password.empty()) set(CURLOPT_USERPWD, request.user_and_password.c_str());
  if (!request.certificates.empty()) set(CURLOPT_CAINFO, request.certificates.c_str());
  if (code == CURLE_OK) code = TENON_CURL(perform)(handle.get());
  if (code == CURLE_OK)
    code = TENON_CURL(getinfo)(handle.get(), CURLINFO_RESPONSE_CODE, &response.status);
  return code == CURLE_OK ? response : HttpResponse{0, TENON_CURL(strerror)(code)};
}

}  // namespace tenon::detail
#else
tenon::detail::HttpResponse tenon::detail::http_get(const HttpRequest& /*request*/) {
  throw Error(ErrorKind::wrong_call,
              "this build cannot ask a schema registry. Build it again with libcurl4-openssl-dev");
}
#endif
