// What the S3, STS and GitHub clients share: a reply held in memory.
#pragma once

#include <string>

#include "io/web.h"
#include "platform/http.h"
#include "store/store.h"

namespace gpuwheel::store {

struct Reply : HttpResponse {
  std::string body{};
};

// With a `sink`, the body of a successful reply goes there instead. It follows no redirect.
Reply send_once(const HttpRequest& request, const ReadSink& sink = {});
void set_body(HttpRequest& request, std::string text);

}  // namespace gpuwheel::store
